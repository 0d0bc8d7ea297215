"""How a two-part method's steps and labels are split between its parts."""

from collections.abc import Mapping, Sequence
from typing import Any

from engine.config.methods import Method, Phase
from engine.config.settings import Settings

LEAST_RL_STEPS = 6000  # the steps of the shortest second part in the paper
LIVE_STEPS_A_LABEL = 100  # A live key takes about 50 steps of watching. The rest are training.


def reserved(later: Sequence[Phase], settings: Settings) -> tuple[int, int]:
    """The steps and labels that are reserved for a second part among the `later` phases."""
    for phase in later:
        if phase.second_part:
            labels = int(settings.labels * settings.rl_label_share) if phase.takes_labels else 0
            return settings.rl_steps, labels
    return 0, 0


def budget(method: Method, values: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, int]:
    """Default `steps`, `rl_steps` and `labels` for a two-part method, or for one of its parts.

    `values` holds the defaults for a run of both parts, and `given` the settings that the user
    chose. The caller lets `given` override the result.
    """
    if not method.in_parts:
        return {}
    chosen = {**values, **given}
    part, taught = given.get("phase"), method.phases[-1].takes_labels
    rl_labels = int(values["labels"] * chosen["rl_label_share"])
    first_labels, first_steps = values["labels"] - rl_labels, values["steps"] - values["rl_steps"]
    labels = {1: first_labels, 2: rl_labels, None: first_labels + taught * rl_labels}[part]
    rl_steps = chosen["rl_steps"]
    if "rl_steps" not in given and given.get("mode") == "live" and taught:
        watched = given.get("labels", labels) * (1 if part else chosen["rl_label_share"])
        rl_steps = max(rl_steps, LIVE_STEPS_A_LABEL * int(watched))
    if "rl_steps" not in given and "steps" in given:
        in_proportion = given["steps"] * rl_steps // (first_steps + rl_steps)
        rl_steps = max(in_proportion, min(LEAST_RL_STEPS, given["steps"] // 2))
    steps = {1: first_steps, 2: rl_steps, None: first_steps + rl_steps}[part]
    return {"steps": steps, "rl_steps": 0 if part else rl_steps, "labels": labels}

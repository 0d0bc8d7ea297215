"""The learned reward in words and curves. Nothing else that serves the console reads its model."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from engine.labels import Label
from engine.protocol import Entry, Insight, Reason
from engine.rollout import Rollout
from engine.settings import Settings
from engine.transitions import Array, Transitions

if TYPE_CHECKING:
    from engine.rewards.human import Belief

RECENT_KEYS = 20
LEAST_SHARE = 0.04
CURVE_POINTS = 24
_OF_THE_VALUE = ("level", "size", "square", "distance")  # These add up to one curve.


def shown_rewards(belief: Belief, steps: Transitions, settings: Settings) -> Array:
    """Each step's reward, and on a termination what that end is worth for each step after it."""
    return (belief.step_rewards(steps) + belief.end_values(steps, settings)).astype(np.float32)


def entries(belief: Belief, labels: Sequence[Label]) -> list[Entry]:
    agreement = belief.ratings.agreement if belief.ratings else {}
    # The model takes "equal" for an answer each way, so it can neither predict nor doubt one.
    return [Entry.of(x, agreement.get(x.id) if x.verdict else None) for x in labels]


def explain(
    belief: Belief, labels: Sequence[Label], play: Rollout, names: list[str], actions: list[str]
) -> Insight:
    judged = entries(belief, labels)
    recent = [each.agreement > 0.5 for each in judged if each.agreement is not None][-RECENT_KEYS:]
    endings = belief.endings(play.steps)[play.steps.terminations]
    return Insight(
        reasons=_reasons(belief, play, names, actions),
        predicted=sum(recent),
        recent=len(recent),
        slips=[entry for entry in judged if entry.slip],
        trust=belief.trust,
        goals=int((endings > 0).sum()),
        endings=len(endings) if belief.outcomes else 0,
    )


def _reasons(belief: Belief, play: Rollout, names: list[str], actions: list[str]) -> list[Reason]:
    """Ranked by how far each makes one stretch of the recent play differ from another."""
    if (model := belief.ratings) is None:
        return []
    columns = model.features(play.steps)
    groups = defaultdict(list)
    for index, feature in enumerate(model.features.features):
        family = "value" if feature.family in _OF_THE_VALUE else feature.family
        groups[family, feature.inputs].append(index)
    parts = {group: columns[:, own] @ model.weights[own] for group, own in groups.items()}
    starts = np.arange(0, len(play), 20)
    sizes = {group: np.add.reduceat(part, starts).std() for group, part in parts.items()}
    total = sum(sizes.values()) + 1e-12
    reasons = []
    for group in sorted(sizes, key=sizes.__getitem__, reverse=True):
        if (share := float(sizes[group] / total)) < LEAST_SHARE:
            break
        family, inputs = group
        valued = family == "value"
        along = (
            play.steps.next_observations[:, inputs[0]] if valued else columns[:, groups[group][0]]
        )
        grid, curve = _curve(along, parts[group])
        if valued:
            likes, phrase = _about_value(names[inputs[0]], grid, curve)
        else:
            subjects = [(actions if family == "action" else names)[index] for index in inputs]
            likes, phrase = _about_other(family, subjects, rises=bool(curve[-1] > curve[0]))
        reasons.append(Reason(likes, phrase, share, (grid[0], grid[-1]), curve.tolist()))
    return reasons


def _curve(along: Array, rewards: Array) -> tuple[list[float], Array]:
    low, high = np.quantile(along, [0.02, 0.98])
    grid = np.linspace(*((low, high) if low < high else (along.min(), along.max())), CURVE_POINTS)
    order = np.argsort(along)
    return grid.tolist(), np.interp(grid, along[order], rewards[order])


def _about_value(name: str, grid: list[float], curve: Array) -> tuple[bool, str]:
    ends, margin = curve[[0, -1]], 0.2 * np.ptp(curve)
    for likes, turn, depth in (
        (True, grid[curve.argmax()], curve.max() - ends.max()),
        (False, grid[curve.argmin()], ends.min() - curve.min()),
    ):
        if depth > margin and abs(turn) < 0.1 * (grid[-1] - grid[0]):
            return not likes, f"{name}, either way"
        if depth > margin:
            return likes, f"{name} near {turn:.2g}"
    rises, slack = bool(ends[1] > ends[0]), 0.1 * (grid[-1] - grid[0])
    if grid[0] > -slack:
        return rises, name
    return True, f"{'higher' if rises else 'lower'} {name}"


def _about_other(family: str, subjects: list[str], rises: bool) -> tuple[bool, str]:
    subject = " and ".join(subjects)
    match family:
        case "change":
            return True, f"{subject} {'rising' if rises else 'falling'}"
        case "growth":
            return True, f"{subject} {'moving from' if rises else 'nearing'} zero"
        case "product":
            return rises, f"{subject} going together"
        case "action":
            return rises, f"the action {subject}"
    return rises, f"{family} of {subject}" if subject else family

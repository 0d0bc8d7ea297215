"""Which parts of a run read each setting, so that one which would do nothing is refused."""

from collections.abc import Iterable

from engine.errors import InputError
from engine.methods import METHODS
from engine.settings import Settings
from engine.tasks import find_task

_TEACHER = "a teacher who gives new labels"
_LABELS = "labels"
_DEMOS = "demonstrations"
_MODULE = "a task named as module:Id-v0"
_PLAY = "a method that plays the task"

# Every group of a setting needs one of its members in the run: a learner, or a part named above.
# A setting that is not listed counts for any run.
_NEEDS: dict[str, list[tuple[str, ...]]] = {
    "mode": [(_TEACHER,)],
    "clip_steps": [(_TEACHER,)],
    "module_folder": [(_MODULE,)],
    "alpha": [(_LABELS,)],
    "goal_value": [(_LABELS,)],
    "fail_value": [(_LABELS,)],
    "imitation": [("a discriminator",), (_DEMOS,)],
    "clone_updates": [("cloning",), (_DEMOS,)],
    "leash": [("ppo",), (_DEMOS,)],
    "learning_rate": [(_PLAY,)],
    "batch_size": [(_PLAY,)],
    "discount": [(_PLAY,)],
    "clip_range": [("ppo",)],
    "epochs": [("ppo", "trpo")],
    "entropy": [("ppo", "trpo")],
    "gae_lambda": [("ppo", "trpo")],
    "noise_seconds": [("ppo", "trpo")],
    "max_kl": [("ppo", "trpo")],
    "updates_per_step": [("dqn", "td3")],
    "replay_size": [("dqn", "td3")],
    "learning_starts": [("dqn", "td3")],
    "target_interval": [("dqn",)],
    "initial_epsilon": [("dqn",)],
    "double_q": [("dqn",)],
    "anneal": [("dqn",)],
    "final_epsilon": [("dqn",)],
    "epsilon_share": [("dqn",)],
    "target_rate": [("td3",)],
}
CONTINUOUS_ONLY = ("initial_std",)


def refuse_idle(given: Iterable[str], settings: Settings) -> None:
    parts = _parts(settings)
    for key in given:
        for group in _NEEDS.get(key, ()):
            if parts.isdisjoint(group):
                raise InputError(
                    f"{key} would have no effect on this {settings.method} run: "
                    f"it needs {' or '.join(group)}. Leave it out."
                )


def _parts(settings: Settings) -> set[str]:
    method = METHODS[settings.method]
    present = {
        _TEACHER: settings.asks_for_labels,
        _LABELS: settings.teacher != "none" or settings.control == "constant",
        _DEMOS: settings.demos != "none",
        _MODULE: find_task(settings.task).own_module,
        _PLAY: method.plays,
        "a discriminator": method.uses("discriminator"),
    }
    return {part for part in present if present[part]} | {phase.learner for phase in method.phases}

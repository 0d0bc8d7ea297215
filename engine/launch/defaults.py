"""The defaults that depend on what a task observes and does. None depends on what it is about."""

import math

from engine.config.methods import METHODS
from engine.config.settings import Settings
from engine.config.tasks import find_task
from engine.data.rollout import SHORTEST_SEGMENT
from engine.data.spaces import Spaces
from engine.data.transitions import Transitions
from engine.errors import InputError

REPLAY_STEPS, REPLAY_NUMBERS = 250_000, 25_000_000  # Of wide observations, DDPG keeps fewer steps.
CLIP_SECONDS, CLIP_STEPS = 1.0, (20, 60)
CHECKS_FROM_SCRATCH = 0.05  # With no skill to lose, labels are better spent on clips.
HORIZONS = 20, 50  # the fewest and the most steps that DDPG looks ahead
# For a policy that already ends its episodes. A large prize for the goal pays for haste, which
# drowns any wish about the manner. A small one lets it hover, unless it stays anchored.
KEEPING_A_SKILL = {"goal_value": 0.0, "fail_value": 3.0, "lasting_leash": 0.75}


def suited_defaults(settings: Settings, spaces: Spaces) -> dict[str, object]:
    method = METHODS[settings.method]
    found = dict(method.on_images or {}) if spaces.frame else {}
    if method.reward_model == "bayesian" and method.uses_labels:
        found["clip_steps"] = _clip_steps(spaces)
        if settings.from_scratch:
            found["check_share"] = CHECKS_FROM_SCRATCH
    if not spaces.discrete:
        found |= method.when_continuous
        # DDPG's actor squashes its actions between their bounds, so it needs them.
        default = method.default_learner and (method.default_learner if spaces.bounded else "ppo")
        if learner := settings.learner or default:
            found |= {**method.learners[learner], "learner": learner}
        if method.with_learner(learner).phases[-1].learner_for(discrete=False) == "ddpg":
            found |= _for_ddpg(settings, spaces)
    return found


def _clip_steps(spaces: Spaces) -> int:
    """A second of the task's own time, so that something happens, but not most of an episode."""
    fewest, most = CLIP_STEPS
    steps = min(CLIP_SECONDS / spaces.step_seconds, (spaces.time_limit or math.inf) / 4)
    return round(min(most, max(fewest, steps)))


def played_defaults(settings: Settings, played: Transitions) -> dict[str, object]:
    """For a run that starts from a policy, given episodes of that policy."""
    method, episodes = METHODS[settings.method], len(played.episodes())
    if not (method.reward_model == "bayesian" and method.uses_labels):
        return {}
    # A clip that ends an episode is judged by its ending, and not by its manner.
    half = max(SHORTEST_SEGMENT, len(played) // episodes // 2)
    found: dict[str, object] = {"clip_steps": min(settings.clip_steps, half)}
    if settings.learner == "ddpg" and played.terminations.sum() > episodes / 2:
        found |= KEEPING_A_SKILL
    return found


def _for_ddpg(settings: Settings, spaces: Spaces) -> dict[str, object]:
    """It looks a fifth of an episode ahead. Farther, the price of an ending drowns the ratings."""
    if not spaces.bounded:
        raise InputError(
            f"DDPG needs bounds on every action, which {settings.task} lacks. Use PPO."
        )
    fewest, most = HORIZONS
    horizon = min(most, max(fewest, spaces.time_limit / 5)) if spaces.time_limit else most
    return {
        "steps": find_task(settings.task).ddpg_steps,
        "discount": round(1 - 1 / horizon, 4),
        "replay_size": min(REPLAY_STEPS, REPLAY_NUMBERS // spaces.raw_size),
    }

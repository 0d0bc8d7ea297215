"""Scripts that correct a robot as a person at the keys would: by a few fixed nudges, and late."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.envs.teleoperation import NUDGE

REACTION_SECONDS = 0.4


@dataclass(frozen=True)
class Corrector:
    # From the observation and the agent's action: -1, 0 or 1 for each of the action's dimensions.
    directions: Callable[[np.ndarray, np.ndarray], np.ndarray]
    steps_per_second: float  # to which it slows the play

    @property
    def reaction_steps(self) -> int:
        return round(REACTION_SECONDS * self.steps_per_second)


def towards_the_hole(seen: np.ndarray, action: np.ndarray) -> np.ndarray:
    """If the peg is too far off for its height: towards the hole, and up if it is low."""
    miss, height = seen[3:5] - seen[:2], seen[2]
    too_far = np.linalg.norm(miss) > 0.015 + 0.4 * height
    return too_far * np.append(np.sign(miss) * (abs(miss) > 0.01), height < 0.08)


def as_the_script_pushes(seen: np.ndarray, action: np.ndarray) -> np.ndarray:
    """Wherever the agent is more than half a nudge from Meta-World's own script."""
    from metaworld.policies import SawyerPushV3Policy

    lacking = np.clip(SawyerPushV3Policy().get_action(seen.copy()), -1, 1) - action
    return np.sign(lacking) * (abs(lacking) > NUDGE / 2)


CORRECTORS = {"peg": Corrector(towards_the_hole, 5), "push": Corrector(as_the_script_pushes, 10)}

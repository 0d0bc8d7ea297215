"""What every learner and reward is built from."""

from dataclasses import dataclass

import numpy as np

from engine.config.settings import Settings
from engine.data.spaces import ObservationNormaliser, Spaces
from engine.data.transitions import Array, Transitions


@dataclass(frozen=True)
class Setup:
    """What is fixed for a run. The demonstrations hold true rewards only if the method may."""

    settings: Settings
    spaces: Spaces
    normaliser: ObservationNormaliser
    demos: Transitions | None

    def pairs(self, steps: Transitions) -> Array:
        """Each step's observation and action, as a network's input."""
        columns = self.normaliser(steps.observations), self.spaces.encode(steps.actions)
        return np.hstack(columns, dtype=np.float32)

"""What every learner and reward is built from."""

from dataclasses import dataclass

import numpy as np

from engine.config.settings import Settings
from engine.data.spaces import ObservationNormaliser, Spaces
from engine.data.transitions import Array, Transitions


@dataclass(frozen=True)
class Setup:
    """What stays fixed during a run. `demos` has true rewards only if the method may use them."""

    settings: Settings
    spaces: Spaces
    normaliser: ObservationNormaliser
    demos: Transitions | None
    from_snapshot: bool = False  # whether the learner starts from one of the run's snapshots
    kept_share: float = 1.0  # of the demonstrations' steps. Thinning them keeps all their endings.

    @property
    def refining(self) -> bool:
        """Whether the policy to start from has a skill to keep. A clone of nothing has none."""
        return self.demos is not None or self.from_snapshot

    def pairs(self, steps: Transitions) -> Array:
        """Each step's normalised observation and encoded action, joined as one input row."""
        columns = self.normaliser(steps.observations), self.spaces.encode(steps.actions)
        return np.hstack(columns, dtype=np.float32)

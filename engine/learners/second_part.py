"""What DQN and TD3 share in the GAIRL paper's second part, where they take over from TRPO.

With the defaults in `Settings`, they are the plain learners. docs/how-it-works/paper.md says what
each addition is for.
"""

import numpy as np

from engine.data.transitions import Array, Transitions
from engine.interfaces.reward import Reward
from engine.learners.off_policy import ROWS_AT_ONCE, OffPolicy


class SecondPart(OffPolicy):
    """Scales the rewards, and scores the replay only once while the first values are fitted."""

    _scored: Array | None = None  # each place's reward, for as long as that cannot change

    def paid(self, places: Array, steps: Transitions, reward: Reward) -> Array:
        return self.score(steps, reward) if self._scored is None else self._scored[places]

    def score(self, steps: Transitions, reward: Reward) -> Array:
        return reward.score(steps) * np.float32(self.settings.reward_scale)

    def _fit_values_once(self, reward: Reward) -> None:
        if self.values_due:
            chunks = np.array_split(
                np.arange(len(self.replay)), 1 + len(self.replay) // ROWS_AT_ONCE
            )
            self._scored = np.concatenate([self.score(self.replay[x], reward) for x in chunks])
            super()._fit_values_once(reward)
            self._scored = None

"""Episodes that a check plays without showing them, once the trainer has marked a goal.

The keys on earlier endings tell which of them probably reach it. The task's own flag has no part.
"""

from dataclasses import dataclass

import numpy as np

from engine.collection.whole_episodes import EpisodePlayer
from engine.data.transitions import Transitions
from engine.feedback.clips import Clip
from engine.interfaces.reward_model import RewardSnapshot
from engine.policy.frozen import Policy
from engine.seeds import Stream, generator

EPISODES, STARTS = 24, 5  # the most: to measure a policy, and to find a pair for one question
MOST_STEPS = 5000  # after which either stops early
DOUBT = 4  # imagined episodes of unknown outcome, which keep a rate from few episodes near a half


@dataclass(frozen=True)
class Endings:
    """How a policy's episodes end, as shares of them."""

    goals: float
    time_outs: float

    def goal_rate(self, failed_time_outs: float) -> float:
        return self.goals + self.time_outs * (1 - failed_time_outs)


class Rehearsals:
    def __init__(self, player: EpisodePlayer, seed: int) -> None:
        self._player, self._seed = player, seed
        self._last_steps: dict[str, Transitions] = {}  # by the policy's fingerprint

    def endings(self, policy: Policy, model: RewardSnapshot) -> Endings:
        """Every policy plays from the same starts."""
        if policy.fingerprint not in self._last_steps:
            self._last_steps[policy.fingerprint] = self._play(policy)
        last = self._last_steps[policy.fingerprint]
        goals = (last.terminations.sum() + model.endings(last).sum() + DOUBT) / 2
        count = len(last) + DOUBT
        return Endings(float(goals / count), float((~last.terminations).sum() / count))

    def _play(self, policy: Policy) -> Transitions:
        last_steps, played = [], 0
        for seed in (
            generator(self._seed, Stream.REHEARSALS).integers(2**31, size=EPISODES).tolist()
        ):
            steps = self._player.play(policy, seed).steps
            last_steps.append(steps[-1:].without_true_reward())
            if (played := played + len(steps)) >= MOST_STEPS:
                break
        return Transitions.join(last_steps)

    def telling_pair(
        self, policies: tuple[Policy, Policy], model: RewardSnapshot, rng: np.random.Generator
    ) -> tuple[Clip, ...]:
        """Of a few starts, the first from which just one of the policies seems to reach the goal.

        Two episodes that both reach it say little of which policy does so more often. The search
        treats the policies alike, and which episode is better is still the trainer's to say.
        """
        played = 0
        for _ in range(STARTS):
            pair = self._player.pair(policies, rng)
            played += sum(len(clip.steps) for clip in pair)
            last_steps = (clip.steps[-1:].without_true_reward() for clip in pair)
            left, right = ((model.endings(last) > 0).any() for last in last_steps)
            if left != right or played >= MOST_STEPS:
                break
        return pair

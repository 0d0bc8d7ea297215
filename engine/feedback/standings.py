"""What the trainer's choices between whole episodes say of a run's snapshots.

Each snapshot has a hidden quality, and the better of two wins more often (Thurstone's model). From
one snapshot to the next the quality takes a random step, or now and then collapses. The posterior
is found by importance sampling.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.data.transitions import Array
from engine.feedback.labels import Label

SAMPLES = 20_000
SLIPS = 0.1  # the share of answers that are taken to be mistakes
# The mean step in quality, with no confidence in the labels and with full confidence. One unit
# wins about four choices in five.
FIRST_STEP, LATER_STEP, STEP_SIZE = (-0.7, 0.9), (-0.2, 0.3), 0.8
COLLAPSE_CHANCE, COLLAPSED = 0.12, -1.5
GOAL_WORTH = 3.0  # the quality that reaching the goal always has over never reaching it
# How sure it must be that a snapshot beats the start, in order to hand it back.
NEEDED = (0.9, 0.5)
CLEARLY = 0.95  # how sure it must be that an earlier snapshot beats a later one


@dataclass(frozen=True)
class Tally:
    """The choices between one policy's episodes and another's."""

    wins: int = 0
    losses: int = 0
    ties: int = 0

    @classmethod
    def of(cls, labels: Sequence[Label], policy: str, other: str) -> Self:
        sides = {(policy, other): 1, (other, policy): -1}
        verdicts = [x.verdict * sides[x.players] for x in labels if x.players in sides]
        return cls(verdicts.count(1), verdicts.count(-1), verdicts.count(0))

    @property
    def total(self) -> int:
        return self.wins + self.losses + self.ties


class Standings:
    """`policies` are fingerprints, from the start to the newest. `confidence` is the reward's.

    `slips` holds the chance of a mistake for each trainer of whom it is known. `goal_rates`
    holds estimates of how often policies reach the goal. They set what is expected of each, which
    the choices may overturn.
    """

    def __init__(
        self,
        policies: Sequence[str],
        labels: Sequence[Label],
        confidence: float,
        slips: Mapping[str, float],
        goal_rates: Mapping[str, float],
    ) -> None:
        self.policies = list(dict.fromkeys(policies))
        self._needed = np.interp(confidence, [0, 1], NEEDED)
        self._qualities = dict(
            zip(self.policies, _prior(len(self.policies), confidence), strict=True)
        )
        for policy in self._qualities.keys() & goal_rates.keys():
            self._qualities[policy] += GOAL_WORTH * (goal_rates[policy] - goal_rates[policies[0]])
        self._seen = {self.policies[-1], *(each for label in labels for each in label.players)}
        likelihood = np.zeros(SAMPLES)
        for label in labels:
            if len(label.players) == 2 and set(label.players) <= set(self.policies):
                left, right = (self._qualities[player] for player in label.players)
                slip = max(SLIPS, slips.get(label.by, 0))
                chance = slip + (1 - 2 * slip) / (1 + np.exp(1.7 * (right - left)))
                share = (1 + label.verdict) / 2  # "Equal" is half an answer each way.
                likelihood += share * np.log(chance) + (1 - share) * np.log(1 - chance)
        weights = np.exp(likelihood - likelihood.max())
        self._weights = weights / weights.sum()

    def chance_better(self, policy: str) -> float:
        """That it is better than the start."""
        return self._chance_above(policy, self.policies[0])

    def in_doubt(self, earlier: str, later: str) -> bool:
        """Whether the earlier one leads, but not yet clearly."""
        return 0.5 < self._chance_above(earlier, later) <= CLEARLY

    def _chance_above(self, policy: str, other: str) -> float:
        return float(self._weights @ (self._qualities[policy] > self._qualities[other]))

    def strongest(self, among: Sequence[str]) -> str:
        """The latest, unless an earlier one is clearly better: a few answers are mostly noise."""
        *earlier, strongest = among
        for policy in reversed(earlier):
            if self._chance_above(policy, strongest) > CLEARLY:
                strongest = policy
        return strongest

    @property
    def best(self) -> str:
        """The strongest of those that are likely enough to beat the start, or else the start."""
        start, *later = self.policies
        later = [policy for policy in later if policy in self._seen]
        likely = [policy for policy in later if self.chance_better(policy) >= self._needed]
        return self.strongest(likely) if likely else start


def _prior(count: int, confidence: float) -> list[Array]:
    rng, qualities = np.random.default_rng(0), [np.zeros(SAMPLES)]
    for index in range(1, count):
        drift = np.interp(confidence, [0, 1], FIRST_STEP if index == 1 else LATER_STEP)
        usual = qualities[-1] + rng.normal(drift, STEP_SIZE, SAMPLES)
        # A collapse may come at any time, and what follows one may have recovered.
        afresh = rng.normal(np.where(qualities[-1] < 0, 0, COLLAPSED), 1.5)
        qualities.append(np.where(rng.random(SAMPLES) < COLLAPSE_CHANCE, afresh, usual))
    return qualities

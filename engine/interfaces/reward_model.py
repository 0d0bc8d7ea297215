"""What a reward model provides: rewards, a ranking of clips to ask about, and explanations."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from engine.data.frames import are_frames
from engine.data.transitions import Array, Transitions
from engine.interfaces.reward import Reward

VALUE = "value"  # the family of an effect that is a curve over one observation
SEPARATION, PARTING = "separation", "parting"  # a relation's distance, and its change
PROBED_STEPS, PROBED_VALUES = 64, 16


@dataclass(frozen=True)
class Effect:
    """The part of each step's reward that depends on one quantity."""

    family: str
    # The observations involved, or for "action" the actions, or a relation's row of `runs`.
    inputs: tuple[int, ...]
    along: Array  # [steps], the quantity that it depends on
    rewards: Array  # [steps]
    supported: bool = True  # whether the keys are evidence enough to name it as a reason


class RewardSnapshot(ABC):
    """A reward model as fitted at one moment. It is immutable, so any thread may use it.

    Only `rewards` is required: the other methods have defaults that suit any model.
    """

    @abstractmethod
    def rewards(self, steps: Transitions) -> Array:
        """Each step's reward, as the trainer is shown it."""

    def rank_clips(self, segments: list[Transitions], rng: np.random.Generator) -> Iterator[int]:
        """Indices of the segments, in the order in which to ask about them."""
        return iter(rng.permutation(len(segments)).tolist())

    def rank_pairs(
        self, segments: list[Transitions], rng: np.random.Generator
    ) -> Iterator[tuple[int, int]]:
        """Pairs of indices, likewise. No segment is in two."""
        order = self.rank_clips(segments, rng)
        return zip(order, order, strict=False)

    @property
    def confidence(self) -> float:
        """From 0 to 1, how sure the model is that the keys follow a pattern."""
        return 0.0

    @property
    def agreement(self) -> Mapping[int, float]:
        """For a label's id, the chance that the other labels gave its key."""
        return {}

    @property
    def reliability(self) -> Mapping[str, float]:
        """For each of several trainers, the chance that a key is a slip. Empty if unknown."""
        return {}

    @property
    def concord(self) -> Mapping[str, float]:
        """For each of several trainers, the share of their keys that the others' alone predict."""
        return {}

    @property
    def outdated(self) -> frozenset[int]:
        """The ids of labels that the model has let go, since newer ones contradict them."""
        return frozenset()

    def endings(self, steps: Transitions) -> Array:
        """For each termination, from -1 for a failure to +1 for the goal. Empty if unknown."""
        return np.zeros(0)

    def effects(self, steps: Transitions) -> list[Effect]:
        """By partial dependence: the mean reward as one observation is moved through its range."""
        if are_frames(steps.observations):
            return []  # A pixel is no reason that a trainer would recognise.
        probed = np.linspace(0, len(steps) - 1, PROBED_STEPS).astype(int)
        probes = steps[np.tile(probed, PROBED_VALUES)]
        effects = []
        for index, along in enumerate(steps.observations.T):
            values = np.linspace(along.min(), along.max(), PROBED_VALUES)
            shift = np.zeros_like(probes.observations)
            shift[:, index] = values.repeat(PROBED_STEPS) - probes.observations[:, index]
            moved = replace(
                probes,
                observations=probes.observations + shift,
                next_observations=probes.next_observations + shift,
            )
            curve = self.rewards(moved).reshape(PROBED_VALUES, -1).mean(axis=1)
            effects.append(Effect(VALUE, (index,), along, np.interp(along, values, curve)))
        return effects


class RewardModel(Reward, Protocol):
    """A reward learned from labels. Built from a `Setup`, a `LabelFeed` and the usual play."""

    def snapshot(self) -> RewardSnapshot:
        """The newest fit. Any thread may call this."""

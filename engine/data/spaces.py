"""What a task observes and does, as plain numbers, and the scalings that networks see them in."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from engine.data.frames import STACK, are_frames, pixels
from engine.data.parts import Levers, Part
from engine.data.relations import Relations
from engine.data.transitions import Array

SCALED_FRAMES = 1000  # at most, from which the scale of images is found
# Environments write their type's largest number where they mean no bound. The square of one much
# larger than this overflows float32.
NO_BOUND = 1e18


def true_bounds(low: Array, high: Array) -> tuple[Array, Array]:
    """With an infinity wherever a huge number stands for one."""
    return np.where(low <= -NO_BOUND, -np.inf, low), np.where(high >= NO_BOUND, np.inf, high)


@dataclass(frozen=True)
class Spaces:
    """A policy's `samples` are indices from 0, or vectors with the bounds at -1 and +1."""

    observation_names: list[str]
    step_seconds: float
    discrete: bool
    low: Array  # the least action: one number where discrete, else one for each dimension
    high: Array  # the greatest
    time_limit: int | None = None  # of an episode, in steps, where the environment declares one
    frame: list[int] | None = None  # height, width and channels, where observations are images
    action_names: list[str] | None = None  # where the environment has them
    relation_inputs: int = 0  # how many numbers the normaliser adds to an observation
    parts: list[Part] = field(default_factory=list)  # of a user's task: what its states are made of
    unseen: list[str] = field(default_factory=list)  # the cameras and texts that are left out
    levers: Levers | None = None  # where the task's own action is several choices at once

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`."""
        parts, levers = [Part(**part) for part in state.get("parts", ())], state.get("levers")
        return cls(**{**state, "parts": parts, "levers": levers and Levers(**levers)})

    @property
    def notes(self) -> list[str]:
        """What a user should know of how the task is read."""
        return [f"The agent does not see: {', '.join(self.unseen)}."] if self.unseen else []

    @property
    def observation_size(self) -> int:
        return len(self.observation_names)

    @property
    def raw_size(self) -> int:
        """How many numbers an observation has, each pixel counted."""
        return STACK * math.prod(self.frame) if self.frame else self.observation_size

    @property
    def input_size(self) -> int:
        """How many numbers a normalised observation has."""
        return self.raw_size + self.relation_inputs

    @property
    def action_size(self) -> int:
        """How many actions there are, or how many dimensions an action has."""
        return int(self.high[0] - self.low[0]) + 1 if self.discrete else len(self.low)

    @property
    def bounded(self) -> bool:
        """Whether every dimension of an action has both bounds."""
        return bool(np.isfinite(true_bounds(self.low, self.high)).all())

    @cached_property
    def action_scaling(self) -> tuple[Array, Array]:
        """The centre and half-width of each dimension; 0 and 1 where it is unbounded."""
        low, high = true_bounds(self.low, self.high)
        bounded = np.isfinite(low) & np.isfinite(high) & (high > low)
        low, high = np.where(bounded, low, -1), np.where(bounded, high, 1)
        return ((high + low) / 2).astype(np.float32), ((high - low) / 2).astype(np.float32)

    def actions(self, samples: Array) -> Array:
        if self.discrete:
            return samples + int(self.low[0])
        centre, half_width = self.action_scaling
        if self.levers:
            return self.levers.nearest(centre + half_width * samples)
        return np.minimum(np.maximum(centre + half_width * samples, self.low), self.high)

    def samples(self, actions: Array) -> Array:
        if self.discrete:
            return actions - int(self.low[0])
        centre, half_width = self.action_scaling
        return (actions - centre) / half_width

    def encode(self, actions: Array) -> Array:
        """Actions as a network's input, [steps, action_size]: one-hot, or scaled."""
        samples = self.samples(actions)
        return np.eye(self.action_size, dtype=np.float32)[samples] if self.discrete else samples


@dataclass(frozen=True)
class ObservationNormaliser:
    """Standardises observations. It is fixed for a run, so nothing learned drifts under it.

    The `relations` that the demonstrations showed are appended, as further inputs.
    Images lose their mean, which is the background, and share one deviation. Each becomes a row
    in the order [frames, channels, height, width].
    """

    mean: Array
    std: Array
    relations: Relations = field(default_factory=Relations.none)

    LIMIT = 10.0

    @classmethod
    def fit(cls, observations: Array) -> Self:
        if images := are_frames(observations):
            observations = pixels(observations[:: 1 + len(observations) // SCALED_FRAMES, -1])
        std = observations.std(axis=0, dtype=np.float64)
        mean = observations.mean(axis=0, dtype=np.float64)
        if images:
            std = np.sqrt(np.square(std).mean())[None]
        # Rounding noise in a constant observation must not be blown up into a signal.
        return cls(mean.astype(np.float32), np.where(std < 1e-5, 1, std).astype(np.float32))

    def __call__(self, observations: Array) -> Array:
        if are_frames(observations):
            return self._images(observations)
        scaled = (observations - self.mean) / self.std
        if self.relations:
            scaled = np.concatenate([scaled, self.relations.inputs(observations)], axis=-1)
        return np.minimum(np.maximum(scaled, -self.LIMIT), self.LIMIT)

    def _images(self, frames: Array) -> Array:
        if not frames.size:
            return np.empty((*frames.shape[:-1], STACK * self.mean.size), np.float32)
        images = np.moveaxis(pixels(frames), -1, -3).astype(np.float32, order="C")
        return self.image_rows(images, np.asarray)

    def image_rows(self, images: Any, convert: Callable[[Array], Any]) -> Any:
        """Scale float stacks, [..., frames, channels, height, width], in place, and flatten each.

        They may be a torch tensor on any device, if `convert` makes such a tensor of an array.
        """
        images -= convert(self.mean.transpose(2, 0, 1))
        images *= (1 / self.std).item()
        return images.reshape(*images.shape[:-4], -1)

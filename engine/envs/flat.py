"""Wrappers that give any task flat observations, and one integer or a flat vector as its action."""

from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete

from engine.data.gym_spaces import LARGEST_GRID, Observed, levers_of
from engine.data.parts import Levers, Part, flat_row
from engine.data.spaces import true_bounds
from engine.data.transitions import Array
from engine.envs import images
from engine.envs.plain import Plain
from engine.errors import InputError


def flatten(env: gym.Env, name: str) -> gym.Env:
    for needed in ("observation_space", "action_space"):
        if not isinstance(getattr(env, needed, None), gym.Space):
            raise InputError(f"{name} must set its {needed} to a space from gymnasium.spaces.")
    return _acting(Plain(_observing(env, name)), name)


def _observing(env: gym.Env, name: str) -> gym.Env:
    if images.is_image(env.observation_space):
        return images.Stacked(env)
    observed = Observed.of(env.observation_space)
    if observed.usable:
        return (_Filmed if observed.cameras else _Flat)(env, observed)
    raise InputError(
        f"{name} observes {env.observation_space}, but observations must be a state (a Box, "
        f"Discrete, MultiDiscrete or MultiBinary; a grid of at most {LARGEST_GRID:,} numbers), a "
        "Dict with at least one state beside its cameras and texts, or an image (uint8, "
        f"{images.SIDES[0]} to {images.SIDES[-1]} high and wide, then 1 or 3 channels). "
        "Register it inside a gymnasium.ObservationWrapper that gives one."
    )


def _acting(env: gym.Env, name: str) -> gym.Env:
    acted = env.action_space
    if isinstance(acted, Discrete):
        return env
    if levers := levers_of(acted):
        return _Levered(env, levers)
    if not isinstance(acted, Box):
        raise InputError(
            f"{name} acts in {acted}, but actions must be a Box, a Discrete, a MultiDiscrete or a "
            "MultiBinary. Register it inside a gymnasium.ActionWrapper that takes one of those."
        )
    low, high = (x.ravel().astype(np.float32) for x in true_bounds(acted.low, acted.high))
    same = np.array_equal(low, acted.low) and np.array_equal(high, acted.high)
    if same and acted.dtype == np.float32:
        return env
    return gym.wrappers.TransformAction(env, partial(native_action, acted), Box(low, high))


def native_action(space: Box, action: Array) -> Array:
    """Convert a flat float32 action to the space's own shape and type."""
    # Clipped again, since a bound can move outwards when it is rounded to float32.
    action = np.clip(action.reshape(space.shape).astype(float), space.low, space.high)
    whole = not np.issubdtype(space.dtype, np.floating)
    return np.asarray(action.round() if whole else action, space.dtype)


class _Levered(gym.ActionWrapper):
    def __init__(self, env: gym.Env, levers: Levers) -> None:
        super().__init__(env)
        self.flat_levers, (least, greatest) = levers, levers.bounds
        # The margins give a lever's end positions as wide a share of the range as the others.
        self.action_space = (
            Discrete(levers.combinations) if levers.combined else Box(least - 0.5, greatest + 0.5)
        )

    def action(self, action: Any) -> Array:
        return self.flat_levers.native(action)


class _Flat(gym.ObservationWrapper):
    def __init__(self, env: gym.Env, observed: Observed) -> None:
        super().__init__(env)
        self.flat_observed = observed
        spaces = [_flat_space(part, env.observation_space) for part in observed.states]
        self.observation_space = gym.spaces.flatten_space(gym.spaces.Tuple(spaces))

    def observation(self, observation: Any) -> Array:
        return flat_row(self.flat_observed.states, observation)


def _flat_space(part: Part, whole: gym.Space) -> gym.Space:
    return (
        Box(0, 1, (part.flat_size,), np.dtype(part.dtype).type) if part.counts else part.pick(whole)
    )


class _Filmed(_Flat):
    """Observes a Dict's states, and keeps its cameras for the trainer."""

    _newest: Any = None

    def observation(self, observation: Any) -> Array:
        self._newest = observation
        return super().observation(observation)

    @property
    def camera_image(self) -> Array | None:
        """The newest observation's cameras side by side, as uint8 [height, width, 3]."""
        if self._newest is None:
            return None
        cameras = self.flat_observed.cameras
        return images.side_by_side([camera.pick(self._newest) for camera in cameras])

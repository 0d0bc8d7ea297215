"""Plays an episode again from its seed and actions, and checks it against what was recorded."""

import copy
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from engine.data.footage import Footage, Origin, Take
from engine.data.frames import are_frames, as_observations
from engine.data.transitions import Array
from engine.envs.make import EnvFactory
from engine.feedback.clips import Clip
from engine.seeds import Stream, integer

_TRIAL_STEPS = 30
_SEARCH_SECONDS, _SEARCHED, _MOST_TRIED = 1.0, 100, 4
_replaying: dict[tuple[str, object], bool] = {}


def alike(one: Any, other: Any) -> bool:
    one, other = as_observations(one), as_observations(other)
    if one.shape != other.shape or are_frames(one):
        return np.array_equal(one, other)
    return bool((np.abs(one - other) <= 1e-4 * (1 + np.abs(other))).all())


class Replay:
    """Replays in `env`. It goes on from where it stopped if it can, as live play needs."""

    def __init__(self, env: gym.Env, on_reset: Callable[[], object]) -> None:
        self._env, self._on_reset = env, on_reset
        self._played: Take | None = None
        self._starts: dict[int, Array] = {}

    def forget(self) -> None:
        """Call it when something else has reset the environment."""
        self._played = None

    def reset(self, seed: int) -> Array:
        seen = as_observations(self._env.reset(seed=seed)[0])
        self._on_reset()
        return seen

    def rows(self, clip: Clip) -> Iterator[int]:
        """Yield each of the clip's rows with the environment at that step, until one differs."""
        if clip.footage is None or (take := clip.footage.take) is None:
            return
        places, played = clip.footage.places.tolist(), self._played
        done = len(played.actions) if played else 0
        begun = played and played.seed == take.seed and done <= places[0]
        if not (played and begun and np.array_equal(played.actions, take.actions[:done])):
            self.reset(take.seed)
            done = 0
        for row, place in enumerate(places):
            self._played, seen, over = None, None, False
            for action in take.actions[done : place + 1]:
                if over:
                    return
                seen, _, over, *_ = self._env.step(action.copy() if action.ndim else int(action))
            if seen is None or not alike(seen, clip.steps.next_observations[row]):
                return
            done = place + 1
            self._played = Take(take.seed, take.actions[:done])
            yield row

    def recovered(self, clip: Clip, look: Callable[[], object]) -> Clip | None:
        """Find the seed of an episode that was recorded without it, among the usual ones.

        Several may give its observations. They must then `look` the same too.
        """
        found, looks = None, []
        for seed in self._seeds_starting(clip.steps.observations[0])[:_MOST_TRIED]:
            take = Take(seed, clip.steps.actions)
            footage = Footage.of([Origin(place, take) for place in range(len(clip.steps))])
            if len(list(self.rows(tried := replace(clip, footage=footage)))) == len(clip.steps):
                found = found or tried
                looks.append(look())
        return found if all(each == looks[0] for each in looks) else None

    def _seeds_starting(self, first: Array) -> list[int]:
        deadline = time.process_time() + _SEARCH_SECONDS
        for episode in range(0 if self._starts else _SEARCHED):
            for seed in (episode, integer(0, Stream.DEMONSTRATION, episode)):
                self._starts[seed] = self.reset(seed)
            if time.process_time() > deadline:
                break
        return [seed for seed, start in self._starts.items() if alike(start, first)]


def replays(factory: EnvFactory) -> bool:
    """Whether a new instance and a used one play alike from one seed. It is tried only once."""
    spec = gym.registry.get(factory.task.env_id)  # A notebook may register another under this id.
    if (key := (repr(factory), spec and spec.entry_point)) not in _replaying:
        try:
            with closing(factory.make()) as new, closing(factory.make()) as used:
                _trace(used, 2)
                traces = ([_trace(env, seed) for seed in (0, 1)] for env in (new, used))
                pairs = zip(*(sum(each, []) for each in traces), strict=True)  # noqa: RUF017
                _replaying[key] = all(alike(*pair) for pair in pairs)
        except Exception:  # If the task is at fault, training meets the error and reports it.
            _replaying[key] = False
    return _replaying[key]


def _trace(env: gym.Env, seed: int) -> list[Array]:
    actions = copy.deepcopy(env.action_space)
    actions.seed(seed)
    trace = [as_observations(env.reset(seed=seed)[0])]
    for _ in range(_TRIAL_STEPS):
        seen, reward, *ends, _ = env.step(actions.sample())
        trace += as_observations(seen), np.nan_to_num(np.array(reward, float))
        if any(ends):
            break
    return trace

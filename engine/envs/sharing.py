"""Detects whether a task's instances in one process share a simulated world, by playing two.

They do when the simulator keeps its state in globals, as PyBullet does when it is called with no
`physicsClientId`. Each instance then needs a process of its own.
"""

import copy
import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import gymnasium as gym
import numpy as np

from engine.data.frames import are_frames, pixels
from engine.data.transitions import Array
from engine.envs.images import is_atari
from engine.envs.make import EnvFactory
from engine.errors import InputError

STEPS = 12  # in each seeded replay
# A replay is spoiled if it differs when a second instance is active. To rule out rare noise, many
# must be spoiled, or a few in exactly the same way.
SPOILED, SPOILED_ALIKE = 10, 3
# A task that is not deterministic is judged by a Mann-Whitney test on the size of its steps'
# changes (jumps), with and without the other instance playing.
ROUNDS, PAIRS, BURST = 8, 8, 6
SUSPECT = 0.7  # the test goes on while disturbed jumps are the larger in this share of pairs
CERTAIN = 5.2  # standard errors, which chance reaches once in ten million tries

_known: dict[tuple[str, object], bool] = {}
_lock = threading.Lock()


def shares_world(factory: EnvFactory) -> bool:
    """Whether the task's instances share a world. The answer is cached for this process.

    Call it before making an instance to keep, which the test could disturb.
    """
    if factory.one_instance or factory.task.built_in or is_atari(factory.task.env_id):
        return False
    # A notebook may register another environment under the same id.
    spec = gym.registry.get(factory.task.env_id)
    key = repr((factory, spec)), spec and spec.entry_point
    with _lock:
        if key not in _known:
            with _global_generators_kept():
                shared = _probe(factory)
            if shared and factory.is_private():
                name = factory.task.name
                raise InputError(
                    f"Instances of {name} share one world, so each needs a process, but only this "
                    f"program has registered it. Register it in a module, and name it "
                    f"module:{name}."
                )
            _known[key] = shared
        return _known[key]


class _Instance:
    """Plays at random, repeatably for a seed even if the task uses the global generators."""

    def __init__(self, env: gym.Env) -> None:
        self.env, self.actions = env, copy.deepcopy(env.action_space)
        self.seed, self.over = 0, True

    def restart(self, seed: int) -> Array:
        self.actions.seed(seed)
        self.seed = seed
        return self.reset()

    def reset(self) -> Array:
        self._pin()
        self.over = False
        return _numbers(self.env.reset(seed=self.seed)[0], 0.0)

    def step(self, action: Any = None) -> Array:
        """The next observation and reward, as one array. After an episode's end, this resets."""
        if self.over:
            return self.reset()
        self._pin()
        seen, reward, *ends, _ = self.env.step(self.actions.sample() if action is None else action)
        self.over = any(ends)
        return _numbers(seen, reward)

    def _pin(self) -> None:
        self.seed += 1
        random.seed(self.seed)
        np.random.seed(self.seed)  # noqa: NPY002


def _numbers(observation: Array, reward: Any) -> Array:
    seen = pixels(observation[-1:]) if are_frames(observation) else observation
    return np.nan_to_num(np.append(seen, reward).astype(np.float32))


def _probe(factory: EnvFactory) -> bool:
    with _opened(factory) as one:
        try:
            alone = _replay(one)
        except Exception:  # The task fails even alone. Training will meet the error and report it.
            return False
        try:
            spoiled: list[Array] = []
            while len(spoiled) < SPOILED:
                spoiled.append(trace := _replay_in_company(one, factory))
                if np.array_equal(trace, alone):
                    return False
                if not np.array_equal(_replay(one), alone):
                    with _opened(factory) as other:
                        return _jumps_with(one, other)
                if sum(np.array_equal(trace, each) for each in spoiled) == SPOILED_ALIKE:
                    break
        except Exception:
            pass  # It works alone, but fails beside another instance.
        return True


def _replay(one: _Instance) -> Array:
    return np.array([one.restart(0), *(one.step() for _ in range(STEPS))])


def _replay_in_company(one: _Instance, factory: EnvFactory) -> Array:
    """Repeat the same play while another instance is made, reset, stepped and closed."""
    trace = [one.restart(0), one.step()]
    with _opened(factory) as other:
        other.restart(1000)
        while len(trace) < STEPS:
            other.step()
            trace.append(one.step())
    return np.array([*trace, one.step()])


def _jumps_with(one: _Instance, other: _Instance) -> bool:
    """Whether some observation changes more in a step if the other instance has just played."""
    jumps: dict[bool, list[Array]] = {True: [], False: []}
    rng, seen, pause = np.random.default_rng(0), one.restart(0), 0.0
    other.restart(1000)
    for _ in range(ROUNDS):
        for disturbed in rng.permutation([True, False] * PAIRS).tolist():
            seen = one.reset() if one.over else seen
            if disturbed:
                began, action = time.monotonic(), other.actions.sample()
                other.reset()
                for _ in range(BURST):
                    other.step(action)
                pause = time.monotonic() - began
            else:
                time.sleep(pause)  # Wait as long, so that a real-time task moves as far.
            before, seen = seen, one.step()
            jumps[disturbed].append(np.abs(seen - before))
        calm = np.array(jumps[False])
        longer = np.mean([np.sign(jump - calm).mean(axis=0) for jump in jumps[True]], axis=0)
        if (share := (1 + longer.max()) / 2) < SUSPECT:
            return False
        if share - 0.5 > CERTAIN * np.sqrt((2 * len(calm) + 1) / 12) / len(calm):
            return True
    return False


@contextmanager
def _opened(factory: EnvFactory) -> Iterator[_Instance]:
    env = factory.make()
    try:
        yield _Instance(env)
    finally:
        with suppress(Exception):  # A shared world may have been closed already.
            env.close()


@contextmanager
def _global_generators_kept() -> Iterator[None]:
    python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002

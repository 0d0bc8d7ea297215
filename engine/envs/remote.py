"""A proxy for an environment that runs in a process of its own."""

from functools import partial
from typing import Any

import gymnasium as gym

from engine.envs.make import EnvFactory
from engine.envs.sharing import shares_world
from engine.envs.workers import Worker


def kept_apart(factory: EnvFactory) -> EnvFactory:
    """A factory whose instances never disturb each other, by a process each if need be."""
    return _RemoteEnvFactory(**vars(factory)) if shares_world(factory) else factory


class _RemoteEnvFactory(EnvFactory):
    def make(self) -> gym.Env:
        return RemoteEnv(EnvFactory(**vars(self)))


class RemoteEnv(gym.Env):
    """Steps an environment in another process. It gives no `info`, and no simulator to a camera."""

    def __init__(self, factory: EnvFactory) -> None:
        self._worker = Worker(partial(_Host, factory))
        try:
            self.observation_space, self.action_space = self._call("spaces")
        except BaseException:
            self.close()
            raise

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        return self._call("reset", seed), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict]:
        observation, reward, terminated, truncated = self._call("step", action)
        return observation, reward, terminated, truncated, {}

    def close(self) -> None:
        self._worker.close()

    def _call(self, method: str, *arguments: Any) -> Any:
        self._worker.ask(method, *arguments)
        return self._worker.answer()


class _Host:
    def __init__(self, factory: EnvFactory) -> None:
        self.env = factory.make()

    def spaces(self) -> tuple[gym.Space, gym.Space]:
        return self.env.observation_space, self.env.action_space

    def reset(self, seed: int | None) -> Any:
        return self.env.reset(seed=seed)[0]

    def step(self, action: Any) -> tuple:
        return self.env.step(action)[:4]

    def close(self) -> None:
        self.env.close()

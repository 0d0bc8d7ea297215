"""An environment that is stepped from here but lives in a process of its own."""

from functools import partial
from typing import Any

import gymnasium as gym

from engine.envs.make import Recipe
from engine.envs.sharing import shares_world
from engine.envs.workers import Worker


def kept_apart(recipe: Recipe) -> Recipe:
    """A recipe whose instances never disturb each other."""
    return _RemoteRecipe(**vars(recipe)) if shares_world(recipe) else recipe


class _RemoteRecipe(Recipe):
    def make(self) -> gym.Env:
        return RemoteEnv(Recipe(**vars(self)))


class RemoteEnv(gym.Env):
    """It passes on no `info`, and shows a camera nothing of its simulator."""

    def __init__(self, recipe: Recipe) -> None:
        self._worker = Worker(partial(_Host, recipe))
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
    def __init__(self, recipe: Recipe) -> None:
        self.env = recipe.make()

    def spaces(self) -> tuple[gym.Space, gym.Space]:
        return self.env.observation_space, self.env.action_space

    def reset(self, seed: int | None) -> Any:
        return self.env.reset(seed=seed)[0]

    def step(self, action: Any) -> tuple:
        return self.env.step(action)[:4]

    def close(self) -> None:
        self.env.close()

"""Turns what a user's environment gives into plain values, and its exits into errors."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from engine.errors import RunError, describe_exception

_SUCCESS_KEYS = ("is_success", "success")


def success_flags(info: Any) -> list[bool]:
    """Those in a step's `info`. Only evaluation and simulated teachers may act on them."""
    if not (info and isinstance(info, Mapping)):
        return []
    return [bool(np.all(info[key])) for key in _SUCCESS_KEYS if info.get(key) is not None]


def exited(error: SystemExit) -> RunError:
    """The error for an environment's `sys.exit`, which could otherwise pass for success."""
    return RunError(f"The environment called sys.exit, which raised {describe_exception(error)}.")


class Plain(gym.Wrapper):
    reward_is_none = False  # on the last step; None is passed on as NaN

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        if options.get("seed") is not None:  # Some tasks, such as Meta-World's, ignore the seed.
            self.unwrapped.np_random = np.random.default_rng(options["seed"])
        try:
            return super().reset(**options)
        except SystemExit as error:
            raise exited(error) from error

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        # Pass a copy: an environment may scale its action in place, before it has been recorded.
        own = action.copy() if isinstance(action, np.ndarray) else action
        try:
            observation, reward, terminated, truncated, info = super().step(own)
        except SystemExit as error:
            raise exited(error) from error
        # Arithmetic on a one-dimensional state gives arrays of one number. None becomes NaN.
        paid, self.reward_is_none = np.asarray(reward, float), reward is None
        if paid.size != 1:
            raise ValueError(f"a reward must be one number, not {reward}")
        return observation, paid.item(), bool(terminated), bool(truncated), info

    def close(self) -> None:
        try:
            super().close()
        except SystemExit as error:
            # A `close` that ends with a plain sys.exit(), as pygame programs do, has succeeded.
            if error.code:
                raise exited(error) from error

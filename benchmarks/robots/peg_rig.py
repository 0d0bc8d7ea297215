"""The peg as a rig: it opens only once, and takes a step at each tick of its own clock."""

import json
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from peg import Peg


class PegRig(Peg):
    """When it closes, it writes to `log` when each step was asked for, and when it was due."""

    taken = False

    def __init__(self, clock: bool = True, log: str | None = None) -> None:
        if PegRig.taken:
            raise RuntimeError("The peg is already open.")
        super().__init__()
        PegRig.taken, self.clock, self.log = True, clock, log
        self.timings: list[tuple[float, float | None]] = []
        self.due: float | None = None  # An episode's first step is not due at any time.

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        self.due = None
        return super().reset(seed=seed)

    def step(self, action: np.ndarray) -> tuple[dict, float, bool, bool, dict]:
        now = time.monotonic()
        self.timings.append((now, self.due))
        tick = max(now, self.due or now)
        if self.clock:
            time.sleep(tick - now)
        self.due = tick + self.dt
        return super().step(action)

    def close(self) -> None:
        PegRig.taken = False
        if self.log and self.timings:
            Path(self.log).write_text(json.dumps(self.timings))


gym.register("PegRig-v0", PegRig, max_episode_steps=80)

"""A task that gets stuck or exits, as a file named FAULT in the working folder says."""

import ctypes
import os
import sys
import time
from pathlib import Path

import gymnasium as gym
from gymnasium.envs.classic_control import CartPoleEnv


class Stuck(CartPoleEnv):
    def step(self, action):
        fault = Path("FAULT").read_text() if Path("FAULT").exists() else ""
        if fault:
            Path(f"stuck-{os.getpid()}").touch()
        if fault == "exit":
            sys.exit(0)
        if fault == "sleep":
            time.sleep(600)
        if fault in ("native", "native with the GIL"):
            libc = (ctypes.CDLL if fault == "native" else ctypes.PyDLL)(None)
            mutex = ctypes.create_string_buffer(128)
            libc.pthread_mutex_lock(mutex)
            libc.pthread_mutex_lock(mutex)
        return super().step(action)


gym.register("Stuck-v0", Stuck, max_episode_steps=50)

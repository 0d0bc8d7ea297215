"""Scripts that play the robots' tasks with mistakes, and the demonstrations recorded from them."""

import json
import zlib
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import gymnasium as gym
import numpy as np
from filelock import FileLock
from pages import CACHE
from robots.pushing import BLOCK, HAND, TARGET

EPISODES = 10
COLUMNS = ("observations", "actions", "next_observations", "rewards", "terminations", "truncations")

Act = Callable[[np.ndarray], np.ndarray]
Demonstrator = Callable[[np.random.Generator], Act]  # called at the start of each episode


def lower_peg(rng: np.random.Generator) -> Act:
    """Steers towards the hole, but comes down at one pace whether it is there or not."""

    def act(seen: np.ndarray) -> np.ndarray:
        wanted = np.append(4 * (seen[3:5] - seen[0:2]), -0.5)
        return np.clip(wanted + rng.normal(0, 0.25, 3), -1, 1)

    return act


@dataclass(frozen=True)
class Drifting:
    """Meta-World's own script for a task, weakened, and with noise that changes slowly."""

    name: str
    gain: float
    noise: float

    def __call__(self, rng: np.random.Generator) -> Act:
        from metaworld.policies import ENV_POLICY_MAP

        script, drift = ENV_POLICY_MAP[self.name](), np.zeros(4)

        def act(seen: np.ndarray) -> np.ndarray:
            drift[:] = 0.8 * drift + 0.6 * rng.normal(0, self.noise, 4)
            wanted = np.clip(script.get_action(seen.copy()), -1, 1)
            return np.clip(self.gain * (wanted + drift), -1, 1).astype(np.float32)

        return act


@dataclass(frozen=True)
class Pusher:
    """A shaky hand that goes over the block, comes down behind it, and pushes."""

    noise: float
    table: float = 0.0  # its height
    run_up: float = 0.05  # how far behind the block the hand comes down
    fingers: int = 0  # further actions, which are left at zero

    def __call__(self, rng: np.random.Generator) -> Act:
        def act(seen: np.ndarray) -> np.ndarray:
            move = 15 * (self._waypoint(seen) - seen[HAND]) + rng.normal(0, self.noise, 3)
            return np.pad(np.clip(move, -1, 1), (0, self.fingers)).astype(np.float32)

        return act

    def _waypoint(self, seen: np.ndarray) -> np.ndarray:
        block, target, hand = (seen[point][:2] for point in (BLOCK, TARGET, HAND))
        heading = (target - block) / np.linalg.norm(target - block)
        ahead = (hand - block) @ heading
        aside = np.linalg.norm(hand - block - ahead * heading)
        if not (-self.run_up - 0.03 < ahead < 0 and aside < 0.025):
            back, height = self.run_up, 0.07
        elif seen[HAND][2] >= self.table + 0.04:
            back, height = self.run_up, 0.0
        else:
            back, height = 0.015, 0.015
        return np.array([*(block - back * heading), self.table + height], seen.dtype)


def demonstrations(name: str, env_id: str, options: dict, demonstrator: Demonstrator) -> tuple:
    """The file of a demonstrator's episodes, recorded on first use, and the share that succeed."""
    numbers = vars(demonstrator), options
    version = zlib.crc32(Path(__file__).read_bytes() + repr(numbers).encode())
    path = CACHE / "demonstrations" / f"{name}-{version:08x}.npz"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not (successes := path.with_suffix(".json")).exists():
            with closing(gym.wrappers.FlattenObservation(gym.make(env_id, **options))) as env:
                columns, succeeded = record(env, demonstrator)
            np.savez(path, **columns)
            successes.write_text(json.dumps(succeeded))
    return path, float(np.mean(json.loads(successes.read_text())))


def record(env: gym.Env, demonstrator: Demonstrator) -> tuple[dict[str, np.ndarray], list[bool]]:
    """The steps, and for each episode whether the task's success flag was ever raised."""
    rng, rows, succeeded = np.random.default_rng(0), [], [False] * EPISODES
    for episode in range(EPISODES):
        act, seen, ends = demonstrator(rng), env.reset(seed=episode)[0], []
        while not any(ends):
            following, reward, *ends, info = env.step(action := act(seen))
            rows.append((seen, action, following, reward, *ends))
            succeeded[episode] |= bool(info.get("is_success") or info.get("success"))
            seen = following
    return dict(zip(COLUMNS, map(np.array, zip(*rows, strict=True)), strict=True)), succeeded

"""A teacher for PandaPush and FetchPush that judges by distances, since their reward is sparse."""

import numpy as np

BLOCK, TARGET, HAND = slice(0, 3), slice(3, 6), slice(6, 9)  # in both tasks' flat observations
ARRIVED = 0.05


def _from_block(observations: np.ndarray, point: slice) -> np.ndarray:
    return np.linalg.norm(observations[..., point] - observations[..., BLOCK], axis=-1)


def score(observations: np.ndarray, actions: np.ndarray, following: np.ndarray) -> np.ndarray:
    return -_from_block(following, TARGET) - 0.5 * _from_block(following, HAND)


def outcome(observation: np.ndarray) -> int:
    return 1 if _from_block(observation, TARGET) < ARRIVED else -1

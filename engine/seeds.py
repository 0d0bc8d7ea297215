"""Independent streams of randomness, each a pure function of the run's seed and a position."""

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    RESET = 1
    NOISE = 2
    TEACHER = 3
    QUERIES = 4
    SHUFFLE = 5
    EVALUATION = 6
    TORCH = 7
    DEMONSTRATION = 8
    BOOTSTRAP = 9
    HUMAN_NETWORK = 10
    CHECKS = 11
    REHEARSALS = 12


def generator(seed: int, stream: Stream, *position: int) -> np.random.Generator:
    """The random generator for one position in a stream, such as an episode's number."""
    return np.random.default_rng([seed, stream, *position])


def integer(seed: int, stream: Stream, *position: int) -> int:
    """An integer seed for one position in a stream."""
    return int(np.random.SeedSequence([seed, stream, *position]).generate_state(1)[0])

"""A teacher file for the peg: the same, but gentler. It says nothing of how to aim.

gairl train peg:Peg-v0 --from RUN --teacher benchmarks/robots/gentle_peg.py
"""

import numpy as np
from peg import outcome as outcome


def score(observations: np.ndarray, actions: np.ndarray, following: np.ndarray) -> np.ndarray:
    """The slower the better."""
    return -np.linalg.norm(following[:, 6:9], axis=1)

"""A teacher who wants the load still, over the mark."""

import numpy as np


def score(observations, actions, next_observations):
    offset, _, swing, _ = next_observations.T
    return -np.abs(offset) - 4 * np.abs(swing)


def outcome(observation):
    return -1  # The only termination is running off the rail.

"""imitation's preference learner for the speed benchmark: it trains for a given wall time."""

import time

import numpy as np
from imitation.algorithms.preference_comparisons import AgentTrainer
from preferences import learner

ITERATIONS = 5  # imitation's default


class TimedTrainer(AgentTrainer):
    """Trains the agent until each iteration's share of the time is spent."""

    deadlines: list[float]

    def train(self, steps: int, **options) -> None:
        deadline = self.deadlines.pop(0)
        while time.perf_counter() < deadline:
            self.algorithm.learn(1, reset_num_timesteps=False)  # one rollout and its update


def train_for(seconds: float, envs, work: dict):
    """Returns the agent. The opening comparisons are an iteration of their own."""
    began, same = time.perf_counter(), work["settings"]
    comparisons = learner(
        envs, work["task"], work["seed"], same["clip_steps"], ITERATIONS, TimedTrainer
    )
    trainer = comparisons.trajectory_generator
    trainer.deadlines = list(began + np.linspace(0, seconds, ITERATIONS + 2)[1:])
    comparisons.train(0, same["labels"])
    return trainer.algorithm

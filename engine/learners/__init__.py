"""Learners: each turns rollouts and a reward into a better policy."""

from collections.abc import Callable

from engine.learners.cloning import Cloning
from engine.learners.ppo import PPO
from engine.lesson import Learner, Setup
from engine.policy import Policy

LEARNERS: dict[str, Callable[[Setup, Policy | None], Learner]] = {
    "cloning": Cloning,
    "ppo": PPO,
}

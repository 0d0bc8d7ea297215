"""Learners: each turns rollouts and a reward into a better policy."""

from collections.abc import Callable

from engine.learners.a2c import A2C, Untrained
from engine.learners.cloning import Cloning
from engine.learners.dqfd import DQfD
from engine.learners.dqn import DQN
from engine.learners.ppo import PPO
from engine.learners.td3 import TD3
from engine.learners.trpo import TRPO
from engine.lesson import Learner, Setup
from engine.policy import Policy

LEARNERS: dict[str, Callable[[Setup, Policy | None], Learner]] = {
    "a2c": A2C,
    "cloning": Cloning,
    "dqfd": DQfD,
    "dqn": DQN,
    "ppo": PPO,
    "td3": TD3,
    "trpo": TRPO,
    "untrained": Untrained,
}

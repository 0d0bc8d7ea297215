"""The sources of reward that a method can name, and how a run's are put together."""

from collections.abc import Callable

from engine.journal import Journal
from engine.lesson import Imitator, Reward, Setup
from engine.methods import Method
from engine.opinion import LabelModel
from engine.rewards.bayesian import BayesianReward
from engine.rewards.discriminator import Discriminator
from engine.rewards.fixed import ConstantReward
from engine.rewards.human_network import HumanNetwork
from engine.rewards.plain_discriminator import PlainDiscriminator
from engine.rewards.preferences import PreferenceEnsemble
from engine.tasks import find_task
from engine.usual import UsualPlay

LABEL_MODELS: dict[str, Callable[[Setup, Journal, UsualPlay], LabelModel]] = {
    "bayesian": BayesianReward,
    "ensemble": PreferenceEnsemble,
    "network": HumanNetwork,
}
DISCRIMINATORS: dict[str, Callable[[Setup], Imitator]] = {
    "absorbing": Discriminator,
    "plain": PlainDiscriminator,
}


def reward_sources(
    method: Method, setup: Setup, human: LabelModel, environment: Reward
) -> dict[str, Reward]:
    """By the names that terms use. Without demonstrations there is no discriminator."""
    sources: dict[str, Reward] = {"environment": environment, "human": human}
    if method.uses("discriminator") and setup.demos is not None:
        sources["discriminator"] = DISCRIMINATORS[method.discriminator](setup)
    if setup.settings.control == "constant":
        sources["human"] = ConstantReward(find_task(setup.settings.task).helpful_sign)
    return sources

"""Building the rewards that a run's method names, for training or for use elsewhere."""

import torch

from engine.config.components import DISCRIMINATORS, REWARD_MODELS
from engine.config.methods import method_of
from engine.config.settings import Settings
from engine.config.tasks import find_task
from engine.data.rollout import Rollout
from engine.data.transitions import Transitions
from engine.errors import InputError
from engine.feedback.baseline_clips import BaselineClips
from engine.feedback.journal import Journal
from engine.feedback.label_feed import LabelFeed
from engine.interfaces.reward import Reward
from engine.interfaces.reward_model import RewardModel
from engine.interfaces.setup import Setup
from engine.policy.frozen import Policy
from engine.rewards.fixed import ConstantReward, EnvironmentReward
from engine.rewards.mixture import Mixture
from engine.runs.checkpoints import load_checkpoint
from engine.runs.folder import Run
from engine.seeds import Stream, generator


def usable_demos(settings: Settings, demos: Transitions | None) -> Transitions | None:
    """The demonstrations for training: subsampled, and without the true reward unless allowed."""
    if demos is not None and not method_of(settings).uses_true_reward:
        demos = demos.without_true_reward()
    if demos is not None and settings.demo_pairs:
        demos = demos.thinned(settings.demo_pairs, generator(settings.seed, Stream.DEMONSTRATION))
    return demos


def kept_share(usable: Transitions | None, whole: Transitions | None) -> float:
    return len(usable) / len(whole) if usable and whole else 1.0


def reward_model(run: Run, setup: Setup, journal: Journal) -> RewardModel:
    component = REWARD_MODELS[method_of(run.settings).reward_model]
    return component.build(
        setup, LabelFeed(journal, run.settings), BaselineClips(run.baseline_path)
    )


def reward_sources(
    setup: Setup, human: RewardModel, environment: Reward | None
) -> dict[str, Reward]:
    """The rewards by the names that terms use. Without demonstrations there is no discriminator."""
    method = method_of(setup.settings)
    sources = {"environment": environment or EnvironmentReward(), "human": human}
    if method.uses("discriminator") and setup.demos is not None:
        sources["discriminator"] = DISCRIMINATORS[method.discriminator].build(setup)
    if setup.settings.control == "constant":
        sources["human"] = ConstantReward(find_task(setup.settings.task).helpful_sign)
    return sources


def load_reward(run: Run) -> Reward:
    """The run's learned reward at its last checkpoint, brought up to date with every label.

    It makes no environment, and leaves torch's generators and thread counts as they were.
    """
    settings, method = run.settings, method_of(run.settings)
    if not (method.uses_labels or method.uses("discriminator")):
        raise InputError(f"The method {method.name} learns no reward.")
    saved = load_checkpoint(run.checkpoints_path)
    if saved is None or not saved["teaching"]["recent"]:
        raise InputError(f"{run.folder} has not learned a reward yet.")
    policy = Policy.from_state(saved["policy"])
    demos = usable_demos(settings, whole := run.load_demos())
    setup = Setup(
        settings, policy.spaces, policy.normaliser, demos, kept_share=kept_share(demos, whole)
    )
    # Rewards draw from the CPU's generator alone. `torch.manual_seed` would reseed CUDA's too.
    with torch.random.fork_rng(devices=[]):
        human = reward_model(run, setup, Journal(run.journal_path))
        sources = reward_sources(setup, human, None)
        reward = Mixture(method.phases[saved["phase"]].terms, sources, settings)
        reward.restore(saved["reward"])
        torch.set_rng_state(torch.tensor(saved["torch"]))
        reward.update(Rollout.from_state(saved["teaching"]["recent"]).without_true_reward())
    return reward

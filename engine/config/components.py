"""The components that a run is built from. Each declares where its code is and what it reads.

The code is imported only when a component is built, so that checking a run loads no torch.
"""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any


class Need(Enum):
    """Something that a run may have or lack. The values are words for a message."""

    CONTINUOUS = "continuous actions, and this task has discrete actions"
    DEMONSTRATIONS = "demonstrations"
    EARLIER_POLICY = "a policy to take over, as in a paper method's second part"
    LABELS = "labels"
    MODULE = "a task named as module:Id-v0"
    NEW_LABELS = "a teacher who gives new labels"
    PLAY = "a method that plays the task"


@dataclass(frozen=True)
class Component:
    code: str | Callable[..., Any] | None = None  # a class, or its name as "module:Class"
    reads: tuple[str, ...] = ()  # the settings that it always reads
    reads_if: Mapping[Need, tuple[str, ...]] = field(default_factory=dict)  # and those it may

    @property
    def settings(self) -> dict[str, Need | None]:
        """Every setting that it reads, with what that one needs in order to count."""
        conditional = {key: need for need, keys in self.reads_if.items() for key in keys}
        return {**dict.fromkeys(self.reads), **conditional}

    def build(self, *arguments: Any) -> Any:
        code = pkgutil.resolve_name(self.code) if isinstance(self.code, str) else self.code
        assert code is not None
        return code(*arguments)


# The run as a whole. Any other component may read these without saying so.
RUN = Component(
    reads=(
        *("task", "method", "demos", "teacher", "control", "labels", "steps", "seed", "phase"),
        *("origin", "tensorboard", "env", "step_seconds", "observation_names", "envs", "workers"),
        *("lag", "rollout_steps", "device", "idle_minutes", "variant_of", "learner"),
        "one_instance",
    ),
    reads_if={
        Need.MODULE: ("module_folder",),
        Need.DEMONSTRATIONS: ("demo_pairs",),
        Need.PLAY: ("hide_ends", "opening_steps"),
    },
)
TEACHER = Component(reads_if={Need.NEW_LABELS: ("mode", "clip_steps", "judged_seconds")})
SCHEDULE = Component(reads_if={Need.NEW_LABELS: ("opening_share",)})
CHECKS = Component(reads_if={Need.NEW_LABELS: ("check_share",)})  # on whole episodes
GATE = Component(reads=("gate_accuracy", "gate_after", "kept_play"))  # of a first part
PART_BUDGETS = Component(reads=("rl_steps",), reads_if={Need.LABELS: ("rl_label_share",)})

_NETWORK = ("hidden", "activation")
_EXPLORATION = {Need.CONTINUOUS: ("initial_std",)}
_DESCENT = (*_NETWORK, "learning_rate", "batch_size", "discount")
_ON_POLICY = (*_DESCENT, "epochs", "entropy", "gae_lambda", "noise_seconds")
_OFF_POLICY = (*_DESCENT, "updates_per_step", "replay_size", "learning_starts")
_Q_LEARNING = (
    *(*_OFF_POLICY, "target_interval", "double_q", "anneal"),
    *("initial_epsilon", "final_epsilon", "epsilon_share"),
)
_HAND_OVER = ("rl_leash", "reward_scale", "play_average", "critic_activation")

# Each is a `Learner`, built from a `Setup` and the policy to start from.
LEARNERS = {
    "ppo": Component(
        "engine.learners.ppo:PPO",
        (*_ON_POLICY, "clip_range", "max_kl"),
        {**_EXPLORATION, Need.DEMONSTRATIONS: ("leash",)},
    ),
    "trpo": Component("engine.learners.trpo:TRPO", (*_ON_POLICY, "max_kl"), _EXPLORATION),
    "a2c": Component("engine.learners.a2c:A2C", _ON_POLICY, _EXPLORATION),
    "dqn": Component("engine.learners.dqn:DQN", (*_Q_LEARNING, "error_limit")),
    "dqfd": Component(
        "engine.learners.dqfd:DQfD",
        (
            *(*_Q_LEARNING, "pretrain_updates", "n_step", "margin"),
            *(
                "one_step_weight",
                "n_step_weight",
                "margin_weight",
                "soft_margin",
                "advantage_rate",
                "l2",
            ),
        ),
    ),
    "td3": Component(
        "engine.learners.td3:TD3",
        (*_OFF_POLICY, "target_rate", "critic_activation"),
        {**_EXPLORATION, Need.EARLIER_POLICY: ("warm_up_updates",)},
    ),
    "part 2's dqn": Component(
        "engine.learners.second_part_dqn:build",
        (
            *_Q_LEARNING,
            "error_limit",
            *_HAND_OVER,
            "offline_updates",
            "soft_target",
            "value_updates",
        ),
    ),
    "part 2's td3": Component(
        "engine.learners.second_part_td3:build",
        (*_OFF_POLICY, "target_rate", "warm_up_updates", "copy_actor", *_HAND_OVER),
        _EXPLORATION,
    ),
    "ddpg": Component(
        "engine.learners.ddpg:DDPG",
        (*_OFF_POLICY, "target_rate", "n_step"),
        {**_EXPLORATION, Need.DEMONSTRATIONS: ("leash", "lasting_leash", "warm_up_updates")},
    ),
    "cloning": Component(
        "engine.learners.cloning:Cloning",
        _NETWORK,
        {**_EXPLORATION, Need.DEMONSTRATIONS: ("clone_updates",), Need.PLAY: ("noise_seconds",)},
    ),
    "untrained": Component(
        "engine.learners.a2c:Untrained", (*_NETWORK, "learning_rate", "noise_seconds"), _EXPLORATION
    ),
}

# Each is a `RewardModel`, built from a `Setup`, a `LabelFeed` and the usual play.
REWARD_MODELS = {
    "bayesian": Component(
        "engine.rewards.bayesian.model:BayesianRewardModel",
        reads_if={Need.LABELS: ("discount", "goal_value", "fail_value", "clip_steps")},
    ),
    "ensemble": Component(
        "engine.rewards.ensemble.model:EnsembleRewardModel",
        ("predictors", "predictor_updates", "response_noise"),
        {Need.NEW_LABELS: ("queries",)},
    ),
    "network": Component(
        "engine.rewards.regression:RegressionRewardModel",
        ("hidden", "outcome_reward", "absorbing", "ending_motion", "discount"),
        {
            Need.LABELS: ("learning_rate", "batch_size", "human_updates", "human_jitter"),
            Need.NEW_LABELS: ("ending_share",),
        },
    ),
}

# Each is an `Imitator`, built from a `Setup`.
DISCRIMINATORS = {
    "absorbing": Component("engine.rewards.discriminators.absorbing:Discriminator", ("discount",)),
    "plain": Component(
        "engine.rewards.discriminators.plain:PlainDiscriminator",
        (
            "hidden",
            "learning_rate",
            "gail_reward",
            "absorbing",
            "discount",
            "discriminator_updates",
        ),
    ),
}

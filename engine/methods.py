"""Methods as data: phases, each a learner, the rewards it is paid, and its share of the steps."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Term:
    """One part of a phase's reward."""

    source: Literal["discriminator", "human", "environment"]
    weight: float | str = 1.0  # a number, or the name of the setting that holds it
    learning: bool = True
    fades: bool = False  # give way as the labels earn trust


@dataclass(frozen=True)
class Phase:
    name: str
    learner: str
    terms: tuple[Term, ...] = ()
    until: float = 1.0  # the share of the run's steps at which it stops


@dataclass(frozen=True)
class Method:
    name: str
    summary: str
    phases: tuple[Phase, ...]
    defaults: Mapping[str, object] = field(default_factory=dict)  # settings that it changes
    actions: Literal["any", "discrete", "continuous"] = "any"
    label_model: str = "bayesian"  # these two are keys of the tables in `engine.sources`
    discriminator: str = "absorbing"
    requires_demos: bool = False  # whatever its phases

    def uses(self, source: str) -> bool:
        return any(term.source == source for phase in self.phases for term in phase.terms)

    @property
    def plays(self) -> bool:
        return any(phase.terms for phase in self.phases)

    @property
    def uses_labels(self) -> bool:
        return self.uses("human")

    @property
    def uses_true_reward(self) -> bool:
        return self.uses("environment")

    @property
    def uses_demos(self) -> bool:
        return self.requires_demos or self.uses("discriminator") or CLONE in self.phases

    @property
    def needs_demos(self) -> bool:
        taught = self.uses_labels or self.uses_true_reward
        return self.requires_demos or (self.uses_demos and not taught)


CLONE = Phase("clone", "cloning", until=0.0)
_IMITATION = Term("discriminator", weight="imitation", fades=True)
_BASELINE = {"learning_rate": 1e-3, "discount": 0.99}
_OFF_POLICY = {
    **_BASELINE,
    "envs": 4,
    "rollout_steps": 32,
    "hidden": [128, 128],
    "activation": "relu",
}


def _on_true_reward(learner: str) -> tuple[Phase, ...]:
    return (Phase("train", learner, (Term("environment"),)),)


METHODS = {
    method.name: method
    for method in (
        Method(
            "gairl",
            "clone the demonstrations, then improve on them from the trainer's keys",
            (CLONE, Phase("improve", "ppo", (_IMITATION, Term("human", weight="alpha")))),
        ),
        Method(
            "gail",
            "the same without labels: imitate the demonstrations",
            (CLONE, Phase("imitate", "ppo", (_IMITATION,))),
        ),
        Method("bc", "behavioural cloning alone", (CLONE,)),
        Method("ppo", "PPO on the true reward", _on_true_reward("ppo")),
        Method(
            "trpo",
            "TRPO on the true reward",
            _on_true_reward("trpo"),
            {
                **_BASELINE,
                "gae_lambda": 0.95,
                "lag": 0,
                "epochs": 5,
                "batch_size": 256,
                "initial_std": 0.6,
                "max_kl": 0.01,
                "noise_seconds": 0,
            },
        ),
        Method(
            "dqn",
            "double DQN on the true reward",
            _on_true_reward("dqn"),
            {**_OFF_POLICY, "batch_size": 128, "updates_per_step": 0.25},
            actions="discrete",
        ),
        Method(
            "td3",
            "TD3 on the true reward",
            _on_true_reward("td3"),
            {**_OFF_POLICY, "batch_size": 256, "discount": 0.98, "initial_std": 0.1},
            actions="continuous",
        ),
    )
}

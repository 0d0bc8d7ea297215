"""Methods as data: phases, each a learner, the rewards it is paid, and when it stops."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

from engine.config.image_defaults import ON_IMAGES
from engine.config.method_defaults import (
    A2C,
    DDPG,
    DQFD,
    DQN,
    OFF_POLICY,
    PAPER_CONTINUOUS,
    PAPER_GAIL,
    PAPER_GAIRL,
    PAPER_TD3,
    PPO_CONTINUOUS,
    TRPO,
)
from engine.config.pacing import OPENING_STEPS
from engine.config.paper_budgets import PAPER
from engine.config.tasks import TASKS

if TYPE_CHECKING:
    from engine.config.settings import Settings


Actions = Literal["any", "discrete", "continuous"]


@dataclass(frozen=True)
class Term:
    """One part of a phase's reward."""

    source: Literal["discriminator", "human", "environment"]
    weight: float | str = 1.0  # a number, or the name of the setting that holds it
    learning: bool = True
    fades: bool = False  # give way as confidence in the labels grows


@dataclass(frozen=True)
class Phase:
    name: str
    learner: str  # a key of `components.LEARNERS`
    terms: tuple[Term, ...] = ()
    until: float = 1.0  # the share of the run's steps at which it stops
    gate: tuple[str, ...] = ()  # metrics that stop it sooner, once all reach `gate_accuracy`
    second_part: bool = False  # It has a budget of its own, and the policy is handed over to it.
    continuous_learner: str | None = None  # in place of `learner`, where actions are continuous
    # For a setting of its learner or its rollouts, the one that is read in its place.
    substitutes: Mapping[str, str] = field(default_factory=dict)

    def learner_for(self, discrete: bool) -> str:
        return self.learner if discrete else self.continuous_learner or self.learner

    def learns(self, source: str) -> bool:
        return any(term.source == source and term.learning for term in self.terms)

    @property
    def takes_labels(self) -> bool:
        return self.learns("human")


@dataclass(frozen=True)
class Method:
    name: str
    summary: str
    phases: tuple[Phase, ...]
    defaults: Mapping[str, object] = field(default_factory=dict)  # settings that it changes
    actions: Actions = "any"
    reward_model: str = "bayesian"  # these two are keys of the tables in `engine.config.components`
    discriminator: str = "absorbing"
    requires_demos: bool = False  # whatever its phases
    by_task: Mapping[str, Mapping[str, object]] = field(default_factory=dict)  # further defaults
    when_continuous: Mapping[str, object] = field(default_factory=dict)  # likewise
    on_images: Mapping[str, object] | None = None  # likewise; None if it cannot take them
    # For continuous actions: the learners that the setting `learner` may give its last phase, each
    # with further defaults. A new run takes the first.
    learners: Mapping[str, Mapping[str, object]] = field(default_factory=dict)

    @property
    def in_parts(self) -> bool:
        return self.phases[-1].second_part

    def part(self, number: int | None) -> "Method":
        """The method cut down to its first or second part. None leaves it whole."""
        if number is None:
            return self
        return replace(self, phases=tuple(x for x in self.phases if x.second_part == (number == 2)))

    @property
    def default_learner(self) -> str | None:
        return next(iter(self.learners), None)

    def with_learner(self, name: str | None) -> "Method":
        """With that learner for continuous actions in its last phase. None leaves it as it is."""
        if name is None:
            return self
        last = replace(self.phases[-1], continuous_learner=name)
        return replace(self, phases=(*self.phases[:-1], last))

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
    def clones(self) -> bool:
        return any(phase.learner == CLONE.learner for phase in self.phases)

    @property
    def uses_demos(self) -> bool:
        return self.requires_demos or self.uses("discriminator") or self.clones

    @property
    def needs_demos(self) -> bool:
        taught = self.uses_labels or self.uses_true_reward
        return self.requires_demos or (self.uses_demos and not taught)


CLONE = Phase("clone", "cloning", until=0.0)
_IMITATION = Term("discriminator", weight="imitation", fades=True)


def _on_true_reward(learner: str) -> tuple[Phase, ...]:
    return (Phase("train", learner, (Term("environment"),)),)


# Algorithm 1 of the GAIRL paper. docs/how-it-works/paper.md maps it to the code, and explains the
# defaults that the paper does not give.
_D, _FROZEN_D = Term("discriminator"), Term("discriminator", learning=False)
_GAIL_ALIKE_STEP = Phase(
    "imitate",
    "trpo",
    (Term("human", weight="first_alpha"), _D),
    gate=("expert_accuracy", "agent_accuracy"),
)


def _in_two_parts(name: str, summary: str, actions: Actions, *terms: Term) -> Method:
    rl_step = Phase(
        "reinforce",
        "part 2's dqn",
        terms,
        second_part=True,
        continuous_learner="part 2's td3",
        substitutes={"rollout_steps": "rl_rollout_steps", "initial_std": "rl_std"},
    )
    return Method(
        name,
        summary,
        (_GAIL_ALIKE_STEP, rl_step),
        PAPER_GAIRL,
        actions,
        reward_model="network",
        discriminator="plain",
        requires_demos=True,
        when_continuous=PAPER_TD3,
        by_task={
            task: {
                "steps": paper.first_steps + paper.rl_steps,
                "rl_steps": paper.rl_steps,
                "labels": paper.labels,
                "alpha": paper.alpha,
                "outcome_reward": paper.outcome_reward,
                "gail_reward": paper.gail_reward,
                **paper.second_part,
            }
            for task, paper in PAPER.items()
        },
    )


_PAPER_METHODS = (
    _in_two_parts(
        "gairl-paper",
        "the paper's Algorithm 1: TRPO on D + 0.001 H, then DQN or TD3 on D + alpha H",
        "any",
        Term("human", weight="alpha"),
        _FROZEN_D,
    ),
    Method(
        "gail-paper",
        "the paper's GAIL: TRPO on the discriminator's reward, D",
        (Phase("imitate", "trpo", (_D,)),),
        PAPER_GAIL,
        discriminator="plain",
        when_continuous=PAPER_CONTINUOUS,
        by_task={
            task: {"steps": paper.gail_steps, "gail_reward": paper.gail_reward}
            for task, paper in PAPER.items()
        },
    ),
    _in_two_parts("dqnd", "gairl-paper, with DQN on D alone", "discrete", _FROZEN_D),
    _in_two_parts("dqnh", "gairl-paper, with DQN on H alone", "discrete", Term("human")),
    _in_two_parts("td3d", "gairl-paper, with TD3 on D alone", "continuous", _FROZEN_D),
    _in_two_parts("td3h", "gairl-paper, with TD3 on H alone", "continuous", Term("human")),
)

# Christiano et al. (2017) and their settings. docs/how-it-works/preferences.md lists what differs.
_PREFERENCES = Method(
    "prefs",
    "A2C or TRPO on a reward learned from choices between clips, with no demonstrations",
    (
        Phase(
            "explore",
            "untrained",
            (Term("human"),),
            until=OPENING_STEPS,
            substitutes={"rollout_steps": "clip_steps"},
        ),
        Phase("improve", "a2c", (Term("human"),), continuous_learner="trpo"),
    ),
    {**A2C, "mode": "pairs", "clip_steps": 30, "opening_share": 0.25, "hide_ends": True},
    reward_model="ensemble",
    on_images=ON_IMAGES["prefs"],
    by_task={task: {"labels": 700} for task in TASKS},
    when_continuous={**TRPO, "rollout_steps": 128},
)

METHODS = {
    method.name: method
    for method in (
        Method(
            "gairl",
            "clone the demonstrations, then improve on them from the trainer's keys",
            (CLONE, Phase("improve", "ppo", (_IMITATION, Term("human", weight="alpha")))),
            # The opening is long enough for episodes to end, so that the first keys can say how.
            {"check_share": 0.2, "opening_steps": 5000},
            learners={"ddpg": DDPG, "ppo": PPO_CONTINUOUS},
        ),
        Method(
            "gail",
            "the same without labels: imitate the demonstrations",
            (CLONE, Phase("imitate", "ppo", (_IMITATION,))),
            when_continuous=PPO_CONTINUOUS,
        ),
        Method(
            "bc",
            "behavioural cloning alone",
            (CLONE,),
            when_continuous=PPO_CONTINUOUS,
            on_images=ON_IMAGES["bc"],
        ),
        *_PAPER_METHODS,
        _PREFERENCES,
        Method(
            "a2c",
            "A2C on the true reward",
            _on_true_reward("a2c"),
            A2C,
            on_images=ON_IMAGES["a2c"],
        ),
        Method(
            "ppo",
            "PPO on the true reward",
            _on_true_reward("ppo"),
            when_continuous=PPO_CONTINUOUS,
        ),
        Method("trpo", "TRPO on the true reward", _on_true_reward("trpo"), TRPO),
        Method(
            "dqn",
            "double DQN on the true reward",
            _on_true_reward("dqn"),
            DQN,
            on_images=ON_IMAGES["dqn"],
            actions="discrete",
        ),
        Method(
            "dqfd",
            "DQfD: double DQN on the true reward, which starts from the demonstrations",
            _on_true_reward("dqfd"),
            DQFD,
            actions="discrete",
            requires_demos=True,
            on_images=ON_IMAGES["dqfd"],
            by_task={
                "cartpole": {"steps": 40_000},
                "mountaincar": {"steps": 40_000},
                "lunarlander": {"steps": 50_000},
            },
        ),
        Method(
            "td3",
            "TD3 on the true reward",
            _on_true_reward("td3"),
            {**OFF_POLICY, "batch_size": 256, "discount": 0.98, "initial_std": 0.1},
            actions="continuous",
        ),
        Method(
            "ddpg",
            "the default method's learner of continuous actions, on the true reward",
            _on_true_reward("ddpg"),
            DDPG,
            actions="continuous",
        ),
    )
}


def method_of(settings: "Settings") -> Method:
    """With only the phases that this run has, and the learner that it chose."""
    return METHODS[settings.method].part(settings.phase).with_learner(settings.learner)

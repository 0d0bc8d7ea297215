"""A new method needs only its phases: unusual ones train, hand their policy on, and resume."""

from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from plain_modules import Regression, Reinforce, sequential
from pytest import approx
from toy_tasks import MATCHING, small, train, trained, weights

from engine.config.components import LEARNERS, REWARD_MODELS, Component
from engine.config.methods import CLONE, METHODS, Method, Phase, Term
from engine.config.tasks import TASKS
from engine.demos.reading import read_demos
from engine.launch.options import bundled_demos
from engine.nn import networks
from engine.runs.folder import Run
from engine.training.loop import Training

HUMAN, TRUE = (Term("human"),), (Term("environment"),)
TAUGHT = (Term("discriminator", weight="imitation", fades=True), *HUMAN)
QUICK = {"steps": 900, "rollout_steps": 32, "updates_per_step": 0.1, "learning_starts": 200}


def then(*learners, terms=HUMAN):
    """One phase for each learner, sharing the steps equally."""
    return tuple(
        Phase(f"{name} {n}", name, terms, until=n / len(learners))
        for n, name in enumerate(learners, start=1)
    )


FROZEN = Phase("frozen", "ppo", (Term("human", learning=False),))
COMPOSED = {  # a task, phases and a model of the labels
    "clone, DQN": ("cartpole", (CLONE, *then("dqn", terms=TAUGHT)), "bayesian"),
    "clone, TD3": ("double-pendulum", (CLONE, *then("td3", terms=TAUGHT)), "bayesian"),
    "PPO, TD3, PPO": ("double-pendulum", (CLONE, *then("ppo", "td3", "ppo")), "bayesian"),
    "DQN, TRPO, DQfD": ("cartpole", then("dqn", "trpo", "dqfd", terms=TRUE), "bayesian"),
    "PPO with the ensemble": ("cartpole", (CLONE, *then("ppo", terms=TAUGHT)), "ensemble"),
    "PPO with the network": ("cartpole", (CLONE, *then("ppo", terms=TAUGHT)), "network"),
    "a frozen reward": ("cartpole", (then("ppo", "ppo")[0], FROZEN), "bayesian"),
    "plain modules": ("cartpole", (CLONE, *then("reinforce")), "regression"),
}


@pytest.fixture
def compose(monkeypatch):
    monkeypatch.setitem(LEARNERS, "reinforce", Component(Reinforce, ("learning_rate",)))
    monkeypatch.setitem(REWARD_MODELS, "regression", Component(Regression))

    def settings(task, phases, model="bayesian", **changes):
        method = Method("composed", "", phases, reward_model=model)
        monkeypatch.setitem(METHODS, method.name, method)
        taught = {"teacher": "simulated", "labels": 12} if method.uses_labels else {}
        brief = {"warm_up_updates": 100, "pretrain_updates": 5, "human_updates": 2}
        return small(task, method.name, **QUICK | taught | brief | changes)

    return settings


def demos_of(task):
    return read_demos(bundled_demos(TASKS[task])).steps


@pytest.mark.parametrize("name", COMPOSED)
def test_a_composed_method_stopped_after_every_other_update_ends_as_if_it_never_was(compose, name):
    settings = compose(*COMPOSED[name])
    demos = demos_of(settings.task)
    whole, run = trained("whole", settings, demos), Run.create(Path("resumed"), settings)
    while not (resumed := train(run, demos, stop_after=2)).finished:
        pass
    played = [phase.name for phase in whole.method.phases if phase.terms]
    assert list(dict.fromkeys(row["phase"] for row in run.read_metrics())) == played
    assert np.array_equal(weights(resumed), weights(whole))
    assert resumed.progress().updates == whole.progress().updates
    assert resumed.metrics == whole.metrics


@pytest.mark.parametrize(
    ("task", "learner"), [("cartpole", "dqn"), ("cartpole", "reinforce"), ("hopper", "td3")]
)
def test_the_phase_after_cloning_first_plays_the_clone(compose, task, learner):
    changes = {"clone_updates": 200, "warm_up_updates": 500}
    settings, demos = compose(task, (CLONE, *then(learner)), **changes), demos_of(task)
    with closing(Training(Run.create(Path("run"), settings), demos)) as training:
        cloned = training.policy.act(demos.observations)
        assert next(training.advance()).phase == f"{learner} 1"
    differences = training.policy.act(demos.observations) - cloned
    assert np.abs(differences).mean() < 0.15 * cloned.std()


@pytest.mark.parametrize("model", ["bayesian", "ensemble", "network"])
def test_the_anchor_holds_with_any_model_of_the_labels(compose, model):
    def moved(leash):
        settings = compose("cartpole", (CLONE, *then("ppo")), model, leash=leash, labels=4)
        training = trained(f"run{leash}", settings, demos)
        assert training.metrics["trust"] < 0.1
        now, before = (x.outputs(demos.observations) for x in (training.policy, training.start))
        return np.abs(np.diff(now - before)).mean()

    demos = demos_of("cartpole")
    assert moved(leash=100) < moved(leash=0) / 2


def test_a_learner_made_of_plain_modules_finds_the_best_action(compose):
    settings = compose(MATCHING, then("reinforce", terms=TRUE), steps=4000, learning_rate=0.05)
    assert trained("run", settings).policy.act(np.array([[3], [5]], "f")).tolist() == [3, 5]


@pytest.mark.parametrize(
    ("method", "continuous"), [("dqn", False), ("td3", True), ("trpo", True), ("ppo", False)]
)
def test_the_built_in_learners_need_no_written_out_derivatives(monkeypatch, method, continuous):
    monkeypatch.setattr(networks, "Mlp", sequential)
    pace = {"max_kl": 0.05, "updates_per_step": 0.25, "initial_std": 0.4, "learning_rate": 0.01}
    sizes = {"steps": 2400, "learning_starts": 64, "rollout_steps": 16}
    training = trained(
        "run", small(MATCHING, method, env={"continuous": continuous}, **pace, **sizes)
    )
    assert "flat" not in str(training.learner.state())
    assert training.policy.act(np.array([[3], [5]], "f")).ravel() == approx([3, 5], abs=0.3)

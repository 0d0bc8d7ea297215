"""Every learner starts from the policy that it is given, whichever learner made it."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from image_tasks import SPOT
from pytest import approx
from toy_tasks import counted, small, trained

from engine.config.components import LEARNERS
from engine.data.rollout import Rollout
from engine.data.spaces import ObservationNormaliser, Spaces
from engine.interfaces.setup import Setup
from engine.learners import warm_start
from engine.learners.warm_start import Distillation
from engine.nn.mlp import Mlp
from engine.nn.networks import freeze
from engine.rewards.fixed import ConstantReward

NORMALISER = ObservationNormaliser(np.zeros(2, np.float32), np.ones(2, np.float32))
DISCRETE = Spaces(["x", "y"], 0.05, True, np.array([0]), np.array([2]))
CONTINUOUS = replace(DISCRETE, discrete=False, low=-np.ones(1, "f"), high=np.ones(1, "f"))
STATES = np.random.default_rng(0).normal(size=(500, 2)).astype(np.float32)
PLAY = counted(0, 500, observations=STATES, next_observations=STATES[::-1])
NOISE = {"log_std": np.log([0.2], dtype=np.float32)}
KINDS = {
    "logits": (DISCRETE, {}),
    "Q-values": (DISCRETE, {"epsilon": 0.05}),
    "Gaussian": (CONTINUOUS, NOISE),
    "squashed": (CONTINUOUS, NOISE | {"squash": True}),
}
FOR_ONE_KIND = {
    "part 2's td3": False,
    "part 2's dqn": True,
    "dqn": True,
    "dqfd": True,
    "td3": False,
    "ddpg": False,
}  # whether their actions are discrete


@pytest.fixture(autouse=True)
def one_thread():
    """As in training. On a busy machine, threads slow networks this small a hundredfold."""
    torch.set_num_threads(1)


def policy_of(kind, hidden=(16,), activation="tanh", normaliser=NORMALISER):
    torch.manual_seed(0)
    spaces, details = KINDS[kind]
    return freeze(
        Mlp([2, *hidden, spaces.action_size], activation, 2.0), spaces, normaliser, **details
    )


def prepared(name, start, play=None, **changes):
    settings = small(warm_up_updates=500, **changes)
    learner = LEARNERS[name].build(Setup(settings, start.spaces, NORMALISER, None), start)
    learner.prepare(play, ConstantReward(1))
    return learner


def assert_acts_alike(policy, start):
    ours, theirs = policy.act(STATES), start.act(STATES)
    if start.spaces.discrete:
        assert (ours == theirs).mean() > 0.95 and len(set(theirs)) > 1
    else:
        assert np.abs(ours - theirs).mean() < 0.1 * theirs.std()


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        (name, kind)
        for name in LEARNERS
        for kind, (spaces, _) in KINDS.items()
        if FOR_ONE_KIND.get(name, spaces.discrete) == spaces.discrete
    ],
)
def test_a_learner_acts_as_the_policy_that_it_is_given(name, kind):
    start = policy_of(kind)
    assert_acts_alike(prepared(name, start).policy(), start)


@pytest.mark.parametrize(
    ("name", "kind"),
    [("dqn", "logits"), ("dqn", "Q-values"), ("ppo", "Q-values"), ("td3", "squashed")],
)
def test_a_policy_of_another_shape_and_scale_is_distilled(name, kind):
    start = policy_of(
        kind, (8, 8), "tanh", ObservationNormaliser(NORMALISER.mean + 0.5, NORMALISER.std * 2)
    )
    play = PLAY if start.spaces.discrete else replace(PLAY, actions=start.act(STATES))
    assert_acts_alike(prepared(name, start, play, hidden=[32], activation="relu").policy(), start)


@pytest.mark.parametrize("hidden", [[16], [8]])
def test_logits_of_images_become_q_values(hidden, monkeypatch):
    monkeypatch.setattr(warm_start, "Distillation", lambda: Distillation(150, 32))
    sizes = {"env": {"channels": 1}, "activation": "relu", "rollout_steps": 16}
    first = trained("run", small(SPOT, "a2c", steps=1200, discount=0.1, **sizes))
    start, play = first.policy, first.feedback.recent.steps
    setup = replace(first.setup, settings=small(SPOT, "dqn", hidden=hidden, **sizes))
    dqn = LEARNERS["dqn"].build(setup, start)
    dqn.prepare(play, first.reward)
    chosen = start.act(play.observations)
    assert (dqn.policy().act(play.observations) == chosen).mean() > 0.95 and len(set(chosen)) > 1


def test_close_q_values_become_a_policy_that_mostly_takes_the_best():
    start = policy_of("Q-values")
    start.weights[-1] *= 0.001
    start.biases[-1] += 100
    policy = prepared("ppo", start, PLAY).policy()
    chances = np.exp(policy.log_probs(policy.outputs(STATES), start.act(STATES)))
    assert 0.7 < chances.mean() < 0.99


def test_with_no_earlier_play_dqn_values_the_policy_by_its_own_before_any_update():
    start = policy_of("logits")
    dqn = prepared("dqn", start, discount=0.9, learning_starts=0, updates_per_step=1e-6)
    dqn.learn(Rollout(1, PLAY, PLAY.actions, np.zeros(500), STATES), ConstantReward(1), 0.0)
    assert dqn.policy().outputs(STATES).mean() == approx(1 / (1 - 0.9), rel=0.02)
    assert_acts_alike(dqn.policy(), start)


def test_td3_explores_round_a_given_policy_and_not_at_random():
    policy = prepared("td3", policy_of("squashed"), initial_std=0.1).policy()
    assert np.exp(policy.log_std) == approx([0.1])


def test_ppo_is_anchored_to_the_policy_that_it_distilled():
    start = policy_of("squashed")
    assert_acts_alike(prepared("ppo", start).anchor.freeze(), start)


def test_a_network_that_workers_cannot_play_is_refused():
    network = torch.nn.Sequential(torch.nn.Linear(2, 4), torch.nn.GELU(), torch.nn.Linear(4, 3))
    with pytest.raises(TypeError, match=r"nn\.Tanh or nn\.ReLU"):
        freeze(network, DISCRETE, NORMALISER)

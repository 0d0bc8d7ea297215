"""The learners that take over from TRPO in the GAIRL paper's second part."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from pytest import approx
from toy_tasks import counted, small

from engine.config.components import LEARNERS
from engine.data.spaces import ObservationNormaliser, Spaces
from engine.interfaces.setup import Setup
from engine.nn.mlp import Mlp
from engine.nn.networks import freeze

NORMALISER = ObservationNormaliser(np.zeros(2, np.float32), np.ones(2, np.float32))
DISCRETE = Spaces(["x", "y"], 0.05, True, np.array([0]), np.array([1]))
CONTINUOUS = replace(DISCRETE, discrete=False, low=-np.ones(2, "f"), high=np.ones(2, "f"))
RNG = np.random.default_rng(0)
STATES = RNG.normal(size=(500, 2)).astype(np.float32)
PLAY = counted(0, 500, observations=STATES, next_observations=STATES[::-1])
STEERED = replace(PLAY, actions=RNG.uniform(-1, 1, (500, 2)).astype(np.float32))


class Paid:
    def __init__(self, score):
        self.score = lambda steps: score(steps).astype(np.float32)


@pytest.fixture(autouse=True)
def seeded():
    torch.set_num_threads(1)
    torch.manual_seed(0)


def learner(spaces, gain=0.1, std=None, **changes):
    noise = {"log_std": np.log(std, dtype=np.float32)} if std else {}
    start = freeze(Mlp([2, 16, 2], "tanh", gain), spaces, NORMALISER, **noise)
    settings = small(method="gairl-paper", hidden=[16], discount=0.5, **changes)
    name = "part 2's dqn" if spaces.discrete else "part 2's td3"
    return LEARNERS[name].build(Setup(settings, spaces, NORMALISER, None), start), start


def test_the_value_network_holds_a_states_worth_and_the_policys_only_the_gap_between_actions():
    dqn, _ = learner(DISCRETE, value_updates=600, offline_updates=600, rl_leash=0, reward_scale=1)
    play = replace(PLAY, actions=RNG.integers(2, size=500))
    dqn.prepare(play, Paid(lambda steps: 5 + 0.2 * steps.actions))
    outputs = dqn.policy().outputs(STATES)
    assert np.abs(outputs).mean() < 1
    assert np.diff(outputs).mean() == approx(0.2, abs=0.05)
    assert dqn.train(1, Paid(lambda steps: 5 + 0.2 * steps.actions))["q_value"] == approx(
        10.3, abs=0.2
    )


def test_td3_starts_with_the_first_parts_very_actions_and_its_noise_up_to_a_limit():
    td3, start = learner(
        CONTINUOUS, 2.0, [0.04, 0.9], copy_actor=True, initial_std=0.3, warm_up_updates=5
    )
    td3.prepare(STEERED, Paid(lambda steps: steps.actions[:, 0]))
    assert np.array_equal(td3.policy().act(STATES), start.act(STATES))
    assert np.exp(td3.policy().log_std) == approx([0.04, 0.3])
    assert td3.target_actions(torch.zeros(4000, 2)).std(dim=0)[0] == approx(0.04, rel=0.1)


@pytest.mark.parametrize(("leash", "mean"), [(0, 1), (1, 0.25)])
def test_td3s_actor_stops_at_a_bound_or_where_the_leash_costs_what_it_gains(leash, mean):
    """A unit of action pays 1, and a mean of m is m² / (2 x 0.25) nats from part 1."""
    quick = {"warm_up_updates": 300, "play_average": False, "learning_rate": 0.005}
    td3, _ = learner(
        CONTINUOUS, 0.001, [0.5, 0.5], copy_actor=True, rl_leash=leash, reward_scale=1, **quick
    )
    td3.prepare(STEERED, reward := Paid(lambda steps: steps.actions[:, 0]))
    td3.train(300, reward)
    assert td3.policy().act(STATES)[:, 0].mean() == approx(mean, abs=0.05)

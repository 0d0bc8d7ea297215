"""DQN, TD3, TRPO and PPO on tasks small enough to know the answer."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from pytest import approx
from toy_tasks import COUNTING, MATCHING, counted, small, train, trained, weights

from engine.data.rollout import Rollout
from engine.data.spaces import ObservationNormaliser, Spaces
from engine.interfaces.setup import Setup
from engine.learners.dqn import DQN
from engine.learners.off_policy import Batch
from engine.learners.trpo import DAMPING, fisher_product, natural_step
from engine.nn.networks import StochasticPolicy, polyak_update
from engine.rewards.fixed import ConstantReward
from engine.runs.folder import Run

NORMALISER = ObservationNormaliser(np.zeros(1, np.float32), np.ones(1, np.float32))
DISCRETE = Spaces(["count"], 0.05, True, np.array([0]), np.array([1]))
CONTINUOUS = replace(DISCRETE, discrete=False, low=-np.ones(1), high=np.ones(1))
QUICK = {"learning_starts": 64, "rollout_steps": 16, "learning_rate": 0.01}


@pytest.mark.parametrize(
    ("method", "continuous"),
    [("dqn", False), ("td3", True), ("trpo", False), ("trpo", True), ("ppo", False), ("ppo", True)],
)
def test_each_learner_finds_the_best_action(method, continuous):
    pace = {"max_kl": 0.05, "updates_per_step": 0.25, "initial_std": 0.4}
    settings = small(MATCHING, method, env={"continuous": continuous}, steps=2400, **QUICK, **pace)
    policy = trained("run", settings).policy
    assert policy.act(np.array([[3], [5]], np.float32)).ravel() == approx([3, 5], abs=0.3)


@pytest.mark.parametrize("method", ["dqn", "td3"])
@pytest.mark.parametrize(("ends_at", "value"), [(None, 1 / (1 - 0.5)), (0, 1)])
def test_a_time_out_has_a_future_and_a_termination_has_none(method, ends_at, value):
    env = {"by": 0, "ends_at": ends_at, "continuous": method == "td3", "max_episode_steps": 1}
    pace = {
        "updates_per_step": 0.25,
        "target_interval": 10,
        "target_rate": 0.3,
        "activation": "tanh",
    }
    training = trained("run", small(COUNTING, method, env=env, discount=0.5, **QUICK, **pace))
    assert training.metrics["q_value"] == approx(value, abs=0.2)


@pytest.mark.parametrize(
    ("task", "method"), [("cartpole", "dqn"), ("Pendulum-v1", "td3"), ("Pendulum-v1", "trpo")]
)
@pytest.mark.parametrize("stop_after", [1, 7])
def test_a_resumed_learner_ends_with_the_same_weights(task, method, stop_after):
    pace = {"updates_per_step": 0.07, "replay_size": 150, "target_interval": 5}
    settings = small(task, method, steps=800, **QUICK, **pace)
    whole, run = trained("whole", settings), Run.create(Path("resumed"), settings)
    assert not train(run, stop_after=stop_after).finished
    resumed = train(run)
    assert np.array_equal(weights(resumed), weights(whole))
    assert resumed.progress().updates == whole.progress().updates > 0


def dqn(**changes):
    torch.manual_seed(0)
    return DQN(Setup(small(method="dqn", **changes), DISCRETE, NORMALISER, None), None)


def rollout(steps):
    return Rollout(1, steps, steps.actions, np.zeros(len(steps)), np.zeros((len(steps), 0)))


def test_fractions_of_an_update_add_up_once_learning_has_started():
    learner, counts = dqn(updates_per_step=0.25, learning_starts=5), []
    for _ in range(6):
        learner.learn(rollout(counted(0, 3)), ConstantReward(0), 0.0)
        counts.append(learner.updates)
    assert counts == [0, 0, 1, 2, 3, 3]


def test_old_steps_are_paid_by_the_reward_as_it_is_now():
    learner = dqn(updates_per_step=1, learning_starts=0, learning_rate=0.05)
    ending = counted(0, 1, terminations=[True])
    learner.learn(rollout(ending[np.zeros(100, int)]), ConstantReward(1), 0.0)
    assert learner.policy().outputs(ending.observations)[0, 0] == approx(1, abs=0.1)
    others = replace(ending, actions=np.array([1]))[np.zeros(100, int)]
    learner.learn(rollout(others), ConstantReward(-1), 0.0)
    assert learner.policy().outputs(ending.observations)[0, 0] == approx(-1, abs=0.1)


@pytest.mark.parametrize(("changes", "value"), [({}, -10), ({"error_limit": 1}, -1 / 9)])
def test_a_rare_large_loss_counts_in_full_unless_errors_are_limited(changes, value):
    learner = dqn(**changes)
    rewards = torch.tensor([0.0] * 9 + [-100])
    zeros = torch.zeros(10, 1)
    batch = Batch(zeros, torch.zeros(10, dtype=torch.long), rewards, zeros, zeros[:, 0])
    learner.optimiser.lr = 0.02
    for _ in range(1000):
        learner.update(batch)
    assert learner.policy().outputs(zeros.numpy())[0, 0] == approx(value, rel=0.1)


def test_epsilon_falls_over_its_share_of_the_run():
    learner = dqn(learning_starts=0, epsilon_share=0.5, final_epsilon=0.1)
    epsilons = []
    for progress in (0, 0.25, 0.5, 0.9):
        learner.learn(rollout(counted(0, 1)), ConstantReward(0), progress)
        epsilons.append(learner.policy().epsilon)
    assert epsilons == approx([1, 0.55, 0.1, 0.1])


def test_a_target_network_moves_its_share_of_the_way():
    target, network = (torch.nn.Linear(1, 1, bias=False) for _ in range(2))
    torch.nn.init.constant_(target.weight, 2)
    torch.nn.init.constant_(network.weight, 10)
    polyak_update(target, network, rate=0.25)
    assert (target.weight.item(), network.weight.item()) == (4, 10)


def test_the_fisher_product_of_a_linear_gaussian_policy():
    # For log σ, w and b in N(wx + b, σ²): 2, then [[x², x], [x, 1]] / σ² averaged over x.
    actor = StochasticPolicy(CONTINUOUS, NORMALISER, small(hidden=[], initial_std=0.5))
    product = fisher_product(actor, torch.tensor([[1.0], [3.0]]))
    matrix = torch.stack([product(row) for row in torch.eye(3)]) - DAMPING * torch.eye(3)
    assert matrix.numpy() == approx(np.array([[2, 0, 0], [0, 20, 8], [0, 8, 4]]), abs=1e-4)


def test_the_natural_step_reaches_the_edge_of_the_trust_region():
    # F⁻¹g is (1, 2), whose divergence is (4·1 + 1·4) / 2 = 4; half of it has 1.
    step = natural_step(torch.tensor([4.0, 2.0]), lambda v: torch.tensor([4.0, 1.0]) * v, max_kl=1)
    assert step.tolist() == approx([0.5, 1], abs=1e-5)
    assert natural_step(torch.zeros(2), lambda v: v, max_kl=1).tolist() == [0, 0]


def test_trpo_never_leaves_its_trust_region():
    training = trained("run", small(method="trpo", max_kl=0.2, rollout_steps=16))
    divergences = [row["metrics"]["kl"] for row in training.run.read_metrics()]
    assert 0.05 < max(divergences) <= 0.2

"""The default method's learner for continuous actions, and how a run comes to have it."""

from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from reaching import REACHING, demonstrate
from torch.nn.functional import normalize
from toy_tasks import counted, small, train, trained, weights

import gairl
from engine.data.rollout import Rollout
from engine.data.serialisation import load_state
from engine.data.transitions import Transitions
from engine.demos.formats.native import write_native
from engine.launch.options import Options
from engine.launch.plan import plan_run
from engine.learners.n_step_replay import NStepReplayBuffer
from engine.nn.critic import NormalisedCritic
from engine.policy.frozen import Policy
from engine.runs.folder import Run


def planned(task, **values):
    return plan_run(Options(task, values=values)).settings


def test_continuous_actions_get_ddpg_and_ppo_can_be_chosen():
    default, chosen = planned("double-pendulum"), planned("double-pendulum", learner="ppo")
    assert (default.learner, default.steps, default.discount) == ("ddpg", 100_000, 0.98)
    assert (chosen.learner, chosen.steps, chosen.discount) == ("ppo", 300_000, 0.99)
    assert planned("cartpole").learner is None
    assert planned("double-pendulum", learner=None) == default


def test_actions_without_bounds_get_ppo():
    unbounded = {"teacher": "simulated", "env": {"bound": 3.4e38}}
    assert planned(REACHING, clip_range=0.1, **unbounded).learner == "ppo"
    with pytest.raises(gairl.InputError, match="needs bounds"):
        planned(REACHING, learner="ddpg", **unbounded)


def test_short_episodes_get_a_short_horizon_and_wide_observations_a_short_replay():
    found = planned(REACHING, teacher="simulated", env={"size": 1000})
    assert (found.discount, found.replay_size) == (0.95, 25_000)


@pytest.mark.parametrize(
    ("task", "values", "message"),
    [
        ("double-pendulum", {"clip_range": 0.1}, "--set learner=ppo"),
        ("double-pendulum", {"learner": "ppo", "n_step": 2}, "--set learner=ddpg"),
        ("cartpole", {"learner": "ddpg"}, "continuous actions"),
        ("double-pendulum", {"learner": "ddpg", "method": "gail"}, "the method gairl"),
        (REACHING, {"teacher": "simulated", "env": {"size": 5000}}, "at most 4,096"),
    ],
)
def test_what_cannot_work_is_refused_with_the_way_forward(task, values, message):
    with pytest.raises(gairl.InputError, match=message):
        planned(task, **values)


@pytest.mark.parametrize("hidden", [[7, 5], []])
def test_the_critics_derivatives_are_autograds(hidden):
    torch.manual_seed(0)
    critic, inputs = NormalisedCritic([3, *hidden], "relu"), torch.randn(6, 3, requires_grad=True)
    critic.flat.detach().uniform_(-0.3, 0.7)
    *layers, (weight, bias) = critic.split(critic.flat)
    features = inputs
    for layer in layers:
        features = (features @ layer[0] + layer[1]).relu()
    plain = (features.shape[1] / 2) ** 0.5 * normalize(features, dim=1) @ weight + bias
    found, expected = (
        (values, *torch.autograd.grad(values.sin().sum(), [critic.flat, inputs]))
        for values in (critic(inputs), plain)
    )
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(1, 3), st.integers(1, 4), st.integers(12, 30), st.integers(1, 4), st.integers(0))
def test_n_step_returns_follow_one_episode_through_rollouts_and_overwriting(
    envs, length, capacity, n, seed
):
    rng, replay, total = np.random.default_rng(seed), NStepReplayBuffer(capacity, None), 10 * length
    ends = rng.choice(3, (envs, total), p=[0.7, 0.15, 0.15])  # none, termination, time-out
    plays = [
        counted(100 * e, 100 * e + total, terminations=ends[e] == 1, truncations=ends[e] == 2)
        for e in range(envs)
    ]
    for first in range(0, total, length):
        steps = Transitions.join([play[first : first + length] for play in plays])
        blank = np.zeros(len(steps))
        replay.add_play(Rollout(envs, steps, blank, blank, blank[:, None]))
    places = np.arange(len(replay))
    ahead = replay.ahead(places, n, 0.5, score=lambda steps: steps.observations[:, 0])
    for number, *found in zip(replay[places].observations[:, 0].astype(int), *ahead, strict=True):
        env, first = divmod(number, 100)
        count = 1
        while count < n and first + count < total and not ends[env, first + count - 1]:
            count += 1
        paid = sum(0.5**k * (number + k) for k in range(count))
        discount = 0.5**count * (ends[env, first + count - 1] != 1)
        assert (found[0], found[1], found[2][0]) == approx((paid, discount, number + count))


@pytest.mark.parametrize("stop_after", [1, 6])
def test_a_taught_run_resumes_to_the_same_weights(stop_after):
    pace = {"updates_per_step": 0.05, "learning_starts": 300, "warm_up_updates": 5, "n_step": 3}
    taught = {"teacher": "simulated", "labels": 12, "demos": "given", "replay_size": 500}
    chosen = small(REACHING, learner="ddpg", rollout_steps=32, opening_steps=200, **pace, **taught)
    demos = demonstrate()
    whole, run = trained("whole", chosen, demos), Run.create(Path("resumed"), chosen)
    train(run, demos, stop_after)
    assert whole.policy.squash and whole.policy.normaliser.relations
    assert np.array_equal(weights(train(run, demos)), weights(whole))


def test_keys_take_a_timid_demonstrator_to_its_goal(workplace):
    demos = demonstrate(gain=0.5, noise=0.1)
    write_native(workplace / "demos.npz", demos, {"task": REACHING})
    budget = {"labels": 100, "steps": 12_000, "workers": 0}
    run = gairl.train(REACHING, demos="demos.npz", teacher="simulated", **budget)
    assert demos.terminations.sum() <= 2
    assert gairl.evaluate(run, episodes=50).success_rate > 0.7


def test_with_no_labels_it_keeps_to_the_clone(workplace):
    demos = demonstrate(gain=0.5, noise=0.1)
    write_native(workplace / "demos.npz", demos, {"task": REACHING})
    run = Run(gairl.train(REACHING, demos="demos.npz", labels=0, steps=4000, workers=0))
    first = Policy.from_state(load_state(run.folder / "first-policy.safetensors"))
    before, after = (each.act(demos.observations) for each in (first, run.load_policy()))
    assert np.std(after - before) < 0.15 * np.std(before)

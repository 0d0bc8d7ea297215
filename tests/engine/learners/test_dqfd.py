"""DQfD: its replay, its losses, and what it gains from demonstrations."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import brief
from pytest import approx
from toy_tasks import MATCHING, counted, small, train, trained, weights

from engine.config.tasks import TASKS
from engine.data.rollout import Rollout
from engine.data.transitions import Transitions
from engine.demos.formats.native import write_native
from engine.demos.reading import read_demos
from engine.launch.options import bundled_demos
from engine.learners.n_step_replay import NStepReplayBuffer
from engine.learners.prioritised_replay import PrioritisedReplayBuffer
from engine.nn import losses
from engine.runs.folder import Run


def paid(start, stop, **columns):
    return counted(start, stop, rewards=np.ones(stop - start), **columns)


def played(*envs):
    steps = Transitions.join(envs)
    return Rollout(len(envs), steps, steps.actions, np.zeros(len(steps)), np.zeros((len(steps), 0)))


def held(replay):
    return replay[np.arange(len(replay))].observations[:, 0].tolist()


def cartpole_demos():
    return read_demos(bundled_demos(TASKS["cartpole"])).steps


def test_play_never_evicts_a_demonstration():
    replay = PrioritisedReplayBuffer(3, paid(100, 102))
    for start in (0, 2, 4):
        replay.add_play(played(paid(start, start + 2)))
    assert held(replay) == [100, 101, 3, 4, 5]


def test_a_return_follows_its_lane_into_the_next_rollout_and_stops_at_an_end():
    replay = PrioritisedReplayBuffer(100, None)
    replay.add_play(played(paid(0, 2), paid(10, 12, terminations=[False, True])))
    replay.add_play(played(paid(2, 4, truncations=[True, False]), paid(20, 22)))
    ahead = replay.ahead(np.array([0, 2, 6]), steps=10, discount=0.5)
    assert ahead.rewards.tolist() == [1.75, 1.5, 1.5]
    assert ahead.discounts.tolist() == [0.125, 0, 0.25]  # a time-out, a termination, the newest
    assert ahead.reached[:, 0].tolist() == [3, 12, 22]
    assert replay.ahead(np.array([0]), steps=2, discount=0.5).reached[0, 0] == 2


def test_a_demonstrated_step_with_no_known_next_observation_is_neither_held_nor_crossed():
    replay = PrioritisedReplayBuffer(1, paid(0, 5, followed=[True, True, False, True, True]))
    assert held(replay) == [0, 1, 3, 4]
    assert replay.ahead(np.array([0]), steps=10, discount=1).reached[0, 0] == 2


def test_a_demonstrations_last_reward_counts_though_its_last_observation_is_unknown():
    ends = np.array([False, False, True])
    ahead = PrioritisedReplayBuffer(1, paid(0, 3, terminations=ends, followed=~ends)).ahead(
        np.array([0]), steps=10, discount=0.5
    )
    assert (ahead.rewards[0], ahead.discounts[0]) == (1.75, 0)


def test_a_return_does_not_cross_the_gaps_in_thinned_demonstrations():
    replay = PrioritisedReplayBuffer(1, paid(0, 9)[np.array([0, 1, 5, 8])])
    assert replay.ahead(np.arange(4), steps=10, discount=1).reached[:, 0].tolist() == [2, 2, 6, 9]


def test_demonstrations_are_drawn_more_often_than_play_with_the_same_error():
    torch.manual_seed(0)
    replay = PrioritisedReplayBuffer(3, paid(0, 1))
    replay.add_play(played(paid(0, 3)))
    replay.reprioritise(np.arange(4), np.zeros(4))
    share = 1 / (1 + 3 * 0.001**0.4)
    places, odds = replay.draw(20_000)
    assert (places == 0).mean() == approx(share, abs=0.01)
    assert replay.up_sampling == approx(4 * share) == odds[places == 0][0]


def test_the_margin_loss_is_zero_only_once_the_action_shown_leads_by_the_margin():
    values = torch.tensor([[2.0, 1.0], [1.25, 1.0], [0.0, 1.0]])
    assert losses.large_margin(values, torch.zeros(3, dtype=int), 0.5).tolist() == [0, 0.25, 1.5]


def test_the_soft_margin_loss_is_cross_entropy_against_rivals_raised_by_the_margin():
    values, shown = torch.tensor([[2.0, 1.0], [0.0, 1.0]]), torch.zeros(2, dtype=int)
    expected = torch.nn.functional.cross_entropy(values + torch.tensor([0, 0.5]), shown)
    torch.testing.assert_close(losses.large_margin(values, shown, 0.5, soft=True).mean(), expected)


@pytest.mark.parametrize(("rate", "gradient"), [(1, [1, 0]), (0.5, [0.75, 0.25]), (0, [0.5, 0.5])])
def test_a_low_advantage_rate_moves_the_values_of_all_actions_together(rate, gradient):
    values = torch.tensor([[2.0, 1.0]], requires_grad=True)
    taken = losses.taken_values(values, torch.zeros(1, dtype=int), rate)
    taken.sum().backward()
    assert taken.tolist() == [2] and values.grad.tolist() == [gradient]


@pytest.mark.parametrize("margin_weight", [1, 0])
def test_the_margin_loss_keeps_to_the_demonstrations_where_values_alone_would_not(
    margin_weight,
):
    seen, ends = np.full((2, 1), 3, np.float32), np.ones(2, bool)
    demos = Transitions(seen, np.array([4, 4]), seen, ends, ~ends, np.array([-1.0, -1]))
    pace = {"pretrain_updates": 100, "learning_rate": 0.01, "margin_weight": margin_weight}
    settings = small(MATCHING, "dqfd", steps=8, rollout_steps=1, **pace)
    chosen = trained("run", settings, demos).policy.act(seen)[0]
    assert (chosen == 4) == bool(margin_weight)


def test_play_overturns_a_poor_demonstration():
    seen, ends = np.full((1, 1), 3, np.float32), np.ones(1, bool)
    demos = Transitions(seen, np.array([5]), seen, ends, ~ends, np.array([-4.0]))
    pace = {
        "pretrain_updates": 50,
        "learning_rate": 0.01,
        "initial_epsilon": 1,
        "rollout_steps": 16,
    }
    training = trained("run", small(MATCHING, "dqfd", **pace), demos)
    assert training.policy.act(np.array([[3], [5]], np.float32)).tolist() == [3, 5]
    assert training.metrics["up_sampling"] > 1


def test_a_resumed_run_ends_with_the_same_weights():
    pace = {"pretrain_updates": 10, "updates_per_step": 0.07, "replay_size": 150}
    settings, demos = small(method="dqfd", steps=800, rollout_steps=16, **pace), cartpole_demos()
    whole, run = trained("whole", settings, demos), Run.create(Path("resumed"), settings)
    assert not train(run, demos, stop_after=5).finished
    assert np.array_equal(weights(train(run, demos)), weights(whole))


def test_it_says_that_it_uses_the_true_reward(gairl):
    options = brief(steps=40, pretrain_updates=2)
    assert "environment's own reward" in gairl("train", "cartpole", "--method=dqfd", *options).err


def test_what_it_cannot_learn_from_gets_a_message(gairl):
    write_native(Path("unpaid.npz"), replace(cartpole_demos(), rewards=None), {})
    for arguments, cause in [
        (["cartpole", "--demos=unpaid.npz"], "unpaid.npz has none"),
        (["cartpole", "--demos=none"], "demonstrations"),
        (["double-pendulum"], "needs discrete actions"),
    ]:
        assert cause in gairl("train", *arguments, "--method=dqfd").mistake


def test_n_step_returns_do_not_run_on_into_play_that_began_anew():
    replay = NStepReplayBuffer(10, None)
    replay.add_play(played(paid(0, 2)))
    replay.add_play(played(paid(50, 52)))
    assert replay.ahead(np.array([1]), 3, 0.5).reached.tolist() == [[2]]

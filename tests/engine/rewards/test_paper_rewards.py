"""The GAIRL paper's equations on hand-worked numbers, and its two buffers."""

from dataclasses import replace
from math import atanh, log
from pathlib import Path

import numpy as np
import pytest
import torch
from pytest import approx
from torch import tensor
from toy_tasks import counted, small

from engine.config.methods import METHODS
from engine.data.rollout import Rollout
from engine.data.spaces import ObservationNormaliser, Spaces
from engine.feedback.clips import Clip
from engine.feedback.credit import even_credit, live_credit
from engine.feedback.journal import Journal
from engine.feedback.label_feed import LabelFeed
from engine.feedback.labels import Label
from engine.interfaces.setup import Setup
from engine.learners.actor_critic import Batch
from engine.learners.trpo import TRPO
from engine.learners.value_start import linear_values
from engine.nn import losses
from engine.nn.optimiser import RMSprop
from engine.rewards.discriminators.plain import PlainDiscriminator, accuracies, imitation_reward
from engine.rewards.fixed import ConstantReward
from engine.rewards.mixture import Mixture
from engine.rewards.regression import RegressionRewardModel, feedback, human_reward
from engine.service.explain import explain

SPACES = Spaces(["count"], 0.05, True, np.array([0]), np.array([1]))
NORMALISER = ObservationNormaliser(np.full(1, 15, np.float32), np.full(1, 10, np.float32))
DEMOS, OTHERS = counted(0, 10), counted(20, 30)


def setup(**changes):
    torch.manual_seed(0)
    return Setup(
        small(method="gairl-paper", learning_rate=0.003, **changes), SPACES, NORMALISER, DEMOS
    )


def rollout(steps):
    return Rollout(1, steps, steps.actions, np.zeros(len(steps)), np.zeros((len(steps), 0)))


def label(key, *segments, time=0.0, credit=None):
    clips = tuple(
        Clip(steps, np.zeros((len(steps), 0)), np.array(credit or even_credit(len(steps))))
        for steps in segments
    )
    return Label(0, key, clips, "test", "clips", time, 0, None)


def test_the_imitation_reward_is_log_d_or_minus_log_one_minus_d():
    logits = tensor([0.0, log(3)])  # D is 1/2 and 3/4
    assert imitation_reward(logits, "penalty").tolist() == approx([log(1 / 2), log(3 / 4)])
    assert imitation_reward(logits, "bonus").tolist() == approx([log(2), log(4)])


def test_accuracies_count_each_side_of_a_half():
    found = accuracies(tensor([2.0, 1, 0.1, -1]), tensor([-3.0, 0]))
    assert found == {"expert_accuracy": 3 / 4, "agent_accuracy": 1 / 2}


def test_the_human_reward_is_n_tanh_and_its_loss_the_squared_error():
    predicted = human_reward(tensor([[atanh(0.2)], [0.0], [-50.0]]), outcome_reward=10)
    assert predicted.tolist() == approx([2, 0, -10])
    assert losses.human_reward_loss(predicted, tensor([1.0, -1, -7])).item() == approx(11 / 3)


def test_rmsprop_divides_by_the_root_of_a_running_mean_square():
    weight = torch.nn.Parameter(torch.zeros(1))
    optimiser = RMSprop([weight], lr=0.1)
    optimiser.minimise(3 * weight.sum())  # The mean square is 0.9.
    optimiser.minimise(-1 * weight.sum())  # 0.81 + 0.1
    assert weight.item() == approx(-0.3 / 0.9**0.5 + 0.1 / 0.91**0.5)


def test_trpos_loss_is_the_surrogate_less_the_weighted_entropy():
    learner = TRPO(setup(), None)
    even = learner.actor.distribution(torch.zeros(2, 2))
    before = tensor([log(1 / 4), log(1 / 2)])  # so the ratios are 2 and 1
    batch = Batch(None, tensor([0, 1]), before, tensor([1.0, -4]), None)
    assert learner._loss(even, batch).item() == approx(1 - 0.001 * log(2))


@pytest.mark.parametrize(
    ("method", "phase", "reward"),
    [("gairl-paper", 0, -1.997), ("gairl-paper", 1, -0.5), ("td3d", 1, -2), ("td3h", 1, 3)],
)
def test_each_phase_pays_its_own_sum_of_log_d_and_h(method, phase, reward):
    sources = {"discriminator": ConstantReward(-2), "human": ConstantReward(3)}
    mixture = Mixture(METHODS[method].phases[phase].terms, sources, small(alpha=0.5))
    assert mixture.score(DEMOS) == approx(reward)


def test_the_distillation_loss_compares_squashed_outputs_with_clipped_means():
    loss = losses.distillation_loss(tensor([atanh(0.5), 0.0]), tensor([3.0, -0.1]))
    assert loss.item() == approx((0.25 + 0.01) / 2)


def test_linear_values_solve_the_bellman_equation():
    # A pays 1 and leads to B, which pays 4 and ends.
    features, following = np.array([[1.0], [0.0]]), np.zeros((2, 1))
    weight, bias = linear_values(features, following, np.array([1, 4]), np.array([0.5, 0]))
    assert (weight + bias, bias) == approx((3, 4), abs=0.01)


def test_tamers_window_is_even_from_two_to_eight_tenths_of_a_second():
    ages = np.array([1.2, 0.9, 0.6, 0.3, 0.1])
    assert live_credit(ages, judged_seconds=0) == approx([0, 2 / 6, 3 / 6, 1 / 6, 0])


@pytest.mark.parametrize(
    ("key", "ends", "expected"),
    [
        ("good", False, ([0, 1], 1, [0.25, 1])),
        ("bad", True, ([0, 1], -1, [0.25, 1])),
        ("goal", False, ([0, 1], 7, [0.25, 1])),
        ("failed", True, ([1], -7, [1.25])),
    ],
)
def test_a_key_becomes_equation_sixs_reward(key, ends, expected):
    given = label(key, counted(0, 2, terminations=[False, ends]), credit=[0.2, 0.8])
    ((steps, reward, weights),) = feedback(given, outcome_reward=7)
    assert (steps.observations[:, 0].tolist(), reward, weights.tolist()) == expected


@pytest.mark.parametrize(("key", "rewards"), [("right", [-1, 1]), ("equal", [])])
def test_a_choice_is_a_rating_of_each_clip(key, rewards):
    assert [reward for _, reward, _ in feedback(label(key, DEMOS, OTHERS), 7)] == rewards


def test_the_discriminator_learns_to_pay_the_experts_pairs_more():
    discriminator = PlainDiscriminator(setup(discriminator_updates=1))
    for _ in range(40):
        found = discriminator.update(rollout(OTHERS))
    assert found == {"expert_accuracy": 1, "agent_accuracy": 1}
    assert 0 < discriminator.score(OTHERS).max() < log(2) < discriminator.score(DEMOS).min()


def ending(steps):
    return replace(steps, terminations=np.arange(len(steps)) == len(steps) - 1)


@pytest.mark.parametrize("sign", ["bonus", "penalty"])
@pytest.mark.parametrize("shown_to_end", [True, False])
def test_the_demonstrations_decide_whether_ending_pays_and_the_sign_does_not(sign, shown_to_end):
    demos, play = (ending(DEMOS), DEMOS) if shown_to_end else (DEMOS, ending(DEMOS))
    given = replace(setup(gail_reward=sign, discriminator_updates=2), demos=demos)
    discriminator = PlainDiscriminator(given)
    for _ in range(20):
        discriminator.update(rollout(play))
    going_on = discriminator.score(DEMOS).mean() / (1 - given.settings.discount)
    assert (discriminator.score(ending(DEMOS))[-1] > going_on) == shown_to_end


def test_thinning_the_demonstrations_does_not_make_their_endings_seem_commoner():
    whole = ending(counted(0, 90))
    for demos in (whole, whole.thinned(9, np.random.default_rng(0))):
        expert = PlainDiscriminator(
            replace(setup(), demos=demos, kept_share=len(demos) / len(whole))
        ).expert
        assert (expert.draw(20_000)[:, -1] > 0).double().mean() == approx(0.1, abs=0.01)


@pytest.fixture
def journal():
    return Journal(Path("labels.jsonl"))


@pytest.fixture
def human(journal):
    """Taught that the agent's steps are bad."""
    network = RegressionRewardModel(setup(human_updates=150), LabelFeed(journal, small()), None)
    assert network.update(None) == {}
    journal.add(label("bad", OTHERS))
    network.update(None)
    return network


def test_h_learns_the_keys_and_takes_the_demonstrations_for_good(human):
    assert human.score(OTHERS).mean() == approx(-1, abs=0.4)
    assert human.score(DEMOS).mean() == approx(1, abs=0.4)


def test_a_failure_is_charged_for_ever_even_where_a_demonstration_ended(human, journal):
    journal.add(label("failed", ending(DEMOS), time=1.0))
    human.update(None)
    *before, last = human.score(ending(DEMOS))
    assert np.mean(before) == approx(1, abs=0.4)
    assert last == approx(-10 / (1 - human.settings.discount), rel=0.1)
    assert human.snapshot().endings(ending(DEMOS)) == approx([-1], abs=0.1)


def taught(journal, *labels, **changes):
    for time, (key, steps) in enumerate(labels):
        journal.add(label(key, steps, time=float(time)))
    given = setup(human_updates=100, **changes)
    return RegressionRewardModel(given, LabelFeed(journal, small()), None).snapshot()


@pytest.mark.parametrize("seen", [True, False])
def test_h_tells_coming_to_rest_from_arriving_at_speed_only_by_the_endings_motion(journal, seen):
    arrival = ending(counted(20, 21))
    rest = replace(arrival, observations=arrival.next_observations)
    h = taught(journal, ("goal", rest), ("failed", arrival), ending_motion=seen)
    assert (h.endings(rest) - h.endings(arrival) > 1) == seen


@pytest.mark.parametrize(("jitter", "parted"), [(0, True), (0.7, False)])
def test_jitter_keeps_h_from_learning_the_keys_of_close_clips_by_heart(journal, jitter, parted):
    liked, disliked = counted(20, 23), counted(23, 26)
    h = taught(journal, *[("good", liked), ("bad", disliked)] * 2, human_jitter=jitter)
    assert (h.rewards(liked).mean() - h.rewards(disliked).mean() > 1) == parted


def test_endings_get_their_share_of_the_questions_while_any_are_left(human):
    segments = [ending(OTHERS)] * 6 + [OTHERS] * 94
    order = list(human.snapshot().rank_clips(segments, np.random.default_rng(0)))
    assert sorted(order) == list(range(100))
    assert [sum(index < 6 for index in order[:asked]) for asked in (5, 10, 15)] == [2, 4, 6]


def test_h_learns_only_when_feedback_comes_and_a_changed_key_is_feedback(human, journal):
    shown, before = human.snapshot(), human.score(OTHERS)
    human.update(None)
    assert np.array_equal(human.score(OTHERS), before)
    journal.change(1, "good")
    human.update(None)
    assert human.score(OTHERS).mean() == approx(1, abs=0.4)
    assert np.array_equal(shown.rewards(OTHERS), before)


def test_h_is_the_same_whether_or_not_the_console_asks_after_each_key():
    def scores(name, asked):
        journal = Journal(Path(name))
        network = RegressionRewardModel(setup(human_updates=3), LabelFeed(journal, small()), None)
        for time, key in enumerate(("bad", "good", "failed")):
            journal.add(label(key, OTHERS, time=float(time)))
            if asked:
                assert network.snapshot().rewards(OTHERS).any()
        network.update(None)
        return network.score(OTHERS)

    assert np.array_equal(scores("watched", asked=True), scores("alone", asked=False))


def test_the_second_buffer_has_the_demonstrations_but_not_the_first_parts_keys(human, journal):
    human.on_phase_start()
    journal.add(label("good", OTHERS, time=1.0))
    human.update(None)
    assert human.score(OTHERS).mean() == approx(1, abs=0.4)  # not the two keys' mean
    assert human.score(DEMOS).mean() == approx(1, abs=0.4)


def test_the_console_can_say_what_h_wants(human):
    play = rollout(replace(counted(0, 40), rewards=np.zeros(40)))
    (reason,) = explain(human.snapshot(), [], play, ["count"], []).reasons
    assert (reason.likes, reason.phrase) == (False, "count")


def test_long_demonstrations_are_thinned_and_keep_their_ends():
    demos = counted(0, 13, terminations=np.arange(13) == 9, truncations=np.arange(13) == 12)
    kept = demos.thinned(4, np.random.default_rng(0))
    assert [len(kept[rows]) for rows in kept.episodes()] == [4, 3]
    assert kept.observations[3:, 0].tolist() == [9, 10, 11, 12]

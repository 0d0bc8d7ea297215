import numpy as np
import pytest
import torch

from engine.config.settings import Settings
from engine.data.rollout import Rollout
from engine.data.spaces import ObservationNormaliser, Spaces
from engine.data.transitions import Transitions
from engine.feedback.baseline_clips import BaselineClips
from engine.feedback.clips import Clip
from engine.feedback.credit import even_credit
from engine.feedback.journal import Journal
from engine.feedback.label_feed import LabelFeed, shuffled
from engine.feedback.labels import Label
from engine.interfaces.setup import Setup
from engine.rewards.bayesian.model import ENDING_EVERY, BayesianRewardModel
from engine.rewards.bayesian.probit import (
    VARIANCES,
    Regression,
    answer_chance,
    information,
    prior_sizes,
)
from engine.rewards.bayesian.queries import best_clips, best_pairs
from engine.rewards.discriminators.absorbing import Discriminator

SPACES = Spaces(["a", "b", "c"], 0.05, True, np.array([0]), np.array([1]))
UNIT = ObservationNormaliser(np.zeros(3, np.float32), np.ones(3, np.float32))


def segment(rng, centre=0.0, terminated=False, steps=10):
    path = centre + rng.normal(size=3) + 0.1 * rng.normal(size=(steps + 1, 3)).cumsum(axis=0)
    path, ends = path.astype(np.float32), np.zeros(steps, bool)
    last = np.arange(steps) == steps - 1
    return Transitions(path[:-1], rng.integers(2, size=steps), path[1:], last & terminated, ends)


def rollout_of(segments):
    steps = Transitions.join(segments)
    return Rollout(1, steps, steps.actions, np.zeros(len(steps)), np.empty((len(steps), 0)))


def setup(demos=None):
    return Setup(Settings(task="toy", labels=0, steps=1), SPACES, UNIT, demos)


class Lessons:
    def __init__(self, folder):
        self.rng = np.random.default_rng(0)
        self.journal, self.usual = Journal(folder / "labels.jsonl"), BaselineClips(folder / "usual")
        self.human = BayesianRewardModel(
            setup(), LabelFeed(self.journal, setup().settings), self.usual
        )

    def play(self, count, centre=0.0):
        return [segment(self.rng, centre) for _ in range(count)]

    def press(self, keyed, usual=None):
        def clip(steps):
            return Clip(steps, np.empty((len(steps), 0)), even_credit(len(steps)))

        return self.journal.add(
            *(
                Label(0, key, tuple(map(clip, shown)), "test", "clips", 0, 0, usual)
                for key, *shown in keyed
            )
        )

    def rate(self, score, count, centre=0.0, keep_usual=True):
        play = self.play(count, centre)
        scores = np.array([score(each.next_observations).mean() for each in play])
        good = (scores > np.median(scores)) ^ (self.rng.random(count) < 0.1)
        keyed = zip(np.where(good, "good", "bad").tolist(), play, strict=True)
        return self.press(keyed, self.usual.keep(play) if keep_usual else None)

    def correlation(self, score):
        steps = Transitions.join(self.play(200))
        learned = self.human.newest_fit().step_rewards(steps)
        return np.corrcoef(learned, score(steps.next_observations))[0, 1]


@pytest.fixture
def lessons(tmp_path):
    return Lessons(tmp_path)


def first(observations):
    return observations[:, 0]


@pytest.mark.parametrize(
    "score",
    [first, lambda o: -np.abs(o[:, 1] - 0.5), lambda o: o[:, 0] * o[:, 2]],
    ids=["a level", "nearness to a point", "an interaction"],
)
def test_ratings_with_slips_recover(lessons, score):
    lessons.rate(score, 150)
    assert lessons.correlation(score) > 0.85
    assert lessons.human.newest_fit().confidence > 0.5


def test_early_praise_does_not_contradict_late_blame(lessons):
    for centre in (-4.0, 0.0, 4.0):
        lessons.rate(first, 30, centre)
    assert lessons.correlation(first) > 0.9


def test_labels_teach_without_their_sample_of_usual_play(lessons):
    lessons.rate(first, 80, keep_usual=False)
    assert lessons.correlation(first) > 0.9


def test_choices_teach_the_same_reward(lessons):
    pairs = zip(lessons.play(60), lessons.play(60), strict=True)
    lessons.press(
        ("left" if a.observations[:, 0].mean() > b.observations[:, 0].mean() else "right", a, b)
        for a, b in pairs
    )
    assert lessons.correlation(first) > 0.9


def test_random_keys_earn_no_trust(lessons):
    lessons.rate(lambda observations: lessons.rng.normal(size=1), 150)
    assert lessons.human.newest_fit().confidence < 0.2


def test_a_removed_label_leaves_no_trace(lessons):
    lessons.rate(first, 21)
    steps = Transitions.join(lessons.play(5))
    before = lessons.human.newest_fit().step_rewards(steps)
    added = lessons.rate(lambda o: o[:, 1], 20)
    assert not np.allclose(lessons.human.newest_fit().step_rewards(steps), before)
    lessons.journal.remove(*(label.id for label in added))
    np.testing.assert_array_equal(lessons.human.newest_fit().step_rewards(steps), before)


def test_goal_and_fail_keys_price_each_kind_of_ending(lessons):
    def endings(centre):
        return [segment(lessons.rng, np.array([centre, 0, 0]), terminated=True) for _ in range(8)]

    lessons.press([("goal", each) for each in endings(5)] + [("failed", e) for e in endings(-5)])
    lessons.human.update(rollout_of(lessons.play(5)))
    for centre, value in ((5, 3 + 2.4), (-5, -3 + 2.4)):  # measured from a time-out, at -2.4
        steps = Transitions.join(endings(centre))
        paid = lessons.human.score(steps)
        assert paid[steps.terminations] * (1 - 0.995) == pytest.approx(value, rel=0.35)
        assert not paid[~steps.terminations].any()


def test_usual_play_earns_nothing_on_average(lessons):
    lessons.rate(first, 40)
    play = rollout_of(lessons.play(50, centre=3.0))
    lessons.human.update(play)
    assert lessons.human.score(play.steps).mean() == pytest.approx(0, abs=1e-4)


def test_shuffling_keeps_the_keys_and_moves_them(lessons):
    labels = lessons.rate(first, 60)
    keys, dealt = [x.key for x in labels], [x.key for x in shuffled(labels, seed=0)]
    assert sorted(dealt) == sorted(keys)
    assert 0.3 < np.mean(np.array(dealt) == keys) < 0.7


def test_questions_avoid_what_the_model_already_knows(lessons):
    lessons.rate(first, 200)
    play, fit = lessons.play(200), lessons.human.newest_fit()
    levels = np.array([each.next_observations[:, 0].mean() for each in play])
    ranked = list(best_clips(fit, play, lessons.rng))
    assert sorted(ranked) == list(range(200))
    assert np.median(np.abs(levels[ranked[:10]])) < 0.5 * np.median(np.abs(levels))
    left, right = np.array(list(best_pairs(fit, play, lessons.rng))[:20]).T
    gaps, usual_gaps = levels[left] - levels[right], np.diff(levels)
    assert np.median(np.abs(gaps)) < 0.6 * np.median(np.abs(usual_gaps))


def test_the_posterior_of_one_weight_matches_quadrature():
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(40, 1))
    answers = np.sign(rows[:, 0] + rng.normal(size=40))
    posterior = Regression(answers, np.array([1 - 1e-9])).refine(rows, sweeps=40)
    grid = np.linspace(-6, 6, 2001)
    prior = (np.exp(-(grid[:, None] ** 2) / (2 * VARIANCES)) / VARIANCES**0.5) @ prior_sizes(1.0)
    density = prior * answer_chance(answers * rows.T * grid[:, None]).prod(1)
    # The true posterior has a long tail, which a Gaussian can only approach.
    assert posterior.mean[0] == pytest.approx(np.average(grid, weights=density), rel=0.15)


def test_an_answer_reveals_most_where_the_model_is_unsure():
    sure, lopsided, unsure = information(np.array([0.0, 5.0, 0.0]), np.array([0.0, 1.0, 1.0]))
    assert sure == pytest.approx(0, abs=1e-9)
    assert unsure > 10 * lopsided


@pytest.mark.parametrize("expert_ends", [True, False])
def test_the_demonstrations_decide_whether_ending_pays(expert_ends):
    torch.manual_seed(0)
    rng = np.random.default_rng(0)

    def episodes(ending_share):
        return [segment(rng, terminated=rng.random() < ending_share, steps=50) for _ in range(40)]

    shares = (1.0, 0.1) if expert_ends else (0.0, 0.5)
    discriminator = Discriminator(setup(Transitions.join(episodes(shares[0]))))
    for _ in range(20):
        discriminator.update(rollout_of(episodes(shares[1])))
    steps = Transitions.join(episodes(1.0))
    assert (discriminator.score(steps)[steps.terminations].mean() > 0) == expert_ends


def test_what_the_model_likes_beyond_all_praise_is_asked_first(lessons):
    lessons.rate(first, 100)
    play, fit = lessons.play(50), lessons.human.newest_fit()
    known = [each for each in play if abs(each.next_observations[:, 0].mean()) < 1]
    level = known[next(best_clips(fit, known, lessons.rng))].next_observations[:, 0].mean()
    assert level < max(each.next_observations[:, 0].mean() for each in known)
    beyond = segment(lessons.rng, centre=np.array([8.0, 0, 0]))
    assert next(best_clips(fit, [*known, beyond], lessons.rng)) == len(known)


def test_endings_are_asked_about_first_and_keep_coming(lessons):
    ending = segment(lessons.rng, terminated=True)
    play = [*lessons.play(60), ending]

    def place():
        return list(best_clips(lessons.human.newest_fit(), play, lessons.rng)).index(60)

    assert place() == 0
    lessons.rate(first, 20)
    lessons.press([("failed", ending)] * 20)
    assert place() > 10
    lessons.rate(first, ENDING_EVERY)
    assert place() <= 1


def test_a_trainer_who_mostly_praises_is_not_led_to_ever_worse_clips(lessons):
    past = lessons.play(80)
    levels = np.array([each.next_observations[:, 0].mean() for each in past])
    keys = np.where(levels > np.quantile(levels, 0.2), "good", "bad").tolist()
    lessons.press(zip(keys, past, strict=True), lessons.usual.keep(past))
    play = sorted(lessons.play(200), key=lambda each: each.next_observations[:, 0].mean())
    asked = list(best_clips(lessons.human.newest_fit(), play, lessons.rng))[1:41]
    assert 70 < np.mean(asked) < 130

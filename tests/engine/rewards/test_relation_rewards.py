"""The ratings' and the endings' models find a distance unaided, and the console names it."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from reaching import HAND, REACHING, TARGET, demonstrate, gaps

from engine.config.settings import Settings
from engine.data.rollout import Rollout
from engine.data.spaces import ObservationNormaliser, Spaces
from engine.data.transitions import Transitions
from engine.feedback.baseline_clips import BaselineClips
from engine.feedback.clips import Clip
from engine.feedback.credit import even_credit
from engine.feedback.journal import Journal
from engine.feedback.label_feed import LabelFeed
from engine.feedback.labels import Label
from engine.interfaces.setup import Setup
from engine.rewards.bayesian.model import BayesianRewardModel
from engine.service.explain import explain

SETTINGS = Settings(task=REACHING, labels=0, steps=1)


class Lessons:
    def __init__(self, folder, size=14, demos=None, settings=SETTINGS):
        self.rng, self.size = np.random.default_rng(0), size
        self.journal, self.baselines = Journal(folder / "labels.jsonl"), BaselineClips(folder / "b")
        spaces = Spaces([f"obs_{n}" for n in range(size)], 0.05, False, -np.ones(2), np.ones(2))
        unit = ObservationNormaliser(np.zeros(size, "f"), np.ones(size, "f"))
        feed = LabelFeed(self.journal, SETTINGS)
        self.model = BayesianRewardModel(Setup(settings, spaces, unit, demos), feed, self.baselines)

    def clip(self, gap=None, terminated=False):
        path = self.rng.uniform(-1, 1, self.size) + self.rng.normal(0, 0.01, (6, self.size))
        if gap is not None:
            angle = self.rng.uniform(0, 2 * np.pi)
            path[:, HAND] = path[:, TARGET] + gap * np.array([np.cos(angle), np.sin(angle)])
        path, last = path.astype(np.float32), np.arange(5) == 4
        return Transitions(
            path[:-1], np.zeros((5, 2), "f"), path[1:], last & terminated, last & False
        )

    def press(self, keys, clips, baseline=None):
        shown = (Clip(each, np.empty((5, 0)), even_credit(5)) for each in clips)
        pressed = zip(keys, shown, strict=True)
        self.journal.add(*(Label(0, k, (c,), "test", "clips", 0, 0, baseline) for k, c in pressed))

    def rate(self, count, score=lambda seen: -gaps(seen)):
        clips = [self.clip() for _ in range(count)]
        scores = np.array([score(each.next_observations).mean() for each in clips])
        good = (scores > np.median(scores)) ^ (self.rng.random(count) < 0.1)
        self.press(np.where(good, "good", "bad").tolist(), clips, self.baselines.keep(clips))

    def judge_endings(self, distances):
        clips = [self.clip(each, terminated=True) for each in distances]
        self.press(["goal" if each < 0.1 else "failed" for each in distances], clips)

    def correlation(self, score=lambda seen: -gaps(seen)):
        steps = Transitions.join([self.clip() for _ in range(200)])
        learned = self.model.newest_fit().step_rewards(steps)
        return np.corrcoef(learned, score(steps.next_observations))[0, 1]

    def top_reason(self, names):
        steps = Transitions.join([self.clip() for _ in range(100)])
        play = Rollout(1, steps, steps.actions, np.zeros(len(steps)), np.empty((len(steps), 0)))
        reason = explain(self.model.snapshot(), [], play, names, []).reasons[0]
        return reason.likes, reason.phrase


@pytest.mark.parametrize(("size", "count"), [(14, 100), (200, 200)])
def test_ratings_alone_find_the_distance_among_irrelevant_numbers(tmp_path, size, count):
    lessons = Lessons(tmp_path, size)
    lessons.rate(count)
    assert lessons.correlation() > 0.9


def test_one_of_many_observations_is_found(tmp_path):
    lessons = Lessons(tmp_path, 500)
    lessons.rate(100, lambda seen: seen[:, 321])
    assert lessons.correlation(lambda seen: seen[:, 321]) > 0.9


def test_demonstrations_suggest_a_relation_but_the_keys_give_its_sign(tmp_path):
    lessons = Lessons(tmp_path, demos=demonstrate())
    lessons.rate(40, gaps)
    assert lessons.correlation(gaps) > 0.85


def test_keys_at_random_earn_no_confidence_among_many_candidates(tmp_path):
    lessons = Lessons(tmp_path, 200)
    lessons.rate(200, lambda seen: lessons.rng.random(1))
    assert lessons.model.newest_fit().confidence < 0.2


def test_the_console_names_the_relation(tmp_path):
    lessons = Lessons(tmp_path)
    lessons.rate(100)
    names = [f"obs_{n}" for n in range(14)]
    assert lessons.top_reason(names) == (True, "obs_3 to 4 nearer obs_9 to 10")
    names[HAND], names[TARGET] = ["peg x", "peg y"], ["hole_0", "hole_1"]
    assert lessons.top_reason(names) == (True, "peg nearer hole")


def test_blame_for_all_once_play_is_perfect_leaves_the_reward_and_its_confidence(tmp_path):
    lessons = Lessons(tmp_path, demos=demonstrate())
    lessons.rate(72)
    perfect = [lessons.clip(gap) for gap in lessons.rng.uniform(0, 0.5, 72)]
    lessons.press(["bad"] * 72, perfect, lessons.baselines.keep(perfect))
    assert lessons.correlation() > 0.85
    assert lessons.model.newest_fit().confidence > 0.9


def test_one_key_for_everything_earns_no_confidence(tmp_path):
    lessons = Lessons(tmp_path)
    clips = [lessons.clip() for _ in range(80)]
    lessons.press(["good"] * 80, clips, lessons.baselines.keep(clips))
    lessons.judge_endings([1.0] * 30)
    assert lessons.model.newest_fit().confidence < 0.1


def test_endings_tell_a_hit_from_a_miss_and_trying_pays_better_than_hovering(tmp_path):
    lessons = Lessons(tmp_path, demos=demonstrate())
    lessons.judge_endings([0.02, 0.3, 0.06, 0.8] * 10)
    fit, (hit, miss) = lessons.model.newest_fit(), (lessons.clip(x, True) for x in (0.03, 0.6))
    timed_out = replace(miss, terminations=miss.truncations, truncations=miss.terminations)
    hit_value, miss_value, time_out_value = (
        fit.end_values(each, SETTINGS)[-1] for each in (hit, miss, timed_out)
    )
    assert hit_value > SETTINGS.goal_value and miss_value < time_out_value
    assert 0.2 * hit_value + 0.8 * miss_value > time_out_value
    assert fit.confidence > 0.8


def test_an_agent_that_hovers_is_paid_to_try_an_ending_in_doubt(tmp_path):
    lessons = Lessons(tmp_path, demos=demonstrate())
    lessons.judge_endings([0.02, 0.8] * 6)
    tries = Transitions.join([lessons.clip(x, True)[-1:] for x in np.linspace(0.02, 0.8, 100)])
    verdicts = lessons.model.newest_fit().endings(tries)
    doubted, missed = (tries[np.argsort(abs(verdicts - each))[:1]] for each in (-0.2, -1))

    def worth_after(play):
        blank = np.zeros(len(play))
        lessons.model.update(Rollout(1, play, play.actions, blank, blank[:, None]))
        return [lessons.model.score(each)[0] for each in (doubted, missed)]

    assert max(worth_after(tries)) < 0
    hovering = replace(tries, terminations=tries.truncations, truncations=tries.terminations)
    worth = worth_after(hovering)
    assert worth[0] > 0 > worth[1]


def test_once_a_goal_is_marked_the_first_questions_are_mostly_about_endings(tmp_path):
    lessons = Lessons(tmp_path, demos=demonstrate())
    lessons.rate(8)
    lessons.judge_endings([0.02, 0.8] * 2)
    clips = [lessons.clip(x, n % 2 == 0) for n, x in enumerate(np.linspace(0.02, 0.8, 80))]
    asked = list(lessons.model.snapshot().rank_clips(clips, lessons.rng))[:8]
    assert sum(clips[each].terminations[-1] for each in asked) > 4


def test_where_no_goal_is_known_a_failure_is_worse_than_going_on(tmp_path):
    lessons = Lessons(tmp_path)
    lessons.judge_endings([1.0] * 10)
    values = lessons.model.newest_fit().end_values(lessons.clip(1.0, True), SETTINGS)
    assert values == approx([0, 0, 0, 0, -SETTINGS.fail_value], abs=0.5)


def test_ddpg_gains_nothing_by_a_new_way_to_fall_or_by_falling_at_every_start(tmp_path):
    lessons = Lessons(tmp_path, settings=Settings(task=REACHING, labels=0, steps=1, learner="ddpg"))
    lessons.rate(60, lambda seen: seen[:, 0])
    lessons.judge_endings([1.0] * 4)
    falls = (lessons.clip(terminated=True) for _ in range(100))
    dive = max(falls, key=lambda fall: lessons.model.newest_fit().step_rewards(fall).mean())
    blank = np.zeros(len(dive))
    lessons.model.update(Rollout(1, dive, dive.actions, blank, blank[:, None]))
    surviving = lessons.model.score(Transitions.join([lessons.clip() for _ in range(100)])).mean()
    ending = lessons.model.score(dive)[-1] * (1 - SETTINGS.discount)
    assert surviving < -1
    assert ending == approx(surviving - SETTINGS.fail_value, abs=0.3)


def test_a_fall_costs_ddpg_more_where_longer_clips_shrink_the_unit_of_reward(tmp_path):
    prices = []
    for steps in (10, 20, 80):
        settings = Settings(task=REACHING, labels=0, steps=1, learner="ddpg", clip_steps=steps)
        (folder := tmp_path / str(steps)).mkdir()
        lessons = Lessons(folder, settings=settings)
        lessons.judge_endings([1.0] * 4)
        fall = lessons.clip(terminated=True)
        blank = np.zeros(len(fall))
        lessons.model.update(Rollout(1, fall, fall.actions, blank, blank[:, None]))
        prices.append(lessons.model.score(fall)[-1] * (1 - settings.discount))
    assert prices == approx([-SETTINGS.fail_value * times for times in (1, 1, 2)], rel=1e-4)

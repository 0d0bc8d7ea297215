"""The variants that behave like people, whole episodes, and a teacher's reasons."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx
from toy_tasks import counted, small

from engine.data.rollout import Rollout
from engine.data.transitions import Transitions
from engine.feedback.clips import Clip
from engine.feedback.credit import even_credit
from engine.feedback.outgrown import needs_pairs
from engine.feedback.quantities import Quantity
from engine.teachers.judge import Judge, judge_episodes
from engine.teachers.objectives import TeacherObjective, stillness
from engine.teachers.simulated import SimulatedTeacher
from engine.teachers.variants import VARIANTS

BY_REWARD = TeacherObjective(lambda x: x.rewards, lambda x: int(np.sign(x.rewards[-1])))


def paid(*rewards, ended=False):
    ends = (np.arange(len(rewards)) == len(rewards) - 1) & ended
    return counted(0, len(rewards), rewards=np.array(rewards, float), terminations=ends)


def play(steps):
    return Rollout(1, steps, steps.actions, np.zeros(len(steps)), steps.observations)


def judge(name):
    variant = replace(VARIANTS[name], mistakes=0.0)
    return Judge(BY_REWARD, variant, play(paid(*[1000] * 10)), 10, np.random.default_rng(0))


def episode(*rewards, ended=False, succeeded=None):
    steps = paid(*rewards, ended=ended)
    return Clip(steps, steps.observations, even_credit(len(steps)), succeeded=succeeded)


@pytest.mark.parametrize(("name", "key"), [("fixed", "good"), ("forgetful", "bad")])
def test_a_clip_is_rated_against_the_first_or_the_latest_that_were_shown(name, key):
    judging = judge(name)
    assert [judging.rate(paid(score)) for score in range(30)] == [None] + ["good"] * 29
    assert judging.rate(paid(20)) == key


def test_the_praising_teacher_mostly_praises():
    judging, scores = judge("praising"), np.random.default_rng(0).normal(size=500)
    assert [judging.rate(paid(x)) for x in scores].count("good") / 500 == approx(0.7, abs=0.05)


@pytest.mark.parametrize(("name", "slips"), [("slipping", [0.1, 0.1]), ("strict", [0.2, 0])])
def test_slips_on_endings(name, slips):
    judging, cases = judge(name), {"failed": paid(1, ended=True), "goal": paid(-1, ended=True)}
    found = [np.mean([judging.rate(x) == key for _ in range(1000)]) for key, x in cases.items()]
    assert found == approx(slips, abs=0.03)


def teacher(name, objective=BY_REWARD, seed=0):
    return SimulatedTeacher(small(labels=100, seed=seed), name, objective, VARIANTS[name])


def test_the_tiring_teacher_errs_more_and_more():
    assert [teacher("tiring")._as_of(n)[1].mistakes for n in (0, 50, 100)] == approx(
        [0.1, 0.2, 0.3]
    )


def test_the_changing_teacher_wants_stillness_for_half_of_the_labels():
    changing = teacher("changing")
    assert [changing._as_of(n)[0].score for n in (49, 50)] == [stillness, BY_REWARD.score]


@pytest.mark.parametrize(
    ("episodes", "key"),
    [
        ([episode(0, 1, ended=True)], "goal"),
        ([episode(9, -1, ended=True)], "failed"),
        ([episode(9, 9)], "failed"),
        ([episode(0, 0, succeeded=True)], "goal"),
        ([episode(9, 9), episode(-9, 1, ended=True)], "right"),
        ([episode(2), episode(1, 1, 1)], "left"),
        ([episode(1), episode(1, 1)], "equal"),
    ],
)
def test_whole_episodes_are_judged_by_the_goal_and_then_the_mean_score(episodes, key):
    assert judge_episodes(BY_REWARD, VARIANTS["perfect"], episodes, np.random.default_rng(0)) == key


def test_one_answer_in_ten_on_whole_episodes_is_flipped():
    rng, pair = np.random.default_rng(0), (episode(2), episode(1))
    keys = [judge_episodes(BY_REWARD, VARIANTS["standard"], pair, rng) for _ in range(1000)]
    assert keys.count("right") == approx(100, abs=25)


class Listener:
    """A query pool that has no clips to show, and keeps the reasons."""

    def __init__(self):
        path = np.random.default_rng(0).normal(size=(30, 11, 4)).cumsum(axis=1).astype("f")
        before, after = (path[:, rows].reshape(-1, 4) for rows in (slice(10), slice(1, 11)))
        cuts = np.arange(300) % 10 == 9
        self.play = play(Transitions(before, np.zeros(300, int), after, cuts & False, cuts))
        self.said = []

    @property
    def label_count(self):
        return 4 + len(self.said)

    def clips(self, count):
        return []

    def keys_of(self, by):
        return []

    def named_by(self, by):
        return [quantity for _, quantity in self.said]

    def record_reason(self, key, quantity, by):
        self.said.append((key, quantity))


def test_the_reasoning_teacher_says_five_times_how_its_score_responds_and_sometimes_errs():
    def score(steps):
        before, after = steps.observations, steps.next_observations
        return -3 * abs(after[:, 2]) + 4 * (after[:, 0] - before[:, 0])

    policy = SimpleNamespace(spaces=SimpleNamespace(observation_names=list("abcd")))
    truth = {Quantity("size", (2,)): "less", Quantity("level", (0,)): "more"}
    wrong = 0
    for seed in range(20):
        pool = Listener()
        teacher("reasoning", replace(BY_REWARD, score=score), seed).teach(pool, policy, 8, step=0)
        assert len(pool.said) == 5 and pool.named_by("")[:2] == list(truth)
        wrong += sum(key != truth.get(quantity, "neither") for key, quantity in pool.said)
    assert 4 <= wrong <= 17


@pytest.mark.parametrize(
    ("keys", "method", "needed"),
    [
        (["bad"] * 9 + ["good"] * 18 + ["left"] * 30, "gairl", True),
        (["bad"] * 9 + ["good"] * 17, "gairl", False),
        (["good"] * 19, "gairl", False),
        (["failed"] + ["good"] * 30, "gairl", False),
        (["good"] * 30, "gairl-paper", False),
    ],
)
def test_pairs_are_needed_once_nearly_all_ratings_are_good(keys, method, needed):
    assert needs_pairs(keys, small(method=method)) == needed


def test_a_teacher_who_has_only_praised_is_asked_for_a_choice():
    pool, given = Listener(), []
    pool.keys_of = lambda by: ["good"] * 20
    pool.pairs = lambda count: [(episode(1.0), episode(2.0))]
    pool.record = lambda key, clips, by, mode: given.append((key, mode))
    objective = replace(BY_REWARD, score=lambda x: np.ones(len(x)) if len(x) > 1 else x.rewards)
    teacher("perfect", objective, 0).teach(pool, None, 1, step=0)
    assert given == [("right", "pairs")]

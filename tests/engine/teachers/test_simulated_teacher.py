"""The simulated teacher is no kinder than its definition."""

from collections import Counter
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from toy_tasks import COUNTING, counted, small

from engine.data.rollout import Rollout
from engine.envs.make import describe
from engine.feedback.clips import Clip
from engine.feedback.credit import even_credit
from engine.policy.frozen import Policy
from engine.teachers.judge import Judge
from engine.teachers.objectives import TeacherObjective, standard_objective
from engine.teachers.simulated import SimulatedTeacher
from engine.teachers.variants import VARIANTS

BY_REWARD = TeacherObjective(
    lambda steps: steps.rewards, lambda steps: int(np.sign(steps.rewards[-1]))
)


def paid(*rewards, **columns):
    return counted(0, len(rewards), rewards=np.array(rewards, float), **columns)


def play(steps):
    return Rollout(1, steps, steps.actions, np.zeros(len(steps)), steps.observations)


USUAL = play(paid(*np.repeat([-10, -1, 0, 1, 2], 10)))  # median 0, mean -1.6, deviation 4.3


def judge(variant):
    return Judge(BY_REWARD, VARIANTS[variant], USUAL, 10, np.random.default_rng(0))


def shares(variant, *clips):
    judging = judge(variant)
    answer = judging.rate if len(clips) == 1 else judging.choose
    return {key: n / 2000 for key, n in Counter(answer(*clips) for _ in range(2000)).items()}


def test_good_means_an_average_above_the_median_of_recent_stretches():
    keys = [judge("perfect").rate(steps) for steps in (paid(5, -4), paid(0, 0), paid(-0.5, -0.5))]
    assert keys == ["good", "bad", "bad"]


def test_a_pair_goes_to_the_higher_average_and_not_the_higher_sum():
    assert judge("perfect").choose(paid(1, 1, 1), paid(2)) == "right"


@pytest.mark.parametrize(("variant", "flipped"), [("standard", 0.1), ("careless", 0.2)])
def test_its_share_of_answers_is_flipped_however_clear_the_case(variant, flipped):
    assert shares(variant, paid(100))["bad"] == approx(flipped, abs=0.025)
    assert shares(variant, paid(100), paid(0))["right"] == approx(flipped, abs=0.025)


def test_a_termination_gets_an_outcome_and_a_time_out_a_rating():
    assert shares("standard", paid(-9, 1, terminations=[False, True])) == {"goal": 1}
    assert shares("standard", paid(9, -1, terminations=[False, True])) == {"failed": 1}
    assert shares("standard", paid(9, -1, truncations=[False, True])).keys() == {"good", "bad"}


def test_the_boltzmann_teacher_errs_on_close_calls():
    assert shares("boltzmann", paid(0.01))["bad"] == approx(0.5, abs=0.04)
    assert shares("boltzmann", paid(100)) == {"good": 1}


def test_the_skipping_teacher_passes_over_poor_clips():
    assert judge("skipping").rate(paid(-20)) is None
    assert judge("skipping").choose(paid(-20), paid(-30)) is None
    assert None not in shares("skipping", paid(-20), paid(1))


def test_the_equal_teacher_calls_only_near_ties_equal():
    assert shares("equal", paid(1), paid(1.1)) == {"equal": 1}
    assert "equal" not in shares("equal", paid(1), paid(3))


def test_the_myopic_teacher_weighs_the_end_more():
    assert shares("myopic", paid(*[3] * 15, *[-2] * 15))["bad"] == approx(0.9, abs=0.025)


def test_the_lopsided_teacher_praises_three_times_as_readily_as_it_blames():
    praise, blame = shares("lopsided", paid(5))["good"], shares("lopsided", paid(-5))["bad"]
    assert praise / blame == approx(3, rel=0.12)


@pytest.mark.parametrize(
    ("task", "observation", "score"),
    [("cartpole", [-1.2, 9, 0.105, 9], -0.5 - 0.25), ("mountaincar", [np.pi / 6, 0.05], 1 + 1.5)],
)
def test_tasks_with_a_flat_reward_are_scored_by_their_formula(task, observation, score):
    steps = paid(7, next_observations=[observation])
    assert standard_objective(task).score(steps) == approx([score])


@pytest.mark.parametrize(
    ("task", "last_reward", "outcome"),
    [
        ("cartpole", 1, -1),
        ("mountaincar", -1, 1),
        ("lunarlander", 100, 1),
        ("lunarlander", -100, -1),
        ("double-pendulum", 9, -1),
        ("hopper", 1, -1),
    ],
)
def test_each_task_knows_its_goal_from_its_failure(task, last_reward, outcome):
    assert standard_objective(task).outcome(paid(0, last_reward)) == outcome


class QueryPool:
    """Shows the same clip of 30 steps every time, and keeps the answers."""

    play, label_count = USUAL, 0
    clip = Clip(paid(*[1] * 30), np.zeros((30, 0)), even_credit(30))

    def __init__(self):
        self.answers = []

    def keys_of(self, by):
        return [key for key, _ in self.answers]

    def clips(self, count):
        return [self.clip] * count

    def pairs(self, count):
        return [(self.clip, self.clip)] * count

    def record(self, key, clips, by, mode):
        self.answers.append((key, clips[0]))


@pytest.mark.parametrize(("mode", "seconds"), [("clips", 1.5 + 1), ("pairs", 1.5 + 2)])
def test_an_answer_costs_a_person_the_clip_and_a_moment(mode, seconds):
    query_pool = QueryPool()
    teacher = SimulatedTeacher(small(mode=mode), "simulated", BY_REWARD, VARIANTS["standard"])
    assert teacher.teach(query_pool, None, count=7, step=0) == 0
    assert (len(query_pool.answers), teacher.seconds) == (7, approx(7 * seconds))


def watch(count, **env):
    """The teacher, its answers, the steps that it judged for each, and how many it watched."""
    settings, query_pool, scored = small(COUNTING, mode="live", env=env), QueryPool(), []
    objective = replace(BY_REWARD, score=lambda steps: scored.append(steps) or steps.rewards)
    teacher = SimulatedTeacher(settings, "simulated", objective, VARIANTS["standard"])
    with closing(teacher.display_env):
        policy = Policy.random(describe(teacher.display_env.slot.env, settings))
        watched = teacher.teach(query_pool, policy, count, step=0)
    return teacher, query_pool.answers, scored[1:], watched


def test_live_it_judges_the_last_second_and_its_key_lands_a_reaction_later():
    teacher, answers, judged, watched = watch(100, max_episode_steps=10**6)
    delays = [
        (clip.steps.observations[-1, 0] - steps.observations[-1, 0]) / 20
        for (_, clip), steps in zip(answers, judged, strict=True)
    ]
    assert 0.2 <= min(delays) < 0.3 and 0.7 < max(delays) <= 0.8
    assert {len(steps) for steps in judged} == {20}
    assert teacher.seconds / 100 == approx(2.5, abs=0.2)
    assert watched / 20 == approx(teacher.seconds, rel=0.02)


def test_live_credit_does_not_know_the_moment_that_was_judged():
    _, answers, _, _ = watch(30, max_episode_steps=10**6)
    centres = [clip.credit[::-1] @ np.arange(len(clip.credit)) / 20 for _, clip in answers]
    assert centres == approx([1.0] * 30, abs=0.06)


def test_live_it_marks_each_termination_that_it_is_shown():
    _, answers, _, watched = watch(5, ends_at=4)
    assert [key for key, _ in answers] == ["goal"] * 5
    assert watched == 5 * 4


def test_live_it_rates_episodes_that_time_out_before_it_would_press_a_key():
    _, answers, _, watched = watch(3, max_episode_steps=5)
    assert {key for key, _ in answers} <= {"good", "bad"}
    assert (len(answers), watched) == (3, 2 * 3 * 5)


@pytest.mark.parametrize(
    ("rewards", "verdict"),
    [([-1, -1, 0], 1), ([-3, -2, -0.1], 1), ([0, 0, 1], 1), ([1, 1, 1], -1), ([0, 0, 0], -1)],
)
def test_an_unknown_tasks_ending_is_a_goal_if_it_pays_best_whatever_the_sign(rewards, verdict):
    assert standard_objective("Other-v0").outcome(counted(0, 3, rewards=rewards)) == verdict

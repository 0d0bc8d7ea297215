"""Which snapshot the choices between whole episodes favour."""

from dataclasses import replace

import numpy as np
import pytest
from toy_tasks import counted

from engine.feedback.clips import Clip
from engine.feedback.labels import Label
from engine.feedback.standings import Standings, Tally
from engine.runs.verdict import Verdict


def choices(left, right, wins, losses, ties=0):
    clips = tuple(
        Clip(counted(0, 1), np.zeros((1, 0)), np.ones(1), played_by=each) for each in (left, right)
    )
    keys = ["left"] * wins + ["right"] * losses + ["equal"] * ties
    return [Label(0, key, clips, "person", "pairs", 0.0, 0, None) for key in keys]


def best(labels, confidence=1.0, goal_rates=(), **slips):
    policies = ["start", "middle", "last"]
    rates = dict(zip(policies, goal_rates, strict=False))
    return Standings(policies, labels, confidence, slips, rates).best


def test_a_tally_does_not_depend_on_the_side_that_was_shown():
    labels = choices("a", "b", 3, 1, ties=1) + choices("b", "a", 2, 0) + choices("a", "c", 9, 0)
    assert Tally.of(labels, "a", "b") == Tally(3, 3, 1)


def test_a_slip_or_two_does_not_cost_the_last_policy_its_place():
    assert best(choices("middle", "start", 3, 0) + choices("last", "start", 8, 2)) == "last"


def test_after_a_collapse_the_earlier_snapshot_is_best():
    assert best(choices("middle", "start", 3, 0) + choices("last", "start", 1, 5)) == "middle"


def test_an_earlier_snapshot_that_beats_the_last_is_best_though_both_beat_the_start():
    labels = choices("middle", "start", 3, 0) + choices("last", "start", 3, 0)
    assert best(labels + choices("last", "middle", 0, 8)) == "middle"


def test_a_narrow_lead_of_an_earlier_snapshot_calls_for_more_answers_and_does_not_win():
    labels = choices("middle", "start", 3, 0) + choices("last", "middle", 0, 4)
    standings = Standings(["start", "middle", "last"], labels, 1.0, {}, {})
    assert standings.in_doubt("middle", "last")
    assert best(labels + choices("last", "start", 5, 1)) == "last"


def test_an_even_tally_does_not_hand_back_a_policy_that_seldom_reaches_the_goal():
    labels = choices("middle", "start", 2, 1) + choices("last", "middle", 1, 3)
    labels += choices("last", "start", 5, 5)
    assert (best(labels), best(labels, goal_rates=(0.6, 0.9, 0.3))) == ("last", "middle")


def test_an_even_tally_does_not_discard_a_policy_that_always_reaches_the_goal():
    labels = choices("last", "start", 5, 5)
    assert (best(labels, 0.7), best(labels, 0.7, goal_rates=(0.6, 0.9, 0.9))) == ("start", "last")


def test_the_trainers_choices_overturn_the_estimated_goal_rates():
    assert best(choices("last", "start", 1, 11), goal_rates=(0.5, 0.5, 0.9)) == "start"
    assert best(choices("last", "start", 11, 1), goal_rates=(0.9, 0.5, 0.5)) == "last"


def test_the_start_is_best_when_nothing_beats_it():
    assert best(choices("middle", "start", 0, 3) + choices("last", "start", 2, 8)) == "start"


def test_a_trainer_whose_keys_follow_no_pattern_needs_more_evidence():
    labels = choices("middle", "start", 1, 2) + choices("last", "start", 7, 4)
    assert (best(labels, confidence=1), best(labels, confidence=0)) == ("last", "start")


def test_a_trainer_who_presses_at_random_cannot_outvote_a_careful_one():
    random = [replace(label, by="cat") for label in choices("last", "start", 0, 9)]
    labels = choices("last", "start", 5, 0) + random
    assert (best(labels), best(labels, cat=0.5)) == ("start", "last")


def test_answers_about_another_runs_policies_count_for_nothing():
    assert best(choices("last", "start", 5, 0) + choices("last", "other", 0, 20)) == "last"


@pytest.mark.parametrize(
    ("verdict", "shown", "words"),
    [
        (Verdict(50, True, Tally(9, 1)), True, "You preferred it to the start in 9 of 10."),
        (Verdict(50, True, Tally(6, 4)), False, "That does not show that it is better."),
        (Verdict(50, True, Tally(2, 0)), False, "That does not show that it is better."),
        (Verdict(0, False, picked=True), False, "which you went back to"),
        (Verdict(50), False, "they were never compared"),
        (Verdict(5000, False, Tally(6, 0, 2)), True, "snapshot at step 5,000"),
        (Verdict(0, False, Tally(1, 9)), False, "The result is the starting policy"),
        (Verdict(50, True, Tally(9, 1), simulated=True), True, "The simulated teacher preferred"),
    ],
)
def test_the_verdict_claims_no_more_than_was_shown(verdict, shown, words):
    assert verdict.shown == shown
    assert words in verdict.words

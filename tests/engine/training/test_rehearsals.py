"""The episodes that a check plays without showing them."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from toy_tasks import counted

from engine.collection.whole_episodes import EpisodePlayer
from engine.feedback.clips import Clip
from engine.training.rehearsals import MOST_STEPS, Rehearsals


class Scripted(EpisodePlayer):
    """A policy ends an episode on the goal, off it or not at all, with the chances that it has."""

    def __init__(self, length=3):
        self.length, self.played = length, 0

    def play(self, policy, seed):
        end = np.random.default_rng(seed).choice([1, -1, 0], p=policy.chances)
        steps = counted(0, self.length)
        steps = replace(steps, rewards=np.ones(self.length))
        steps.next_observations[-1], steps.terminations[-1] = end, end != 0
        self.played += self.length
        return Clip(steps, np.zeros((self.length, 0)), np.ones(1), played_by=policy.fingerprint)


class Knowing:
    def endings(self, steps):
        assert steps.rewards is None
        return steps.next_observations[steps.terminations, 0]


def policy(*chances):
    return SimpleNamespace(chances=chances, fingerprint=str(chances))


def test_a_goal_rate_counts_a_time_out_as_the_trainer_did():
    rehearsals = Rehearsals(Scripted(), seed=0)
    hitting, missing, hovering = (
        rehearsals.endings(policy(*chances), Knowing()) for chances in np.eye(3)
    )
    assert hitting.goal_rate(1) > 0.9 and missing.goal_rate(1) < 0.1
    assert hovering.goal_rate(failed_time_outs=1) == missing.goal_rate(1)
    assert hovering.goal_rate(failed_time_outs=0) == pytest.approx(hitting.goal_rate(1))


def test_most_pairs_show_where_the_policies_differ_and_no_side_is_favoured():
    rehearsals, rng = Rehearsals(Scripted(), seed=0), np.random.default_rng(0)
    policies = policy(1, 0, 0), policy(0.7, 0.3, 0)
    pairs = [rehearsals.telling_pair(policies, Knowing(), rng) for _ in range(200)]
    left, right = np.array([[x.steps.next_observations[-1, 0] for x in pair] for pair in pairs]).T
    assert (left != right).mean() > 0.75
    assert abs((left > right).mean() - (left < right).mean()) < 0.15


def test_long_episodes_are_not_played_many_times():
    player = Scripted(length=MOST_STEPS)
    rehearsals, alike = Rehearsals(player, seed=0), policy(0, 0, 1)
    rehearsals.endings(alike, Knowing())
    rehearsals.telling_pair((alike, alike), Knowing(), np.random.default_rng(0))
    assert player.played == 3 * MOST_STEPS

"""What holds for any input, of the replay, credit, stretches and pacing."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from toy_tasks import counted

from engine.config.pacing import LAST_SHARE, Pacing
from engine.data.rollout import SHORTEST_SEGMENT, Rollout
from engine.feedback.credit import JUDGED_SECONDS, REACTION, live_credit
from engine.learners.replay import ReplayBuffer

quick = settings(derandomize=True, deadline=None, database=None, max_examples=50)


@quick
@given(st.integers(1, 20), st.lists(st.tuples(st.integers(1, 30), st.booleans()), min_size=1))
def test_a_replay_holds_exactly_the_newest_steps_through_any_restore(capacity, additions):
    replay, total = ReplayBuffer(capacity), 0
    for size, reopened in additions:
        if reopened:
            state, replay = replay.state(), ReplayBuffer(capacity)
            replay.restore(state)
        replay.add(counted(total, total + size))
        total += size
    held = replay[np.arange(len(replay))]
    assert sorted(held.observations[:, 0]) == list(range(total))[-capacity:]
    assert np.array_equal(held.next_observations, held.observations + 1)
    assert held.rewards is None


@quick
@given(st.lists(st.floats(0, 1), min_size=1, max_size=80))
def test_credit_sums_to_one_and_spares_what_came_too_late_or_too_early(gaps):
    ages = np.cumsum(gaps)[::-1]
    credit, left = live_credit(ages), np.append(ages[1:], 0)
    assert credit.sum() == approx(1) and (credit >= 0).all()
    assert not credit[1:][ages[1:] <= REACTION[0]].any()
    assert credit[left >= REACTION[1] + JUDGED_SECONDS].sum() == approx(0)


def test_credit_is_centred_a_reaction_and_half_a_stretch_before_the_key():
    ages = np.arange(300, 0, -1) / 100
    assert live_credit(ages) @ ages == approx(0.5 + JUDGED_SECONDS / 2, abs=0.02)


def rollout(num_envs, steps):
    return Rollout(num_envs, steps, steps.actions, np.zeros(len(steps)), steps.observations)


@quick
@given(st.integers(1, 4), st.integers(1, 120), st.integers(10, 60), st.integers(0, 999))
def test_stretches_stay_within_one_episode_and_show_every_termination(num_envs, time, length, seed):
    fate = np.random.default_rng(seed).integers(50, size=num_envs * time)
    steps = counted(0, num_envs * time, terminations=fate == 0, truncations=fate == 1)
    segments = rollout(num_envs, steps).segments(length)
    rows = [row for segment in segments for row in range(segment.start, segment.stop)]
    assert len(rows) == len(set(rows))
    assert set(np.flatnonzero(steps.terminations)) <= {each.stop - 1 for each in segments}
    for segment in segments:
        shown = steps[segment]
        assert segment.start // time == (segment.stop - 1) // time
        assert not shown.ends[:-1].any()
        assert len(shown) <= length
    short = [each for each in segments if each.stop - each.start < SHORTEST_SEGMENT]
    assert short == segments or all(steps.terminations[each.stop - 1] for each in short)


def test_episodes_too_short_for_a_stretch_are_shown_whole():
    steps = counted(0, 12, truncations=np.arange(12) % 4 == 3)
    assert rollout(1, steps).segments(20) == [slice(0, 4), slice(4, 8), slice(8, 12)]


def test_recent_play_continues_each_lane_and_forgets_the_oldest():
    recent = rollout(2, counted(0, 6)).followed_by(rollout(2, counted(10, 14)), keep=8)
    assert recent.steps.observations[:, 0].tolist() == [1, 2, 10, 11, 4, 5, 12, 13]
    assert np.array_equal(recent.poses, recent.steps.observations)


@quick
@given(st.integers(100, 10**7), st.integers(0, 2000))
def test_labels_fall_due_in_order_and_all_before_the_last_share_of_steps(steps, labels):
    pacing = Pacing(steps, labels)
    due = [pacing.labels_due(done) for done in range(0, steps, steps // 50)]
    assert due == sorted(due)
    assert min(1, labels) <= due[0] <= max(4, labels / 5)
    assert pacing.labels_due(int((1 - LAST_SHARE) * steps) + 1) == labels


def test_an_extension_spreads_only_the_new_labels_over_the_new_steps():
    pacing = Pacing(1000, 40).extended(steps=1000, labels=80, steps_done=1000, labels_given=50)
    assert (pacing.steps, pacing.labels) == (2000, 130)
    assert 50 < pacing.labels_due(1000) <= 60
    assert pacing.labels_due(1750) == 130

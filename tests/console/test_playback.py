"""Which steps a key is credited to, on a clock that the tests turn by hand."""

from collections import Counter, deque

import numpy as np
import pytest
from toy_tasks import counted

from engine.ipc import protocol
from engine.scenes.geometry import Scene
from engine.scenes.rendered_clip import RenderedClip
from gairl_tui.link import Link
from gairl_tui.playback.live import Live
from gairl_tui.playback.live_buffer import LiveBuffer
from gairl_tui.playback.mode import Declined
from gairl_tui.playback.questions import Questions
from gairl_tui.presses import Press, Presses

EPISODE, SPEED, TICK = 100, 20, 0.025


def rendered(start, stop):
    """Steps that observe their own number. Every hundredth terminates."""
    steps = counted(start, stop, terminations=(np.arange(start, stop) + 1) % EPISODE == 0)
    count = len(steps)
    return RenderedClip(steps, np.empty((count, 0)), [Scene()] * count, np.zeros(count))


class Watching:
    def __init__(self):
        self.played, self.now = 0, 0.0
        self.live_buffer = LiveBuffer(self.answer)
        self.live = Live(self.live_buffer)

    def answer(self, command, then, otherwise=None):
        start = self.played
        self.played = min(start + command.steps, (start // EPISODE + 1) * EPISODE)
        then(rendered(start, self.played))

    def until(self, step, every=1):
        while self.live_buffer.position < step:
            self.wait(TICK, every)
        return self

    def wait(self, seconds, every=1):
        for _ in range(round(seconds / TICK)):
            self.now += TICK
            self.live.advance(TICK, SPEED)
            if self.live_buffer.position % every == 0:
                self.live.drawn(self.now)
        return self

    def credit(self, key="good", ago=0.0, paused=False):
        """Each step's share of a key that was pressed `ago` seconds before it is handled."""
        (self.clip,) = self.live.judge(key, self.now - ago, paused)
        assert self.clip.credit.sum() == pytest.approx(1)
        numbers = self.clip.steps.observations[:, 0].astype(int).tolist()
        return {n: share for n, share in zip(numbers, self.clip.credit, strict=True) if share}


def test_a_live_key_goes_to_what_was_shown_a_reaction_time_before():
    watching = Watching().until(60)
    credit = watching.credit()
    assert watching.played > 70  # The engine is well ahead of the screen.
    assert (min(credit), max(credit)) == pytest.approx((60 - 1.8 * SPEED, 60 - 0.2 * SPEED), abs=1)


def test_a_key_that_is_handled_late_keeps_its_own_time():
    assert (
        Watching().until(80).credit(ago=0.99).keys()
        == Watching().until(60).credit(ago=-0.01).keys()
    )


def test_frames_that_were_dropped_get_no_credit():
    assert {step % 4 for step in Watching().until(60, every=4).credit()} == {0}


def test_a_key_while_paused_marks_the_moment_shown_even_in_the_last_episode():
    watching = Watching().until(EPISODE + 10)
    for _ in range(30):
        watching.live.step(-1)
    watching.live.drawn(watching.now)
    assert watching.credit(paused=True) == {80: 1}


@pytest.mark.parametrize("held", [0.05, 0.5, 1.4])
def test_an_outcome_key_on_the_held_last_frame_ends_in_that_termination(held):
    watching = Watching().until(EPISODE - 1).wait(held)
    assert len(watching.credit("failed")) > 10
    assert watching.clip.terminated


def test_a_key_just_after_a_reset_is_about_the_episode_before():
    watching = Watching().until(EPISODE + 2)
    assert max(watching.credit("goal")) == EPISODE - 1
    assert min(watching.wait(0.5).credit()) == EPISODE


def test_the_tape_holds_this_episode_and_the_last():
    watching = Watching().until(3 * EPISODE + 50)
    assert watching.live_buffer.first == 2 * EPISODE
    assert not watching.live_buffer.seek(2 * EPISODE - 1)


def test_a_key_goes_to_the_clip_that_had_reached_the_screen():
    numbers = iter(range(0, 1000, 10))

    def answer(command, then, otherwise=None):
        if isinstance(command, protocol.Questions):
            then([(rendered(start := next(numbers), start + 5),) for _ in range(command.count)])

    def judged(seen):
        return questions.judge("good", seen, False)[0].steps.observations[0, 0]

    questions = Questions(answer, pairs=False)
    questions.drawn(1.0)
    with pytest.raises(Declined):
        judged(0.9)
    assert judged(2.0) == 0
    questions.drawn(2.1)
    assert [judged(2.05), judged(2.2)] == [0, 10]


def classified(times):
    presses = Presses()
    return Counter(presses.classify("plus", time) for time in times)


def test_four_presses_a_second_are_all_deliberate():
    assert classified(np.arange(40) / 4) == {Press.DELIBERATE: 40}


@pytest.mark.parametrize(("delay", "rate"), [(0.25, 30), (0.5, 11), (0.66, 25)])
def test_a_held_key_is_found_out_with_its_first_repeat(delay, rate):
    counts = classified([0, *(delay + np.arange(60) / rate)])
    assert counts[Press.DELIBERATE] - counts[Press.HELD] == 1


def test_a_slow_link_drops_frames_rather_than_lagging():
    """At 200 ms and 50 kB/s, with 40 frames of 4 kB offered each second."""
    link, answers, free, trips = Link(), deque(), 0.0, []
    for now in np.arange(0, 30, TICK):
        while answers and answers[0] <= now:
            link.answered(answers.popleft())
        if link.has_room(now) and link.probe(now):
            free = max(free, now) + 4e3 / 50e3
            answers.append(free + 0.2)
            trips.append(answers[-1] - now)
    assert max(trips) < 0.5
    assert len(trips) / 30 > 0.7 * 50e3 / 4e3
    assert link.delay == pytest.approx(np.median(trips), abs=0.08)


def test_a_terminal_that_never_answers_gets_every_frame_and_few_probes():
    link = Link()
    assert sum(bool(link.probe(now)) for now in range(100) if link.has_room(now)) < 5
    assert link.has_room(100) and link.delay == 0

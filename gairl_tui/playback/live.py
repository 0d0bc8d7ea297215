"""Plays the agent live. A key's credit goes to the steps shown a reaction time before it."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from engine.feedback.clips import Clip
from engine.feedback.credit import JUDGED_SECONDS, REACTION, live_credit
from engine.feedback.labels import VERDICTS, Key
from engine.ipc.showing import Play
from gairl_tui.playback.live_buffer import LiveBuffer
from gairl_tui.playback.mode import (
    OUTCOME_HINTS,
    RATING_HINTS,
    Declined,
    Hint,
    Picture,
    PlaybackMode,
    Request,
    favoured,
)

END_HOLD_SECONDS = 1.5  # pause at an episode's end, to press goal or failed
AHEAD_SECONDS = 1.0


class Live(PlaybackMode):
    """With `blind`, the learned reward is shown only as far as the last key."""

    def __init__(
        self, live_buffer: LiveBuffer, judged_seconds: float = JUDGED_SECONDS, blind: bool = False
    ) -> None:
        self.live_buffer, self.judged_seconds, self.blind = live_buffer, judged_seconds, blind
        self._judged_to = -1  # the newest step that was on screen at a key
        self._expected: Key | None = None
        self._shown: deque[tuple[float, int]] = deque(maxlen=400)  # (time shown, step)

    @property
    def version(self) -> int:
        return self.live_buffer.version

    def pictures(self) -> list[Picture]:
        position = self.live_buffer.position
        title = "Live" if position == self.live_buffer.furthest else "Rewound"
        pictures = self.live_buffer.pictures(title)
        if not (self.blind and pictures):
            return pictures
        (picture,) = pictures
        steps = position - picture.position + np.arange(len(picture.rewards))
        rewards = np.where(steps <= self._judged_to, picture.rewards, np.nan)
        return [replace(picture, rewards=rewards)]

    def prompt(self, paused: bool) -> tuple[str, list[Hint]]:
        live_buffer = self.live_buffer
        if live_buffer.position < live_buffer.first:
            return "Starting an episode…", []
        if live_buffer.at(live_buffer.position).steps.terminations[0]:
            return "It ended. Goal or failure?", OUTCOME_HINTS + RATING_HINTS
        question = "Judge this moment:" if paused else "Judge what you just saw:"
        return question, RATING_HINTS + OUTCOME_HINTS

    def advance(self, seconds: float, speed: float) -> None:
        ahead = max(10, int(AHEAD_SECONDS * speed))
        if self.live_buffer.stop - self.live_buffer.position <= ahead:
            self.live_buffer.fetch(Play(ahead))
        if self.live_buffer.position < self.live_buffer.first:
            self.step(1)
        super().advance(seconds, speed)

    def step(self, by: int) -> bool:
        return self.live_buffer.seek(self.live_buffer.position + by)

    def drawn(self, now: float) -> None:
        step = self.live_buffer.position
        if step >= self.live_buffer.first and not (self._shown and self._shown[-1][1] == step):
            self._shown.append((now, step))

    def judge(self, key: Key, seen: float, paused: bool) -> tuple[Clip, ...]:
        live_buffer = self.live_buffer
        shown = [(at, step) for at, step in self._shown if at <= seen and step >= live_buffer.first]
        if not shown:
            raise Declined("The agent was not on screen yet.")
        # A key within a reaction time of an episode's start belongs to the episode before.
        reacted = [step for at, step in shown if at <= seen - REACTION[0]]
        moment = reacted[-1] if reacted and not paused else shown[-1][1]
        episode = live_buffer.episode(moment)
        times, steps = _last_run(shown, episode)
        if paused:
            times, steps = times[-1:], steps[-1:]
        ages = seen - np.array(times)
        ended = bool(live_buffer.at(steps[-1]).steps.ends[0])
        if ended:  # However long the last frame was shown, credit the steps that led to it.
            ages -= max(0.0, ages[-1] - float(np.mean(REACTION)))
        credit = np.zeros(len(episode), np.float32)  # A frame that was dropped gets none.
        credit[np.array(steps) - episode.start] = live_credit(ages, self.judged_seconds)
        first, last = np.flatnonzero(credit)[[0, -1]].tolist()
        if ended and VERDICTS[key][0] == "outcome":
            last = len(episode) - 1
        rendered = live_buffer[episode.start + first : episode.start + last + 1]
        credit = credit[first : last + 1]
        self._judged_to = max(self._judged_to, shown[-1][1])
        self._expected = favoured(float(credit @ rendered.rewards), "good", "bad")
        return (rendered.clip(credit),)

    def expected(self) -> Key | None:
        return self._expected

    def rescore(self, request: Request, done: Callable[[], object]) -> None:
        self.live_buffer.rescore(done)

    def _hold(self) -> float:
        return END_HOLD_SECONDS if self.live_buffer.at_end else 0.0


class Waiting(Live):
    """Live play that is only watched, since the labels that are left belong to checks."""

    def prompt(self, paused: bool) -> tuple[str, list[Hint]]:
        return "Nothing to answer for now. Training goes on, and a check will follow.", []

    def judge(self, key: Key, seen: float, paused: bool) -> tuple[Clip, ...]:
        raise Declined("The labels that are left are for checks. Press e for more.")


def _last_run(shown: list[tuple[float, int]], episode: range) -> tuple[list[float], list[int]]:
    """The times and steps shown of an episode, since it was last rewound."""
    times: list[float] = []
    steps: list[int] = []
    for at, step in reversed(shown):
        if step in episode and not (steps and step >= steps[-1]):
            times.append(at)
            steps.append(step)
        elif steps:
            break
    return times[::-1], steps[::-1]

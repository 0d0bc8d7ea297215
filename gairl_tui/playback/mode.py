"""The base class of playback modes, and the simplest one: clips that loop side by side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np

from engine.data.transitions import Array
from engine.feedback.clips import Clip
from engine.feedback.labels import Key
from engine.ipc.protocol import Command, Score
from engine.scenes.geometry import Scene
from engine.scenes.rendered_clip import RenderedClip

Answer = TypeVar("Answer")
Hint = tuple[str, str]  # a key, and what it does

RATING_HINTS = [("+", "good"), ("-", "bad")]
OUTCOME_HINTS = [("g", "goal"), ("x", "failed")]
CHOICE_HINTS = [("←", "left"), ("→", "right"), ("↓", "equal")]
SKIP: Hint = ("s", "skip")


class Request(Protocol):
    """Send a command. One of the callbacks is called later, in the console's own thread."""

    def __call__(
        self,
        command: Command[Answer],
        then: Callable[[Answer], object],
        otherwise: Callable[[str], object] | None = None,
    ) -> None: ...


class Declined(Exception):
    """Raised for a key that cannot be used. The message tells the trainer why."""


@dataclass(frozen=True)
class Picture:
    """One step, and its place in its clip or episode."""

    title: str
    scene: Scene
    rewards: (
        Array  # of the whole clip, or of the episode so far; NaN where they are not to be shown
    )
    position: int
    ending: str  # how the episode ends on this step, if it does
    growing: bool = False
    place: str = ""  # where the clip lies in its episode


def hidden(rewards: Array) -> Array:
    return np.full_like(rewards, np.nan)


def place_of(rendered: RenderedClip) -> str:

    if rendered.played_by or (start := rendered.start) is None:
        return ""
    if start == 0 and rendered.steps.ends[-1]:
        return ""
    whose = "ending its episode" if rendered.steps.ends[-1] else "of its episode"
    return f"steps {start + 1}-{start + len(rendered)} {whose}"


def ending_at(rendered: RenderedClip, row: int) -> str:
    return (
        "ended"
        if rendered.steps.terminations[row]
        else "time up"
        if rendered.steps.ends[row]
        else ""
    )


def favoured(advantage: float, above: Key, below: Key) -> Key | None:
    """The key that goes with a learned advantage. An untaught model has none."""
    return above if advantage > 1e-6 else below if advantage < -1e-6 else None


class PlaybackMode:
    """Decides which steps are on screen as time passes. This base class shows nothing."""

    choosing = False  # whether a key chooses between two pictures
    _changes = 0
    _waited = 0.0

    @property
    def version(self) -> int:
        """A value that changes whenever the pictures do."""
        return self._changes

    def pictures(self) -> list[Picture]:
        return []

    def prompt(self, paused: bool) -> tuple[str, list[Hint]]:
        return "", []

    def advance(self, seconds: float, speed: float) -> None:
        """Let time pass, at `speed` steps a second."""
        self._waited += seconds
        while self._waited >= (due := max(self._hold(), 1 / speed) - 1e-9):
            self._waited -= due
            if not self.step(1):
                self._waited = due  # The next step is shown as soon as it comes.
                break

    def step(self, by: int) -> bool:
        """Move one step on or back. Returns whether there was one."""
        return False

    def drawn(self, now: float) -> None:
        """Called when the present pictures have just been sent to the terminal."""

    def judge(self, key: Key, seen: float, paused: bool) -> tuple[Clip, ...]:
        """The clips that a key judges, if it was pressed on the pictures drawn at time `seen`."""
        raise Declined("There is nothing to judge yet.")

    def expected(self) -> Key | None:
        """The key that the reward model expected for what was last judged, if it had a view."""
        return None

    def skip(self) -> bool:
        """Go on without an answer. Returns whether there was a question to skip."""
        return False

    def rescore(self, request: Request, done: Callable[[], object]) -> None:
        """Bring the learned rewards up to date with the labels."""
        done()

    def _hold(self) -> float:
        """The least time for which the present step stays on screen."""
        return 0.0


class Loop(PlaybackMode):
    blind = False  # whether the learned reward is kept off the screen
    end_hold = 0.7  # seconds on the last step

    def __init__(
        self, rendered_clips: Sequence[RenderedClip] = (), titles: Sequence[str] = ()
    ) -> None:
        self.load(rendered_clips, titles)

    def load(self, rendered_clips: Sequence[RenderedClip], titles: Sequence[str]) -> None:
        self.rendered_clips, self.titles = rendered_clips, titles
        self.position, self._waited = 0, 0.0
        self.length = max(map(len, rendered_clips), default=0)
        self._changes += 1

    def pictures(self) -> list[Picture]:
        return list(map(self._picture, self.titles, self.rendered_clips))

    def _picture(self, title: str, rendered: RenderedClip) -> Picture:
        row = min(self.position, len(rendered) - 1)
        rewards = hidden(rendered.rewards) if self.blind else rendered.rewards
        ending, place = ending_at(rendered, row), place_of(rendered)
        return Picture(title, rendered.scenes[row], rewards, row, ending, place=place)

    def step(self, by: int) -> bool:
        if self.rendered_clips:
            self.position = (self.position + by) % self.length
            self._changes += 1
        return bool(self.rendered_clips)

    def rescore(self, request: Request, done: Callable[[], object]) -> None:
        if not (rendered_clips := self.rendered_clips):
            done()

        def rescored(rendered: RenderedClip) -> Callable[[Array], None]:
            def keep(rewards: Array) -> None:
                rendered.rewards[:] = rewards
                self._changes += 1
                if rendered is rendered_clips[-1]:
                    done()

            return keep

        for rendered in rendered_clips:
            request(Score(rendered.steps), rescored(rendered))

    def _hold(self) -> float:
        return self.end_hold if self.position == self.length - 1 else 0.0

"""Whole episodes: the one that opens a run, and those that a check asks about."""

from collections.abc import Callable

from engine.feedback.clips import Clip
from engine.feedback.labels import VERDICTS, Key
from engine.ipc import protocol, showing
from gairl_tui.playback.live import END_HOLD_SECONDS
from gairl_tui.playback.mode import CHOICE_HINTS, OUTCOME_HINTS, SKIP, Declined, Hint, Loop, Request
from gairl_tui.playback.questions import SIDES, Asking, Question

# How long a check's first question, and each later one, is on screen before it takes a key. An
# earlier key was meant for whatever was there before.
SETTLE_SECONDS = (1.5, 0.5)


class Opening(Loop):
    """One episode of the agent, played once before the first question. Then `done` is set."""

    blind, end_hold = True, END_HOLD_SECONDS

    def __init__(self, request: Request) -> None:
        super().__init__()
        self.done = False
        request(
            showing.ShowEpisode(),
            lambda episode: self.load([episode], ["A whole episode, before any teaching"]),
            lambda _: self.skip(),
        )

    def prompt(self, paused: bool) -> tuple[str, list[Hint]]:
        return "First, watch how the agent plays now. Questions on clips follow.", [SKIP]

    def step(self, by: int) -> bool:
        if by > 0 and self.rendered_clips and self.position == self.length - 1:
            self.done = True
            return False
        return super().step(by)

    def skip(self) -> bool:
        self.done = True
        return True

    def judge(self, key: Key, seen: float, paused: bool) -> tuple[Clip, ...]:
        raise Declined("This episode is only to watch. Press s to go to the questions.")


class Check(Asking):
    """A check's questions. `awaited` gives how many more answers the check takes."""

    end_hold = END_HOLD_SECONDS

    def __init__(self, request: Request, awaited: Callable[[], int]) -> None:
        super().__init__(request)
        self._awaited = awaited

    def prompt(self, paused: bool) -> tuple[str, list[Hint]]:
        if self._answered:
            doing = "Playing whole episodes for a check…" if self._awaited() else "Checking…"
            return doing, []
        if self.choosing:
            return "Check: which whole episode is better?", [*CHOICE_HINTS, SKIP]
        return "Check: was that the goal?", [*OUTCOME_HINTS, SKIP]

    def judge(self, key: Key, seen: float, paused: bool) -> tuple[Clip, ...]:
        if self._answered or not self._shown or self._shown[-1][1] is not self.question:
            raise Declined("This is a check, and its episodes were not on screen yet.")
        if seen < self._shown[-1][0] + SETTLE_SECONDS[len(self._shown) > 1]:
            raise Declined("This is a check. Watch to the end, and then answer.")
        if not self.choosing and VERDICTS[key][0] != "outcome":
            raise Declined("Use g if it reached the goal, or x if it did not.")
        self.judged, self._answered = self.question, True  # The next waits for `awaited` to fall.
        return tuple(rendered.clip() for rendered in self.judged)

    def rescore(self, request: Request, done: Callable[[], object]) -> None:
        done()

    def _suits(self, question: Question) -> bool:
        return question[0].played_by is not None

    def _wanted(self) -> protocol.Questions | None:
        """Only one is fetched ahead, since each is played on demand."""
        needed = self._awaited() > (not self._answered) and not self._waiting
        return protocol.Questions(1, checks=True) if needed else None

    def _move_on(self) -> None:
        if self._awaited():
            super()._move_on()

    def _show(self) -> None:
        self.choosing = len(self.question) > 1
        self.load(self.question, SIDES if self.choosing else ["A whole episode"])

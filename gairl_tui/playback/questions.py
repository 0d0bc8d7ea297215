"""Clips, or pairs of clips, that loop until they are judged or skipped."""

import time
from collections import deque

from engine.feedback.clips import Clip
from engine.feedback.labels import Key
from engine.ipc import protocol
from engine.scenes.rendered_clip import RenderedClip
from gairl_tui.playback.mode import OUTCOME_HINTS, RATING_HINTS, Declined, Hint, Loop, Request

BATCH = 4  # Questions are fetched ahead of a quick trainer, but go stale as labels come in.
RETRY_SECONDS = 1.0  # while there is too little play to ask about
SKIP: Hint = ("s", "skip")

Question = tuple[RenderedClip, ...]


class Questions(Loop):
    def __init__(self, request: Request, pairs: bool) -> None:
        super().__init__()
        self._request, self._pairs = request, pairs
        self._waiting: deque[Question] = deque()
        self._shown: deque[tuple[float, Question]] = deque(maxlen=16)
        self._question: Question = ()
        self._answered, self._fetching = True, False
        self._rest_until = 0.0
        self.judged: Question = ()  # the question that the last key answered
        self._move_on()

    def prompt(self, paused: bool) -> tuple[str, list[Hint]]:
        if self._answered:
            return "Choosing what to ask next…", []
        if self._pairs:
            return "Which is better?", [("←", "left"), ("→", "right"), ("↓", "equal"), SKIP]
        if self._question[0].steps.terminations[-1]:
            return "It ends here. Goal or failure?", [*OUTCOME_HINTS, *RATING_HINTS, SKIP]
        return "Better or worse than usual?", [*RATING_HINTS, *OUTCOME_HINTS, SKIP]

    def advance(self, seconds: float, speed: float) -> None:
        self._move_on()
        super().advance(seconds, speed)

    def drawn(self, now: float) -> None:
        if self._question and not (self._shown and self._shown[-1][1] is self._question):
            self._shown.append((now, self._question))

    def judge(self, key: Key, seen: float, paused: bool) -> tuple[Clip, ...]:
        earlier = [question for since, question in self._shown if since <= seen]
        if not earlier:
            raise Declined("No clip was on screen yet.")
        self.judged = earlier[-1]
        if self.judged is self._question:
            self.skip()
        return tuple(rendered.clip() for rendered in self.judged)

    def skip(self) -> None:
        self._answered = True
        self._move_on()

    def ask_again(self, question: Question) -> None:
        if len(question) == 1 + self._pairs:
            if not self._answered:
                self._waiting.appendleft(self._question)
            self._waiting.appendleft(question)
            self.skip()

    def withdraw(self, question: Question) -> None:
        """Stop asking a question whose label has been restored."""
        self._waiting = deque(each for each in self._waiting if each is not question)
        if question is self._question:
            self.skip()

    def _move_on(self) -> None:
        if self._answered and self._waiting:
            self._question, self._answered = self._waiting.popleft(), False
            self.load(self._question, ["← Left", "Right →"] if self._pairs else ["Clip"])
        if (
            len(self._waiting) < BATCH
            and not self._fetching
            and time.monotonic() > self._rest_until
        ):
            self._fetching = True
            self._request(protocol.Questions(BATCH, self._pairs), self._arrived)

    def _arrived(self, questions: list[Question]) -> None:
        self._waiting += questions
        self._fetching = False
        self._rest_until = 0.0 if questions else time.monotonic() + RETRY_SECONDS
        self._move_on()

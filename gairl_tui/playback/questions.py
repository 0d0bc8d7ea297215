"""Questions that loop until they are judged or skipped, and those about short clips."""

import time
from collections import deque

from engine.feedback.clips import Clip
from engine.feedback.labels import Key
from engine.ipc import protocol, showing
from engine.scenes.rendered_clip import RenderedClip
from gairl_tui.playback.mode import (
    CHOICE_HINTS,
    OUTCOME_HINTS,
    RATING_HINTS,
    SKIP,
    Declined,
    Hint,
    Loop,
    Request,
    favoured,
)

BATCH = 4  # Questions are fetched ahead of a quick trainer, but go stale as labels come in.
RETRY_SECONDS = 1.0  # while there is nothing to ask about
# A reference that stays the same need not be watched again, so it lasts this many questions.
REFERENCE_QUESTIONS = 8
SIDES = ["← Left", "Right →"]

Question = tuple[RenderedClip, ...]


class Asking(Loop):
    """A queue of questions. The reward model's view of each is hidden until it is answered."""

    blind = True

    def __init__(self, request: Request) -> None:
        super().__init__()
        self._request = request
        self._waiting: deque[Question] = deque()
        self._shown: deque[tuple[float, Question]] = deque(maxlen=16)
        self._answered, self._fetching = True, False
        self._rest_until = 0.0
        self.question: Question = ()
        self.judged: Question = ()  # the question that the last key answered

    def advance(self, seconds: float, speed: float) -> None:
        self._move_on()
        super().advance(seconds, speed)

    def drawn(self, now: float) -> None:
        if self.question and not (self._shown and self._shown[-1][1] is self.question):
            self._shown.append((now, self.question))

    def judge(self, key: Key, seen: float, paused: bool) -> tuple[Clip, ...]:
        earlier = [question for since, question in self._shown if since <= seen]
        if not earlier:
            raise Declined("No clip was on screen yet.")
        self.judged = earlier[-1]
        if self.judged is self.question:
            self.skip()
        return tuple(rendered.clip() for rendered in self.judged)

    def skip(self) -> bool:
        self._answered = True
        self._move_on()
        return True

    def ask_again(self, question: Question) -> None:
        if question and self._suits(question):
            if not self._answered:
                self._waiting.appendleft(self.question)
            self._waiting.appendleft(question)
            self.skip()

    def withdraw(self, question: Question) -> None:
        """Stop asking a question whose label has been restored."""
        self._waiting = deque(each for each in self._waiting if each is not question)
        if question is self.question:
            self.skip()

    def _suits(self, question: Question) -> bool:
        """Whether it is of the kind that is asked here."""
        raise NotImplementedError

    def _wanted(self) -> protocol.Questions | None:
        """The command that fetches more questions, if more are needed."""
        raise NotImplementedError

    def _show(self) -> None:
        """Load the pictures of `question`."""
        raise NotImplementedError

    def _move_on(self) -> None:
        if self._answered and self._waiting:
            self.question, self._answered = self._waiting.popleft(), False
            self._show()
        if not self._fetching and time.monotonic() > self._rest_until and (ask := self._wanted()):
            self._fetching = True
            self._request(ask, self._arrived)

    def _arrived(self, questions: list[Question]) -> None:
        questions = list(filter(self._suits, questions))
        self._waiting += questions
        self._fetching = False
        self._rest_until = 0.0 if questions else time.monotonic() + RETRY_SECONDS
        self._move_on()


class Questions(Asking):
    """Pairs of clips, or single clips that each play beside one of the agent's usual play."""

    def __init__(self, request: Request, pairs: bool) -> None:
        super().__init__(request)
        self.choosing = pairs
        self._reference: RenderedClip | None = None
        self._count = 0
        self._move_on()

    def prompt(self, paused: bool) -> tuple[str, list[Hint]]:
        if self._answered:
            return "Choosing what to ask next…", []
        if self.choosing:
            return "Which is better?", [*CHOICE_HINTS, SKIP]
        if self.question[0].steps.terminations[-1]:
            return "It ends here. Goal or failure?", [*OUTCOME_HINTS, *RATING_HINTS, SKIP]
        return "Better or worse than usual?", [*RATING_HINTS, *OUTCOME_HINTS, SKIP]

    def expected(self) -> Key | None:
        means = [float(rendered.rewards.mean()) for rendered in self.judged]
        if self.choosing:
            return favoured(means[0] - means[1], "left", "right")
        return favoured(means[0], "good", "bad")

    def _suits(self, question: Question) -> bool:
        return len(question) == 1 + self.choosing and not question[0].played_by

    def _wanted(self) -> protocol.Questions | None:
        return protocol.Questions(BATCH, self.choosing) if len(self._waiting) < BATCH else None

    def _show(self) -> None:
        if self.choosing:
            self.load(self.question, SIDES)
            return
        self._load_with_reference()
        self._count += 1
        if self._count % REFERENCE_QUESTIONS == 1:
            self._request(showing.ShowTypical(), self._refer_to)

    def _refer_to(self, reference: RenderedClip) -> None:
        """The first is shown at once. A later one waits for the next question."""
        first, self._reference = self._reference is None, reference
        if first:
            self._load_with_reference()

    def _load_with_reference(self) -> None:
        if self._reference is None:
            self.load(self.question, ["Clip"])
        else:
            self.load((*self.question, self._reference), ["Clip", "Usual play, to compare"])

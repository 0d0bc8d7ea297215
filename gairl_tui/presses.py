"""Tells a held key's auto-repeats from deliberate presses. Terminals report no key release."""

import math
from enum import Enum, auto

REPEAT_SECONDS = 0.11  # Keyboards repeat at least this quickly, and fingers do not.
FIRST_REPEAT_SECONDS = 0.75  # the longest that a keyboard waits before it starts repeating
PROOF = 3  # repeats in a row that prove a held key; a link may bunch up fewer presses


class Press(Enum):
    DELIBERATE = auto()
    DOUBTFUL = auto()  # deliberate, unless a REPEAT or HELD follows at once
    REPEAT = auto()
    HELD = auto()  # a repeat which shows that the last DELIBERATE was only the first repeat


class Presses:
    def __init__(self) -> None:
        self._key, self._time = "", -math.inf
        self._repeats, self._followed_one = 0, False

    def classify(self, key: str, time: float) -> Press:
        gap = time - self._time if key == self._key else math.inf
        self._key, self._time = key, time
        if gap >= REPEAT_SECONDS:
            self._repeats, self._followed_one = 0, gap < FIRST_REPEAT_SECONDS
            return Press.DELIBERATE
        self._repeats += 1
        if self._repeats < PROOF:
            return Press.DOUBTFUL
        return Press.HELD if self._followed_one and self._repeats == PROOF else Press.REPEAT

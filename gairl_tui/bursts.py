"""Tells pasted text from key presses, in terminals that have no bracketed paste.

Each key is delayed for a moment, to see whether text follows it. The keys that a trainer presses
quickly wait a few milliseconds. The others, which can undo or end something, wait long enough for
the next piece of a paste to cross a slow link.
"""

import math

from textual.events import Key

from gairl_tui.presses import FIRST_REPEAT_SECONDS, PROOF

TOGETHER_SECONDS = 0.008  # No fingers press two keys this close together.
COMMAND_SECONDS = 0.15
QUIET_SECONDS = 0.75  # a key this soon after pasted text counts as more of it
_LATEST_REPEAT = 2 * FIRST_REPEAT_SECONDS  # with time for a link that stalls
_PLAYBACK = frozenset(" ,.[]")
_QUICK = _PLAYBACK | frozenset("+=-gxs0123456789\b\x7f")


class Bursts:
    def __init__(self) -> None:
        self._held: list[Key] = []
        self._before: Key | None = None  # the last key, whether or not it was dropped
        self._pressed: Key | None = None  # the last that was let through
        self._text_until = -math.inf
        self.count = 0  # how many bursts of text there have been

    @property
    def holding(self) -> bool:
        return bool(self._held)

    @property
    def patience(self) -> float:
        """How long the delayed keys wait, after the last one, for another to follow."""
        return TOGETHER_SECONDS if self._all_in(_QUICK) else COMMAND_SECONDS

    def take(self, key: Key) -> list[Key]:
        """Delay or drop a key. Returns the earlier keys that have proved to be real presses."""
        before, self._before = self._before, key
        gap = key.time - before.time if before else math.inf
        presses = self.release() if gap > self.patience else []
        if key.time < self._text_until:
            # Only text prolongs the quiet period, or a trainer's repeated presses would stay
            # ignored.
            if gap < TOGETHER_SECONDS or (key.is_printable and key.character not in _QUICK):
                self._text_until = key.time + QUIET_SECONDS
            return presses
        self._held.append(key)
        if len(set(characters := self._characters())) > 1:
            together = gap < TOGETHER_SECONDS and not self._all_in(_QUICK)
            if together or len(characters) > PROOF:
                self._drop()
        return presses

    def release(self) -> list[Key]:
        """Return the delayed keys, once `patience` has passed with no other key."""
        if len(self._characters()) > PROOF and not (self._all_in(_PLAYBACK) or self._repeats()):
            self._drop()  # a row of one character, such as a rule of dashes
        presses, self._held = self._held, []
        self._pressed = presses[-1] if presses else self._pressed
        return presses

    def _repeats(self) -> bool:
        """Whether the delayed keys are auto-repeats of the last press."""
        last, first = self._pressed, self._held[0]
        return bool(last and last.key == first.key and first.time - last.time < _LATEST_REPEAT)

    def _drop(self) -> None:
        self._text_until, self._held = self._held[-1].time + QUIET_SECONDS, []
        self.count += 1

    def _characters(self) -> list[str]:
        """The delayed keys' characters. Arrows and function keys have none, so are never text."""
        return [key.character for key in self._held if key.character]

    def _all_in(self, characters: frozenset[str]) -> bool:
        return characters.issuperset(self._characters())

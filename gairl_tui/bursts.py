"""Telling pasted text from key presses, where the terminal does not mark a paste.

Each key is held for a moment, to see whether text follows it. The keys that a trainer presses
quickly are held for a few milliseconds. The others, which can undo or end something, are held
for long enough that the next piece of a paste can cross a slow link.
"""

import math

from textual.events import Key

from gairl_tui.presses import FIRST_REPEAT_SECONDS, PROOF

TOGETHER_SECONDS = 0.008  # No fingers press two keys this close together.
COMMAND_SECONDS = 0.15
QUIET_SECONDS = 0.75  # after text, in which a key is taken for another piece of it
_LATEST_REPEAT = 2 * FIRST_REPEAT_SECONDS  # with time for a link that stalls
_PLAYBACK = frozenset(" ,.[]")
_QUICK = _PLAYBACK | frozenset("+=-gxs")


class Bursts:
    def __init__(self) -> None:
        self._held: list[Key] = []
        self._before: Key | None = None  # the last key, whatever became of it
        self._pressed: Key | None = None  # the last that was let through
        self._text_until = -math.inf
        self.count = 0  # of the bursts so far

    @property
    def holding(self) -> bool:
        return bool(self._held)

    @property
    def patience(self) -> float:
        """For how long after the last key the held ones wait for another."""
        return TOGETHER_SECONDS if self._all_in(_QUICK) else COMMAND_SECONDS

    def take(self, key: Key) -> list[Key]:
        """Hold or drop a key. Returns the earlier ones that have proved to be presses."""
        before, self._before = self._before, key
        gap = key.time - before.time if before else math.inf
        presses = self.release() if gap > self.patience else []
        if key.time < self._text_until:
            # A trainer who goes on pressing keys must not keep the console deaf.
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
        """The held keys, once `patience` has passed with no other."""
        if len(self._characters()) > PROOF and not (self._all_in(_PLAYBACK) or self._repeats()):
            self._drop()  # a row of one character, such as a rule of dashes
        presses, self._held = self._held, []
        self._pressed = presses[-1] if presses else self._pressed
        return presses

    def _repeats(self) -> bool:
        """Whether the held keys go on from the last press, as those of a key held down do."""
        last, first = self._pressed, self._held[0]
        return bool(last and last.key == first.key and first.time - last.time < _LATEST_REPEAT)

    def _drop(self) -> None:
        self._text_until, self._held = self._held[-1].time + QUIET_SECONDS, []
        self.count += 1

    def _characters(self) -> list[str]:
        """Arrows and function keys have none, so they are never text by themselves."""
        return [key.character for key in self._held if key.character]

    def _all_in(self, characters: frozenset[str]) -> bool:
        return characters.issuperset(self._characters())

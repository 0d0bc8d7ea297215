"""Which snapshot is a run's result, and the evidence that it is better than the start."""

from dataclasses import asdict
from math import comb
from typing import Any, Self

import msgspec

from engine.config.methods import METHODS
from engine.data.serialisation import write_atomically
from engine.feedback.standings import Tally
from engine.runs.folder import Run

BY_CHANCE = 0.1  # A lead is called shown if tossed coins would give one as large this rarely.


class Verdict(msgspec.Struct, frozen=True):
    step: int  # of the result; 0 for the starting policy
    last: bool = True  # whether the result is the newest policy
    against_start: Tally = Tally()  # of the result or, if that is the start, of the newest policy
    picked: bool = False  # whether the trainer went back to it
    simulated: bool = False

    @property
    def shown(self) -> bool:
        """Whether the result is shown to beat the start, by a one-sided sign test."""
        wins, decided = self.against_start.wins, self.against_start.wins + self.against_start.losses
        as_many = sum(comb(decided, count) for count in range(wins, decided + 1))
        return self.step > 0 and as_many / 2**decided <= BY_CHANCE

    @property
    def words(self) -> str:
        tally, who = self.against_start, "The simulated teacher" if self.simulated else "You"
        count = f"to the start in {tally.wins} of {tally.total}"
        count += f", with {tally.ties} equal" * bool(tally.ties)
        if self.step == 0 and self.picked:
            return "The result is the starting policy, which you went back to."
        if self.step == 0 and not self.last:
            tried = f" {who} preferred the last policy {count}." * bool(tally.total)
            return f"The result is the starting policy: no later one was shown to be better.{tried}"
        which = "" if self.last else f"The result is the snapshot at step {self.step:,}. "
        if not tally.total:
            return f"{which}It is not shown to be better than the start: they were never compared."
        doubt = "" if self.shown else " That does not show that it is better."
        return f"{which}{who} preferred it {count}.{doubt}"

    def fields(self) -> dict[str, Any]:
        """For `--json`."""
        own = msgspec.structs.asdict(self) | {"against_start": asdict(self.against_start)}
        return own | {"shown": self.shown, "words": self.words}

    @classmethod
    def stated(cls, run: Run) -> Self | None:
        """The verdict to tell the user: that of a run's result, if its method takes labels."""
        if run.snapshot is not None or not METHODS[run.settings.method].uses_labels:
            return None
        return cls.load(run) or cls(run.last_step())

    def save(self, run: Run) -> None:
        write_atomically(run.verdict_path, msgspec.json.encode(self))

    @classmethod
    def load(cls, run: Run) -> Self | None:
        """None for a run that has none, whose result is its last policy."""
        try:
            return msgspec.json.decode(run.verdict_path.read_bytes(), type=cls)
        except (FileNotFoundError, msgspec.DecodeError):
            return None

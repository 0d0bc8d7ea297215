"""Labels a live run from a script, over the same protocol as the console."""

from concurrent.futures import wait
from difflib import get_close_matches
from pathlib import Path
from typing import Self

from engine.config.settings import Mode
from engine.errors import InputError, RunError
from engine.feedback.clips import Clip
from engine.feedback.labels import Key
from engine.feedback.quantities import Quantity
from engine.ipc.client import Client
from engine.ipc.protocol import (
    LEAVE_SECONDS,
    AddLabel,
    Answer,
    Command,
    Explain,
    Finish,
    Join,
    Leave,
    Quantities,
    Questions,
    Reason,
    Remove,
    SetAside,
)
from engine.runs.folder import find_run


class Labeller:
    """A connection to a run's engine. `by` is stored with each label."""

    def __init__(self, run: str | Path, by: str = "script") -> None:
        self._run = find_run(run).whole("label")
        self._client, self.by = Client(self._run.folder), by
        self._client.ask(Join((), by))

    def wanted(self) -> int:
        """Wait until training needs labels, and say how many. 0 once it has ended."""
        try:
            status = self._client.wait_until(
                lambda now: now.progress.labels_awaited > 0 or now.progress.finished
            )
        except RunError:
            if self._client.ended.result().reason in ("failed", "lost"):
                raise
            return 0
        return status.progress.labels_awaited

    def clips(self, count: int) -> list[Clip]:
        """Up to `count` clips of the agent's recent play, the most informative first."""
        return [clip for (clip,) in self._questions(count, pairs=False)]

    def pairs(self, count: int) -> list[tuple[Clip, ...]]:
        return self._questions(count, pairs=True)

    def questions(self, count: int) -> list[tuple[Clip, ...]]:
        """What the console would ask next: each is one clip to judge, or two to choose between.

        While the run is checking its policy, they are whole episodes.
        """
        return self._questions(count, self._run.settings.mode == "pairs", checks=True)

    def label(self, key: Key, *clips: Clip) -> int:
        """Store a label, and return its id once it is on disk."""
        mode: Mode = "pairs" if len(clips) == 2 else "clips"
        return self._client.ask(AddLabel(key, clips, mode, self.by)).id

    def reasons(self) -> list[Reason]:
        """What the model thinks is wanted. Confirm one with `reason(it.key, it.quantity)`."""
        return self._ask_when_open(Explain()).reasons

    def quantities(self) -> dict[str, Quantity]:
        """What can be named as a reason: observations, their sizes, and relations."""
        return self._ask_when_open(Quantities())

    def reason(self, key: Key, quantity: Quantity | str) -> int:
        """Say that "more" or "less" of a quantity is better, or "neither". Returns the id."""
        if isinstance(quantity, str):
            if quantity not in (known := self.quantities()):
                near = "; ".join(get_close_matches(quantity, known, cutoff=0))
                raise InputError(f"No quantity is called '{quantity}'. The nearest are: {near}.")
            quantity = known[quantity]
        return self._ask_when_open(AddLabel(key, (), by=self.by, quantity=quantity)).id

    def set_aside(self, by: str) -> int:
        """Take a trainer's labels out of force, and say how many they are."""
        return self._ask_when_open(SetAside(by))

    def bring_back(self, by: str) -> int:
        return self._ask_when_open(SetAside(by, back=True))

    def undo(self, label_id: int) -> None:
        self._client.ask(Remove(label_id))

    def finish(self) -> None:
        """Let training go to its end with the labels given so far."""
        self._client.ask(Finish())

    def close(self) -> None:
        wait([self._client.send(Leave())], LEAVE_SECONDS)
        self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _questions(self, count: int, pairs: bool, checks: bool = False) -> list[tuple[Clip, ...]]:
        asked = self._ask_when_open(Questions(count, pairs, checks))
        return [tuple(rendered.clip() for rendered in rendered_clips) for rendered_clips in asked]

    def _ask_when_open(self, command: Command[Answer]) -> Answer:
        self._client.wait_until(lambda now: now.open)
        return self._client.ask(command)

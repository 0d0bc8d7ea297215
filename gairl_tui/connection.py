"""The console's connection to an engine, which may be starting, running or gone."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from engine.config.settings import PERSON
from engine.errors import InputError, RunError
from engine.ipc.client import Client, launch
from engine.ipc.protocol import (
    LEAVE_SECONDS,
    AddLabel,
    Command,
    Ended,
    Entry,
    Join,
    Leave,
    Remove,
    Restore,
    Status,
)
from engine.runs.folder import Run
from engine.runs.holder import identity

Answer = TypeVar("Answer")


class Connection:
    """Connects to a run's engine, and starts one if the run has none."""

    def __init__(self, run: Run, name: str = PERSON) -> None:
        self.name = name  # of the trainer, which each label will bear
        self.run, self._identity = run, identity(run.folder)
        self.client: Client | None = None
        self._listening = launch(run.folder)
        self._own: list[int] | None = None  # its labels' ids, which a restarted engine must be told

    def open(self, listener: Callable[[Status | Ended], object] | None = None) -> Client:
        """Blocks until the engine listens. If the last one has ended, another is started."""
        if self.client:
            self.close()
            if identity(self.run.folder) != self._identity:
                raise RunError(
                    f"{self.run.folder} was moved or deleted. Attach to it by its new name."
                )
            self._listening = launch(self.run.folder)
        self._listening.result()
        client = Client(self.run.folder, listener)
        own = None if self._own is None else tuple(self._own)
        client.send(Join(own, self.name)).add_done_callback(self._note_joined)
        self.client = client
        return client

    def send(self, command: Command[Answer]) -> Future[Answer]:
        if self.client:
            named: Command[Any] = (
                replace(command, by=self.name) if isinstance(command, AddLabel) else command
            )
            answer = self.client.send(named)
            if isinstance(command, AddLabel | Remove | Restore):
                answer.add_done_callback(self._note_own)
            return answer
        declined: Future[Answer] = Future()
        declined.set_exception(RunError("The engine is still starting."))
        return declined

    def quit(self) -> Ended | None:
        """Stop the engine and wait until it has saved. None if it stays for another teacher."""
        with suppress(InputError):  # It has gone already.
            client = self.client or self.open()
            with suppress(RunError, TimeoutError):  # It has ended or hung, which `stop` deals with.
                if client.send(Leave()).result(LEAVE_SECONDS):
                    return None
            return client.stop()
        return Ended("stopped")

    def close(self) -> None:
        if self.client:
            self.client.send(Leave())
            self.client.close()

    def _note_joined(self, answer: Future[list[int]]) -> None:
        if not answer.exception():
            self._own = answer.result()

    def _note_own(self, answer: Future[Any]) -> None:
        if self._own is not None and not answer.exception():
            entry: Entry = answer.result()
            self._own.append(entry.id)

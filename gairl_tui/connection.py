"""The console's hold on an engine, which may be starting, running or gone."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

from engine.client import Client, launch
from engine.errors import InputError, RunError
from engine.protocol import Command, Ended, Status
from engine.runs import Run

Answer = TypeVar("Answer")


class Connection:
    """Making one starts an engine on the run, unless it has one."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.client: Client | None = None
        self._listening = launch(run.folder)

    def open(self, listener: Callable[[Status | Ended], object] | None = None) -> Client:
        """Blocks until the engine listens. If the last one has ended, another is started."""
        if self.client:
            self.close()
            self._listening = launch(self.run.folder)
        self._listening.result()
        self.client = Client(self.run.folder, listener)
        return self.client

    def send(self, command: Command[Answer]) -> Future[Answer]:
        if self.client:
            return self.client.send(command)
        declined: Future[Answer] = Future()
        declined.set_exception(RunError("The engine is still starting."))
        return declined

    def stop(self) -> Ended:
        """Wait until the engine has saved."""
        with suppress(InputError):  # It has gone already.
            return (self.client or self.open()).stop()
        return Ended("stopped")

    def close(self) -> None:
        if self.client:
            self.client.close()

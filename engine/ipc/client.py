"""The client's connection to an engine, for the console and for scripts. It loads no simulator."""

import itertools
import os
import secrets
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from multiprocessing import AuthenticationError
from multiprocessing.managers import BaseManager, RemoteError
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Self, TypeVar

from engine.data.links import unshare
from engine.errors import InputError, RunError
from engine.ipc.protocol import Command, Ended, Reply, Status, Stop
from engine.runs.address import Address, elsewhere, is_listening
from engine.runs.checkpoints import check_resumable
from engine.runs.folder import Run

POLL_SECONDS = 0.25
_HUNG_UP = (OSError, EOFError, AuthenticationError, RemoteError)

Answer = TypeVar("Answer")


class _Queues(BaseManager):
    pass


_Queues.register("commands")
_Queues.register("events")


class Client:
    """A connection to a live run. `listener` is called with each event, in another thread."""

    def __init__(
        self, run_folder: Path, listener: Callable[[Status | Ended], object] | None = None
    ) -> None:
        self.status: Status | None = None
        self.ended: Future[Ended] = Future()
        self._listener, self._name = listener, secrets.token_hex(8)
        self._tickets = itertools.count()
        self._awaited: dict[int, Future[Any]] = {}
        self._outbox: SimpleQueue[tuple[str, int, Command[Any]] | None] = SimpleQueue()
        self._lock, self._leaving = threading.Lock(), False
        absent = elsewhere(run_folder) or InputError(f"No engine is running {run_folder}.")
        if (address := Address.of(run_folder)) is None:
            raise absent
        queues: Any = _Queues(str(address.socket_path), address.key)
        try:
            queues.connect()
            commands, events = queues.commands(), queues.events(self._name)
        except _HUNG_UP as error:
            raise absent from error
        threading.Thread(target=self._write, args=[commands], daemon=True).start()
        threading.Thread(target=self._read, args=[events], daemon=True).start()

    def send(self, command: Command[Answer]) -> Future[Answer]:
        """Never blocks. If the engine ends before it answers, the future raises RunError."""
        future: Future[Answer] = Future()
        future.set_running_or_notify_cancel()
        with self._lock:
            if self.ended.done():
                future.set_exception(RunError("The engine has stopped."))
            else:
                self._awaited[ticket := next(self._tickets)] = future
                self._outbox.put((self._name, ticket, command))
        return future

    def ask(self, command: Command[Answer]) -> Answer:
        return self.send(command).result()

    def wait_until(self, ready: Callable[[Status], bool]) -> Status:
        """Wait for a status that meets a condition, such as `lambda status: status.open`."""
        while not (self.status and ready(self.status)):
            if self.ended.done() and not (self.status and ready(self.status)):
                raise RunError(self.ended.result().message or "The engine has stopped.")
            time.sleep(0.02)
        return self.status

    def stop(self) -> Ended:
        """Have the engine save and exit, and wait until it has saved."""
        self.send(Stop())
        return self.ended.result()

    def close(self) -> None:
        """Disconnect, and leave the engine running."""
        self._leaving, self._listener = True, None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _write(self, commands: Any) -> None:
        while request := self._outbox.get():
            try:
                commands.put(request)
            except Exception as error:  # The engine is gone, or the command cannot be pickled.
                self._settle(Reply(request[1], error=RunError(f"Could not send: {error!r}")))

    def _read(self, events: Any) -> None:
        ended = None
        with suppress(*_HUNG_UP):
            while not (ended or self._leaving):
                for event in events.get(POLL_SECONDS):
                    match event:
                        case Reply():
                            self._settle(event)
                        case Status():
                            self.status = event
                            self._tell(event)
                        case Ended():
                            ended = event
        ended = ended or Ended("lost", "The engine ended without warning.")
        with self._lock:
            self.ended.set_result(ended)
        self._outbox.put(None)
        self._tell(ended)
        for ticket in list(self._awaited):
            self._settle(Reply(ticket, error=RunError(ended.message or "The engine has stopped.")))

    def _tell(self, news: Status | Ended) -> None:
        if listener := self._listener:
            listener(news)

    def _settle(self, reply: Reply) -> None:
        if future := self._awaited.pop(reply.ticket, None):
            if reply.error:
                future.set_exception(reply.error)
            else:
                future.set_result(reply.answer)


def launch(run_folder: Path) -> Future[None]:
    """Start an engine that outlives this terminal, unless the run has one.

    The future is done once the engine listens.
    """
    listening: Future[None] = Future()
    listening.set_running_or_notify_cancel()
    if is_listening(run_folder):
        listening.set_result(None)
        return listening
    if refusal := elsewhere(run_folder):
        raise refusal
    check_resumable(run := Run(run_folder))
    log_path = run.log_path
    try:
        unshare(log_path)
        with log_path.open("ab") as log:
            process = subprocess.Popen(
                # -P: a stray engine.py in the working folder must not shadow this package.
                [sys.executable, "-P", "-m", "engine.service.daemon", str(run_folder.resolve())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | {"PYTHONUNBUFFERED": "1"},
                start_new_session=True,
            )
    except OSError as error:
        raise RunError(f"Could not start an engine on {run_folder}: {error.strerror}.") from error

    def watch() -> None:
        while process.poll() is None and not is_listening(run_folder):
            time.sleep(0.02)
        if is_listening(run_folder):
            listening.set_result(None)
        else:
            last_words = f"{run_folder} was moved or deleted."
            with suppress(OSError):
                last_words = log_path.read_text(errors="replace").strip().rpartition("\n")[2]
            listening.set_exception(RunError(f"The engine did not start. {last_words}"))
        process.wait()

    threading.Thread(target=watch, daemon=True).start()
    return listening

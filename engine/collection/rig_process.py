"""Runs a `RigDriver` in a process of its own, where learning cannot hold up a step.

Unlike a worker, it answers several calls at once, and closes its task if the engine dies.
"""

import gc
import itertools
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

from engine.collection.rig_driver import RigDriver
from engine.envs.workers import ONE_THREAD, attempt
from engine.errors import InputError, RunError

CLOSING_SECONDS = 10.0  # for a task to finish its step and close, before its process is killed
SWITCH_SECONDS = 0.0005  # the longest that drawing a clip keeps a step from the interpreter
_OPENED, _STEPPED = -1, -2  # the tickets under which opening and stepping report
# These may wait or take long, so each gets a thread. The others are done in the order sent.
_SLOW = ("take", "episode", "scenes", "recovered")


class RigProcess:
    """With `in_process`, the driver gets a thread of this process instead."""

    def __init__(self, build: Callable[[], RigDriver], in_process: bool) -> None:
        self._pipe, theirs = Pipe()
        self._process: subprocess.Popen | None = None
        self._tickets, self._lock = itertools.count(), threading.Lock()
        self.stepped: Future[None] = Future()  # done once the task is closed, or has failed
        opened: Future[None] = Future()
        self._awaited: dict[int, Future[Any]] = {_OPENED: opened, _STEPPED: self.stepped}
        self._gone: RunError | None = None
        self._outbox: SimpleQueue[tuple | None] = SimpleQueue()
        if in_process:
            threading.Thread(target=_serve, args=[theirs, build], daemon=True).start()
        else:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env=os.environ | ONE_THREAD,
                process_group=0,
            )
            theirs.close()
            self._pipe.send(sys.path)
            self._pipe.send(build)
        for work in (self._read, self._write):
            threading.Thread(target=work, daemon=True).start()
        try:
            _result(opened)
        except BaseException:
            self.close()
            raise

    def tell(self, method: str, *arguments: Any) -> None:
        """It never blocks, so a signal handler may call it."""
        self._outbox.put((None, method, arguments))

    def call(self, method: str, *arguments: Any) -> Any:
        answer: Future[Any] = Future()
        with self._lock:
            if self._gone:
                raise self._gone
            self._awaited[ticket := next(self._tickets)] = answer
        self._outbox.put((ticket, method, arguments))
        return _result(answer)

    def close(self) -> None:
        self._outbox.put(None)
        try:
            with suppress(TimeoutError):
                self.stepped.exception(CLOSING_SECONDS)
        finally:
            if self._process and self._process.returncode is None:
                with suppress(ProcessLookupError, PermissionError):  # It has ended by itself.
                    os.killpg(self._process.pid, signal.SIGKILL)
                self._process.wait()

    def _write(self) -> None:
        with suppress(OSError):
            while request := self._outbox.get():
                self._pipe.send(request)
            self._pipe.send(None)

    def _read(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                ticket, answer = self._pipe.recv()
                future = self._awaited.pop(ticket)
                failed = isinstance(answer, Exception)
                future.set_exception(answer) if failed else future.set_result(answer)
        with self._lock:
            self._gone = RunError("The rig's process has ended.")
        for future in self._awaited.values():
            future.set_exception(self._gone)


def _result(future: Future[Any]) -> Any:
    while True:
        with suppress(TimeoutError):  # A thread can be interrupted only between waits.
            return future.result(0.25)


def _serve(
    pipe: Connection,
    build: Callable[[], RigDriver],
    on_open: Callable[[RigDriver], object] = lambda _: None,
    on_hang_up: Callable[[], object] = lambda: None,
) -> None:
    """Drive the rig in this thread, and take the engine's calls in others."""
    sending, drivers = threading.Lock(), []

    def answer(ticket: int | None, call: Callable[[], Any]) -> None:
        try:
            found = attempt(call)
        except (InputError, RunError) as error:
            found = error
        if ticket is not None:
            with sending, suppress(OSError):
                pipe.send((ticket, found))

    def listen(driver: RigDriver) -> None:
        with ThreadPoolExecutor(8) as threads:
            with suppress(EOFError, OSError):
                while request := pipe.recv():
                    ticket, method, arguments = request
                    job = partial(answer, ticket, partial(getattr(driver, method), *arguments))
                    threads.submit(job) if method in _SLOW else job()
            driver.halt()
            on_hang_up()

    with pipe:
        answer(_OPENED, lambda: drivers.append(build()))
        for driver in drivers:
            on_open(driver)
            listener = threading.Thread(target=listen, args=[driver], daemon=True)
            listener.start()
            answer(_STEPPED, driver.run)
            listener.join()


def _settle(driver: RigDriver) -> None:
    gc.freeze()  # A collection that scanned every module would make a step late.
    sys.setswitchinterval(SWITCH_SECONDS)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: driver.halt())


def _die_soon() -> None:
    """In case the task hangs, and its engine is not there to kill it."""
    signal.alarm(round(CLOSING_SECONDS))


if __name__ == "__main__":
    engine = Connection(int(sys.argv[1]))
    os.set_inheritable(engine.fileno(), False)
    with suppress(EOFError):
        sys.path[:] = engine.recv()
        _serve(engine, engine.recv(), _settle, _die_soon)

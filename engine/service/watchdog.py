"""Ending an engine that was asked to stop, but is stuck in its environment or in a long fit."""

import ctypes
import os
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Self

from engine.errors import RunError

GRACE_SECONDS = 4.0  # to reach the end of an update, where a checkpoint can be written
UNWIND_SECONDS = 3.0  # for an interruption to take effect
POLL_SECONDS = 0.1
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_KEPT = "Every label is kept, and so is the last checkpoint."


class Abandoned(RunError):
    """Raised when a stop cannot wait for the end of a fit. Nothing is wrong with the run."""


class _Interruption(BaseException):
    """Interrupts a stuck thread. It is not an Exception, which an environment might catch."""


class Watchdog:
    """A context that interrupts its thread if that is still inside some seconds after a stop.

    `stopping` is polled from another thread. The interruption leaves the block as a RunError that
    names the cause. Native code cannot be interrupted: if the main thread is stuck there, the error
    is passed to `last_words`, and the process exits.
    """

    def __init__(
        self, stopping: Callable[[], bool], last_words: Callable[[RunError], object]
    ) -> None:
        self._stopping, self._last_words = stopping, last_words
        self._cause: RunError | None = None
        self._left, self._leaving = threading.Event(), threading.Lock()

    def __enter__(self) -> Self:
        self._watched = threading.get_ident()
        self._is_main = threading.current_thread() is threading.main_thread()
        self._open = stack = ExitStack()
        self._signals, writer = map(stack.enter_context, socket.socketpair())
        self._signals.setblocking(False)
        writer.setblocking(False)
        if self._is_main:  # Signal handlers wait for native code, but the wakeup fd does not.
            stack.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(writer.fileno()))
            usual = signal.signal(signal.SIGURG, lambda *_: None)
            stack.callback(signal.signal, signal.SIGURG, usual or signal.SIG_DFL)
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        # The block ended before the interruption came.
        with suppress(_Interruption), self._leaving:
            self._left.set()
        self._left.set()
        self._thread.join()
        self._open.close()
        if isinstance(error, _Interruption) and self._cause:
            raise self._cause from None

    def _watch(self) -> None:
        while not (self._stopping() or self._signalled()):
            if self._left.wait(POLL_SECONDS):
                return
        cause = self._wait(GRACE_SECONDS)
        while cause:
            self._cause = self._cause or cause
            self._interrupt()
            if (cause := self._wait(UNWIND_SECONDS)) and self._is_main:
                try:
                    self._last_words(self._cause)
                    print(f"Error: {self._cause}", file=sys.stderr, flush=True)
                finally:
                    os._exit(1)

    def _signalled(self) -> bool:
        try:
            return any(number in STOP_SIGNALS for number in self._signals.recv(64))
        except BlockingIOError:
            return False

    def _wait(self, seconds: float) -> RunError | None:
        """Wait that long, and for any save. Return what the thread is stuck in, or None if done."""
        deadline = time.monotonic() + seconds
        while not self._left.wait(POLL_SECONDS):
            self._stopping()
            if time.monotonic() > deadline and (cause := self._diagnose()):
                return cause
        return None

    def _diagnose(self) -> RunError | None:
        stack = list(traceback.walk_stack(sys._current_frames()[self._watched]))
        modules = {frame.f_globals.get("__name__", "") for frame, _ in stack}
        in_environment = any(
            name.startswith(("engine.envs.", "engine.collection.", "gymnasium."))
            for name in modules
        )
        if in_environment or "engine.teachers.objectives" in modules:
            culprit = "environment" if in_environment else "teacher"
            frame, line = stack[0]
            in_worker = "multiprocessing.connection" in modules
            place = "" if in_worker else f" at {frame.f_code.co_filename}:{line}"
            return RunError(
                f"The {culprit} hung or is very slow{place}: it had not answered "
                f"{GRACE_SECONDS:g} seconds after the request to stop. {_KEPT}"
            )
        saving = any(frame.f_code.co_name == "save" for frame, _ in stack)
        if saving or modules & {"engine.data.serialisation", "engine.feedback.journal"}:
            return None
        return Abandoned(f"Stopped in the middle of a long fit, which was abandoned. {_KEPT}")

    def _interrupt(self) -> None:
        with self._leaving:
            if not self._left.is_set():
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(self._watched), ctypes.py_object(_Interruption)
                )
                if self._is_main:  # A signal also wakes it from a sleep or a read.
                    signal.pthread_kill(self._watched, signal.SIGURG)

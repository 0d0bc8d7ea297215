"""One engine's hold on a run: its lock, its log, its socket and its training."""

import logging
import shlex
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from types import FrameType
from typing import Self

from filelock import FileLock, Timeout

from engine.client import LOG_NAME
from engine.errors import InputError, RunError
from engine.progress import Progress
from engine.protocol import SWITCH_SECONDS, Ended
from engine.runs import Run
from engine.service import Service

log = logging.getLogger("engine")

HANDOVER_SECONDS = 3.0  # for an engine that is on its way out to let go of the run
FIRST_PICTURE_SECONDS = 5.0
POLL_SECONDS = 0.05


class Session:
    """Iterate over it, inside `with`, to train until the run is finished or asked to stop.

    Either way the run is saved when the iteration ends, and `ended` says which it was.
    SIGINT, SIGTERM and SIGHUP ask it to stop; `signal` then holds the number. An `attended`
    session was started for a console, and outlasts training for as long as one is attached.
    """

    def __init__(self, run: Run, attended: bool = False) -> None:
        self.run, self.attended = run, attended
        self.ended = Ended("stopped")
        self.signal: int | None = None

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._lock(stack)
            self._keep_log(stack)
            stack.enter_context(catching_signals(self._on_signal))
            stack.callback(sys.setswitchinterval, sys.getswitchinterval())
            sys.setswitchinterval(SWITCH_SECONDS)
            demos = self.run.load_demos()
            self.service = Service(self.run, demos)
            stack.push(self._hang_up)
            if self.attended:
                self.service.pictured.wait(FIRST_PICTURE_SECONDS)
            from engine.loop import Training  # Loading torch takes seconds, so clients come first.

            self.training = stack.enter_context(closing(Training(self.run, demos)))
            self.service.attend(self.training)
            log.info("Holding the run at step %d.", self.training.steps)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *details: object) -> None:
        self._stack.__exit__(*details)  # type: ignore[arg-type]

    def __iter__(self) -> Iterator[Progress]:
        service, minutes = self.service, self.run.settings.idle_minutes
        for progress in self._progress():
            service.report()
            if not (progress.labels_awaited or progress.finished):
                service.stir()
            yield progress
            if service.stopping or self.signal:
                break
            if service.idle_seconds > 60 * minutes:
                self.ended = Ended("idle", f"No key came for {minutes:g} minutes.")
                break
        self.training.save()
        if self.training.finished and not (self.attended or service.stopping):
            self.ended = Ended("finished")

    def _progress(self) -> Iterator[Progress]:
        while True:
            yield from self.training.advance()
            while self.training.finished:
                if not (self.attended and self.service.server.clients()):
                    return
                time.sleep(POLL_SECONDS)
                yield self.training.progress()

    def _lock(self, stack: ExitStack) -> None:
        folder = self.run.folder
        try:
            stack.enter_context(FileLock(folder / "engine.lock", HANDOVER_SECONDS))
        except Timeout:
            name = shlex.quote(str(folder))
            raise InputError(
                f"Another engine is running {folder}. "
                f"Watch it with `gairl attach {name}`, or end it with `gairl stop {name}`."
            ) from None
        except OSError as error:
            raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error

    def _keep_log(self, stack: ExitStack) -> None:
        handler = logging.FileHandler(self.run.folder / LOG_NAME, encoding="utf-8")
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        stack.callback(_close_log, handler)
        stack.callback(log.removeHandler, handler)
        stack.callback(log.setLevel, log.level)
        log.addHandler(handler)
        log.setLevel(logging.INFO)

    def _on_signal(self, number: int, _: FrameType | None) -> None:
        if number == self.signal == signal.SIGINT:  # A second Ctrl-C does not wait for the save.
            raise KeyboardInterrupt
        self.signal = number

    def _hang_up(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, InputError | RunError):
            self.ended = Ended("failed", str(error))
        elif isinstance(error, Exception):
            log.error("The engine failed.", exc_info=error)
            self.ended = Ended("failed", f"{error!r}. See {self.run.folder / LOG_NAME}.")
        log.info("Letting go of the run: %s. %s", self.ended.reason, self.ended.message)
        self.service.close(self.ended)


@contextmanager
def catching_signals(handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    """Meanwhile the signals that would end this process go to `handler`, in the main thread."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                    stack.callback(signal.signal, number, signal.signal(number, handler))
        yield


def _close_log(handler: logging.Handler) -> None:
    with suppress(OSError):  # A full disk must not hide how the run itself ended.
        handler.close()

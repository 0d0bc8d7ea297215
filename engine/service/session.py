"""An engine's session on one run: its lock, its log, its socket and its training."""

import logging
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from types import FrameType
from typing import Self

from engine.collection.rig import Rig
from engine.data.links import unshare
from engine.errors import InputError, RunError, describe_exception
from engine.ipc.protocol import SWITCH_SECONDS, Ended
from engine.runs.checkpoints import check_resumable, keep_other_policy
from engine.runs.folder import Run
from engine.runs.hold import Hold
from engine.runs.progress import Progress
from engine.service.handlers import Service
from engine.service.watchdog import STOP_SIGNALS, Abandoned, Watchdog
from engine.text import escape_controls

log = logging.getLogger("engine")

HANDOVER_SECONDS = 3.0  # how long to wait for an exiting engine to release the run
FIRST_PICTURE_SECONDS = 5.0
POLL_SECONDS = 0.05


class Session:
    """Iterate over it, inside `with`, to train until the run is finished or asked to stop.

    Either way the run is saved when the iteration ends, and `ended` says which it was.
    SIGINT, SIGTERM and SIGHUP ask it to stop; `signal` then holds the number. An `attended`
    session was started for a console, and outlasts training for as long as one is attached.

    A stop that cannot wait for the save raises RunError: see `Watchdog`. Once the session is
    entered, write to the run through `run`, whose paths follow a folder that is moved.
    """

    def __init__(self, run: Run, attended: bool = False) -> None:
        self.run, self.attended, self._name = run, attended, str(run.folder.absolute())
        self.ended = Ended("stopped")
        self.signal: int | None = None
        self._rig: Rig | None = None

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._take_hold(stack)
            self._keep_log(stack)
            stack.enter_context(catching_signals(self._on_signal))
            stack.callback(sys.setswitchinterval, sys.getswitchinterval())
            sys.setswitchinterval(SWITCH_SECONDS)
            demos = self.run.load_demos()
            if self.run.settings.one_instance:
                self._rig = stack.enter_context(closing(Rig(self.run.settings, self._name)))
            self.service = Service(self.run, demos, self._rig, self.attended)
            stack.push(self._hang_up)
            if self.attended:
                self.service.pictured.wait(FIRST_PICTURE_SECONDS)
            # Imported late, so that clients can connect during the seconds that torch takes to
            # load.
            from engine.training.loop import Training

            stack.enter_context(Watchdog(self._poll, self._conclude))
            with _refusing_exit():
                self.training = stack.enter_context(
                    closing(Training(self.run, demos, rig=self._rig))
                )
            keep_other_policy(self.run, self.training.result()[1])
            self.service.attach_training(self.training)
            self.service.mind_rig()
            if self.signal and self._rig:
                self._rig.halt()
            log.info("Holding the run at step %d.", self.training.steps)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *details: object) -> None:
        self._stack.__exit__(*details)  # type: ignore[arg-type]

    def __iter__(self) -> Iterator[Progress]:
        service, minutes = self.service, self.run.settings.idle_minutes
        for progress in self._progress():
            self._hold.locate()  # Raises if the run was deleted, to stop waiting for keys.
            service.report()
            paused = self._rig and self._rig.activity == "paused"
            if not (progress.labels_awaited or progress.finished or paused):
                service.touch()
            yield progress
            if service.stopping or self.signal:
                break
            if service.idle_seconds > 60 * minutes:
                self.ended = Ended("idle", f"No key came for {minutes:g} minutes.")
                break
        with _refusing_exit():
            self.training.halt()
            self.training.save()
        if self.training.finished and not (self.attended or service.stopping):
            self.ended = Ended("finished")

    def _progress(self) -> Iterator[Progress]:
        while True:
            with _refusing_exit():
                yield from self.training.advance()
            while self.training.finished:
                if not (self.attended and self.service.server.clients()):
                    return
                time.sleep(POLL_SECONDS)
                yield self.training.progress()

    def _take_hold(self, stack: ExitStack) -> None:
        check_resumable(self.run)
        self._hold = stack.enter_context(closing(Hold(self.run.folder, HANDOVER_SECONDS)))
        self.run = run = Run(self._hold.folder)
        for appended in (run.journal_path, run.metrics_path, run.log_path):
            unshare(appended)

    def _poll(self) -> bool:
        """Send the lock's heartbeat, and return whether the session should end."""
        self._hold.beat()
        with suppress(RunError):  # If the rig's process has gone, training says so.
            self.service.mind_rig()
        ending = bool(self.signal or self.service.stopping or self._hold.is_lost())
        if ending and self._rig:
            self._rig.halt()
        return ending

    def _keep_log(self, stack: ExitStack) -> None:
        handler = logging.FileHandler(self.run.log_path, encoding="utf-8")
        handler.setFormatter(_EscapingFormatter("%(asctime)s %(levelname)s %(message)s"))
        stack.callback(_close_log, handler)
        stack.callback(log.removeHandler, handler)
        stack.callback(log.setLevel, log.level)
        log.addHandler(handler)
        log.setLevel(logging.INFO)

    def _on_signal(self, number: int, _: FrameType | None) -> None:
        if number == self.signal == signal.SIGINT:  # A second Ctrl-C does not wait for the save.
            raise KeyboardInterrupt
        self.signal = number
        if self._rig:
            self._rig.halt()

    def _hang_up(self, _: object, error: BaseException | None, __: object) -> None:
        self._conclude(error)

    def _conclude(self, error: BaseException | None) -> None:
        if self._rig:
            self._rig.halt()
        if isinstance(error, Abandoned):
            self.ended = Ended("stopped", str(error))
        elif isinstance(error, InputError | RunError):
            self.ended = Ended("failed", str(error))
        elif isinstance(error, Exception):
            log.error("The engine failed.", exc_info=error)
            self.ended = Ended("failed", f"{error!r}. See {self.run.log_path}.")
        log.info("Letting go of the run: %s. %s", self.ended.reason, self.ended.message)
        self.service.close(self.ended)


@contextmanager
def catching_signals(handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    """Within this context, send stop signals to `handler`. It works only in the main thread."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in STOP_SIGNALS:
                # Under nohup, SIGHUP stays ignored.
                if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                    stack.callback(signal.signal, number, signal.signal(number, handler))
        yield


@contextmanager
def _refusing_exit() -> Iterator[None]:
    """Turn `sys.exit` in an environment or a teacher file into an error, not a false success."""
    try:
        yield
    except SystemExit as error:
        raise RunError(f"Training was ended by {describe_exception(error)}.") from error


class _EscapingFormatter(logging.Formatter):
    """The log is read in terminals, and may quote a user's names and exceptions."""

    def format(self, record: logging.LogRecord) -> str:
        return escape_controls(super().format(record))


def _close_log(handler: logging.Handler) -> None:
    with suppress(OSError):  # A full disk must not hide how the run itself ended.
        handler.close()

"""Objects that live in processes of their own, so that simulators run on every core."""

import fcntl
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

from engine.errors import InputError, RunError, describe_exception

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Workers ignore these signals: the parent handles them, and needs its workers in order to save.
_IGNORED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def allowed_cores() -> int:
    """The number of usable cores, given this process's affinity and any container's quota."""
    from joblib import cpu_count  # Imported late: workers load this module and do not need it.

    return cpu_count()


def attempt(call: Callable[[], Any]) -> Any:
    """Make a call, and report any error as the environment's."""
    try:
        return call()
    except (InputError, RunError):
        raise
    except (Exception, SystemExit) as error:
        raise RunError(f"The environment raised {describe_exception(error)}.") from error


class Local:
    """Has a `Worker`'s interface, but runs in this process, when the answer is asked for."""

    def __init__(self, build: Callable[[], Any]) -> None:
        self._object = attempt(build)

    def ask(self, method: str, *arguments: Any) -> None:
        self._call = partial(getattr(self._object, method), *arguments)

    def answer(self) -> Any:
        return attempt(self._call)

    def close(self) -> None:
        attempt(self._object.close)


class Worker:
    """A process that builds an object and runs its methods, one at a time.

    It is not started by `multiprocessing`, which would run the user's main script again and
    load torch. It never outlives its parent, even if it hangs, and nor do processes that it starts.
    """

    def __init__(self, build: Callable[[], Any]) -> None:
        self._pipe, theirs = Pipe()
        watched, self._lifeline = Pipe(duplex=False)
        ends = [theirs.fileno(), watched.fileno()]
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _IGNORED)  # until the child ignores them
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, *map(str, ends)],
                pass_fds=ends,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env=os.environ | ONE_THREAD,
                process_group=0,
            )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        theirs.close()
        watched.close()
        self._pipe.send(sys.path)
        self._pipe.send(build)

    def ask(self, method: str, *arguments: Any) -> None:
        try:
            self._pipe.send((method, arguments))
        except OSError as error:
            raise self._death() from error

    def answer(self) -> Any:
        try:
            while not self._pipe.poll(0.25):  # A thread can be interrupted only between waits.
                pass
            answer = self._pipe.recv()
        except (EOFError, OSError) as error:
            raise self._death() from error
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        self._pipe.close()
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):  # It has ended by itself.
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._lifeline.close()

    def _death(self) -> RunError:
        return RunError(f"A simulator's process ended with status {self._process.wait()}.")


def start(builds: list[Callable[[], Any]], in_process: bool) -> list[Local | Worker]:
    return [Local(build) if in_process else Worker(build) for build in builds]


def die_with_parent(lifeline: int) -> None:
    """Kill this process group when the pipe closes. The parent never writes to it."""
    if sys.platform == "linux":  # The kernel does it, even while native code holds the GIL.
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)

    def watch() -> None:
        os.read(lifeline, 1)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()


def _serve(pipe: Connection, lifeline: int) -> None:
    for number in _IGNORED:
        signal.signal(number, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _IGNORED)
    # Children must not hold it open, hiding this process's exit.
    os.set_inheritable(pipe.fileno(), False)
    die_with_parent(lifeline)
    os.nice(10)  # The console and the learner come first.
    sys.path[:] = pipe.recv()
    build, served = pipe.recv(), None
    while True:
        method, arguments = pipe.recv()
        try:
            served = served or Local(build)
            served.ask(method, *arguments)
            answer = served.answer()
        except (InputError, RunError) as error:
            answer = error
        pipe.send(answer)


if __name__ == "__main__":
    try:
        _serve(Connection(int(sys.argv[1])), int(sys.argv[2]))
    except (EOFError, ConnectionError):
        sys.exit()

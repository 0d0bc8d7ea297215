"""Objects that live in processes of their own, so that simulators run on every core."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

from engine.errors import InputError, RunError, describe_exception

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def allowed_cores() -> int:
    """The fewest that the machine, this process's affinity and a container's quota allow."""
    from joblib import cpu_count  # Workers, which start from this module, have no use for it.

    return cpu_count()


def _attempt(call: Callable[[], Any]) -> Any:
    """Whatever goes wrong here is the environment's doing, and is reported as such."""
    try:
        return call()
    except (InputError, RunError):
        raise
    except Exception as error:
        raise RunError(f"The environment raised {describe_exception(error)}.") from error


class Local:
    """A worker's stand-in within this process. It does the work when the answer is wanted."""

    def __init__(self, build: Callable[[], Any]) -> None:
        self._object = _attempt(build)

    def ask(self, method: str, *arguments: Any) -> None:
        self._call = partial(getattr(self._object, method), *arguments)

    def answer(self) -> Any:
        return _attempt(self._call)

    def close(self) -> None:
        self._object.close()


class Worker:
    """A process that builds an object and runs its methods, one at a time.

    It is not started by `multiprocessing`, which would run the user's main script again and
    load torch. It ends when its pipe closes, so it never outlives its parent.
    """

    def __init__(self, build: Callable[[], Any]) -> None:
        self._pipe, theirs = Pipe()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            env=os.environ | _ONE_THREAD,
            process_group=0,  # Ctrl-C is for the parent, which saves first.
        )
        theirs.close()
        self._pipe.send(sys.path)
        self._pipe.send(build)

    def ask(self, method: str, *arguments: Any) -> None:
        try:
            self._pipe.send((method, arguments))
        except OSError as error:
            raise self._death() from error

    def answer(self) -> Any:
        try:
            answer = self._pipe.recv()
        except (EOFError, OSError) as error:
            raise self._death() from error
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        self._pipe.close()
        self._process.kill()
        self._process.wait()

    def _death(self) -> RunError:
        return RunError(f"A simulator's process ended with status {self._process.wait()}.")


def start(builds: list[Callable[[], Any]], in_process: bool) -> list[Local | Worker]:
    return [Local(build) if in_process else Worker(build) for build in builds]


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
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
        _serve(Connection(int(sys.argv[1])))
    except (EOFError, ConnectionError):
        sys.exit()

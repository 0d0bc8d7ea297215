"""Runs jobs as processes on this machine, so that one crash does not affect the others."""

import math
import subprocess
import sys
import tempfile
import threading
from multiprocessing import Pipe
from pathlib import Path

from engine.errors import RunError


class Processes:
    def __init__(self, count: int) -> None:
        self._count, self._closed = count, False
        self._started: list[subprocess.Popen] = []
        self._lock = threading.Lock()

    def capacity(self) -> int:
        return self._count

    def work(self, folder: Path, seconds: float = math.inf) -> None:
        watched, lifeline = Pipe(duplex=False)  # The job is killed if this process ends first.
        arguments = map(str, (watched.fileno(), folder, seconds))
        with watched, lifeline, tempfile.TemporaryFile("w+", errors="replace") as said:
            with self._lock:
                if self._closed:
                    return
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "engine.study.work", *arguments],
                    pass_fds=[watched.fileno()],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=said,
                    # Ctrl-C goes only to the study, which then asks the job to save.
                    process_group=0,
                )
                self._started.append(process)
            status = process.wait()
            if status and not self._closed:
                said.seek(0)
                last_words = status == 1 and said.read().strip().rpartition("\n")[2]
                raise RunError(last_words or f"Its process ended with status {status}.")

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for process in self._started:
                process.terminate()

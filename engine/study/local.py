"""Jobs as processes on this machine. One that crashes takes nothing else with it."""

import math
import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from engine.errors import RunError

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Processes:
    def __init__(self, count: int) -> None:
        self._count, self._closed = count, False
        self._started: list[subprocess.Popen] = []
        self._lock = threading.Lock()

    def capacity(self) -> int:
        return self._count

    def work(self, folder: Path, seconds: float = math.inf) -> None:
        with tempfile.TemporaryFile("w+", errors="replace") as said:
            with self._lock:
                if self._closed:
                    return
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "engine.study.work", str(folder), str(seconds)],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=said,
                    env=os.environ | _ONE_THREAD,
                    process_group=0,  # Ctrl-C is for the study, which then asks it to save.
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

"""Jobs on Dask distributed, with no shared file system.

A job's folder goes to a worker as an archive, is trained for a few minutes, and comes back. The
study's machine therefore always holds a recent checkpoint. When a worker dies, the scheduler
gives the same archive to another.
"""

import io
import logging
import platform
import shutil
import tempfile
import threading
import uuid
import zipfile
from contextlib import suppress
from pathlib import Path

from engine.errors import InputError, RunError
from engine.study.local import Processes
from engine.study.provenance import this_release
from engine.study.records import RESULT
from engine.study.tls import check_private, client_security

CONNECT_SECONDS = 30
SAVE_SECONDS = 60  # how long a stopped study waits for workers to send their runs back

_processes: dict[str, Processes] = {}  # on a worker, by the study that they train for


class Cluster:
    def __init__(
        self,
        address: str,
        sync_seconds: float,
        most: int | None = None,
        certificate: Path | None = None,
    ) -> None:
        security = client_security(address, certificate)
        import dask
        from distributed import Client

        # Silence Dask's advice to scatter large data, which would be lost with the worker holding
        # it.
        dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"})
        # Dask logs a lost scheduler as tracebacks. Each failed run already reports it in one line.
        logging.getLogger("distributed.client").disabled = True
        try:
            self._client = Client(
                address,
                timeout=CONNECT_SECONDS,
                set_as_default=False,
                security=security,
                direct_to_workers=False,
            )
        except (OSError, ValueError) as error:
            holding = " with this certificate" * security.require_encryption
            raise InputError(
                f"No Dask scheduler answers at {address}{holding}: {error}."
            ) from error
        try:  # Check the scheduler's own address too, which differs behind a tunnel.
            check_private(self._client.scheduler_info()["address"])
        except InputError:
            self._client.close()
            raise
        self._address, self._seconds, self._most, self._closed = address, sync_seconds, most, False
        self._study, self._away, self._returned = uuid.uuid4().hex, 0, threading.Condition()

    def capacity(self) -> int:
        """How many jobs to submit. With no worker yet it is one, which waits at the scheduler."""
        threads = self.threads()
        return self._most or max(1, threads)

    def threads(self) -> int:
        try:
            return sum(self._client.nthreads().values())
        except Exception as error:  # Dask raises a bare Exception once its client has closed.
            raise RunError(f"The scheduler at {self._address} is gone.") from error

    def work(self, folder: Path) -> None:
        with self._returned:
            self._away += 1
        try:
            while not (self._closed or (folder / RESULT).exists()):
                self._send(folder)
        finally:
            with self._returned:
                self._away -= 1
                self._returned.notify_all()

    def _send(self, folder: Path) -> None:
        order = (_pack(folder), self._seconds, self._study, this_release())
        try:
            archive, failure = self._client.submit(train_awhile, *order, pure=False).result()
        except Exception as error:  # Whatever a worker raised, or the loss of several.
            if self._closed:
                return
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            raise RunError(f"Dask could not run it. {cause}") from error
        _replace(folder, archive)
        if failure:
            raise RunError(failure)

    def close(self) -> None:
        """Have the workers save their runs and send them back, then disconnect."""
        self._closed = True
        with suppress(Exception):  # If the scheduler is gone, the last copies are kept.
            if self._away and self._client.run(stop_training, self._study, on_error="ignore"):
                with self._returned:
                    self._returned.wait_for(lambda: not self._away, SAVE_SECONDS)
        self._client.close()


def train_awhile(
    archive: bytes, seconds: float, study: str, release: str
) -> tuple[bytes, str | None]:
    """Train a job on a worker for a while. Returns its folder's archive, and any failure."""
    from distributed import get_worker

    if release != this_release():
        return archive, (
            f"The worker on {platform.node()} has gairl {this_release()}, and the study has "
            f"{release}. Install the same code on both, and start the worker again."
        )
    with tempfile.TemporaryDirectory(dir=get_worker().local_directory) as scratch:
        folder, failure = Path(scratch) / "run", None
        _replace(folder, archive)
        try:
            _processes.setdefault(study, Processes(1)).work(folder, seconds)
        except RunError as error:
            failure = str(error)
        return _pack(folder), failure


def stop_training(study: str) -> None:
    """On a worker, ask the study's runs to save and end. Those yet to start end at once."""
    _processes.setdefault(study, Processes(1)).close()


def _pack(folder: Path) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", strict_timestamps=False) as archive:
        for path in folder.rglob("*"):
            archive.write(path, path.relative_to(folder))
    return content.getvalue()


def _replace(folder: Path, archive: bytes) -> None:
    draft, old = (folder.with_name(f".{folder.name}.{kind}") for kind in ("draft", "old"))
    for leftover in (draft, old):
        shutil.rmtree(leftover, ignore_errors=True)
    zipfile.ZipFile(io.BytesIO(archive)).extractall(draft)
    if folder.exists():
        folder.rename(old)
    draft.rename(folder)
    shutil.rmtree(old, ignore_errors=True)

"""Jobs on Dask distributed, with no shared file system.

A job's folder goes to a worker as an archive, is trained for a few minutes, and comes back. The
study's machine therefore always holds a recent checkpoint. When a worker dies, the scheduler
gives the same archive to another.
"""

import io
import logging
import shutil
import tempfile
import zipfile
from pathlib import Path

from engine.errors import InputError, RunError
from engine.study.local import Processes
from engine.study.records import RESULT

CONNECT_SECONDS = 10


class Cluster:
    def __init__(self, address: str, sync_seconds: float, most: int | None = None) -> None:
        try:
            import dask
            from distributed import Client
        except ImportError as error:
            raise InputError(
                "--scheduler needs Dask. Install it with: pip install 'gairl[cluster]'"
            ) from error
        # Scattered data, which that warning advises, would be lost with the worker that held it.
        dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"})
        # It logs a lost scheduler as tracebacks. The runs that fail by it say so in a line.
        logging.getLogger("distributed.client").disabled = True
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {address}: {error}.") from error
        self._address, self._seconds, self._most, self._closed = address, sync_seconds, most, False

    def capacity(self) -> int:
        """With no worker yet, one job waits at the scheduler for the first."""
        threads = self.threads()
        return self._most or max(1, threads)

    def threads(self) -> int:
        try:
            return sum(self._client.nthreads().values())
        except Exception as error:  # Dask raises a bare Exception once its client has closed.
            raise RunError(f"The scheduler at {self._address} is gone.") from error

    def work(self, folder: Path) -> None:
        while not (self._closed or (folder / RESULT).exists()):
            try:
                future = self._client.submit(train_awhile, _pack(folder), self._seconds, pure=False)
                archive, failure = future.result()
            except Exception as error:  # Whatever a worker raised, or the loss of several.
                if self._closed:
                    return
                cause = " ".join(f"{type(error).__name__}: {error}".split())
                raise RunError(f"Dask could not run it. {cause}") from error
            _replace(folder, archive)
            if failure:
                raise RunError(failure)

    def close(self) -> None:
        self._closed = True
        self._client.close()


def train_awhile(archive: bytes, seconds: float) -> tuple[bytes, str | None]:
    """What a worker runs. Returns the folder as it then stands, and why it failed if it did."""
    from distributed import get_worker

    with tempfile.TemporaryDirectory(dir=get_worker().local_directory) as scratch:
        folder, failure = Path(scratch) / "run", None
        _replace(folder, archive)
        try:
            Processes(1).work(folder, seconds)
        except RunError as error:
            failure = str(error)
        return _pack(folder), failure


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

"""Where commands put their results: standard output, and files."""

import contextlib
import ctypes
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from engine.errors import InputError


@contextlib.contextmanager
def stdout_reserved() -> Iterator[None]:
    """Meanwhile, what an environment or a teacher file prints goes to standard error."""
    sys.stdout.flush()
    original = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        ctypes.CDLL(None).fflush(None)
        os.dup2(original, 1)
        os.close(original)


def print_json(document: object) -> None:
    """NaN and infinities become null."""
    import msgspec

    print(msgspec.json.encode(document).decode())


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Plain columns that are never cut or wrapped, so that names can be copied and searched."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def check_new_file(path: Path, suffix: str) -> None:
    """Refuse, before any work, a file that could not or should not be written."""
    if path.suffix != suffix:
        raise InputError(f"{path} must end in {suffix}.")
    if path.exists():
        raise InputError(f"{path} already exists. Remove it, or choose another name.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent} to write {path.name} in.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"The folder {path.parent} cannot be written to.")

"""Where commands put their results: standard output, and files."""

import contextlib
import ctypes
import json
import os
import shutil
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
    """NaN and infinities become null. Text is escaped to ASCII, so any file's name survives."""
    print(json.dumps(json.loads(json.dumps(document), parse_constant=lambda _: None)))


def print_table(
    header: Sequence[str], rows: Sequence[Sequence[str]], spare: Sequence[str] = ()
) -> None:
    """Plain columns that are never cut or wrapped, so that names can be copied and searched.

    The `spare` ones are left out, in that order, while a terminal is too narrow for the rest.
    """
    columns = []
    for cells in zip(header, *rows, strict=True):
        width = max(map(len, cells))
        columns.append([cell.ljust(width) for cell in cells])
    for title in spare if sys.stdout.isatty() else ():
        if len("  ".join(column[0] for column in columns)) > shutil.get_terminal_size().columns:
            columns = [column for column in columns if column[0].rstrip() != title]
    for row in zip(*columns, strict=True):
        print("  ".join(row).rstrip())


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

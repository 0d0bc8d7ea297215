"""Where commands put their results: standard output, and files."""

import contextlib
import ctypes
import io
import json
import os
import re
import shutil
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from engine.errors import InputError
from engine.text import escape_controls

_format_warning = warnings.formatwarning


class Escaped:
    """A text stream that escapes control characters, so that no terminal obeys them."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(escape_controls(text))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    @property
    def rich_proxied_file(self) -> Any:
        """The unescaped stream, on which Rich draws its progress bars."""
        stream = self._stream
        while hasattr(stream, "rich_proxied_file"):
            stream = stream.rich_proxied_file
        return stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def escape_output() -> None:
    """Escape control characters in all that this process prints from now on, tracebacks too.

    Textual draws on the underlying stream, and escapes its own text.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):  # A file's name need not be valid Unicode.
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.stdout, sys.stderr = Escaped(sys.stdout), Escaped(sys.stderr)
    warnings.formatwarning = _uncoloured_warning


@contextmanager
def drawing(bars: AbstractContextManager[object]) -> Iterator[None]:
    """Show Rich's progress bars. Rich takes over both streams, so they are escaped afresh."""
    with bars, redirect_stdout(Escaped(sys.stdout)), redirect_stderr(Escaped(sys.stderr)):
        yield


def _uncoloured_warning(*details: Any, **named: Any) -> str:
    """Format a warning without Gymnasium's colour codes, which would be shown escaped."""
    return re.sub(r"\x1b\[[0-9;]*m", "", _format_warning(*details, **named))


@contextlib.contextmanager
def stdout_reserved() -> Iterator[None]:
    """Within this context, what an environment or a teacher file prints goes to standard error."""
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
    """Print JSON, with NaN and infinities as null. It is ASCII, so any file's name survives."""
    print(json.dumps(json.loads(json.dumps(document), parse_constant=lambda _: None)))


def print_table(
    header: Sequence[str], rows: Sequence[Sequence[str]], spare: Sequence[str] = ()
) -> None:
    """Print columns that are never cut or wrapped, so that names can be copied and searched.

    The `spare` columns are dropped, in that order, while a terminal is too narrow for the rest.
    """
    columns = []
    for given in zip(header, *rows, strict=True):
        cells = [escape_controls(c).replace("\n", r"\n").replace("\t", r"\t") for c in given]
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

"""Limits on the size of demonstrations, and errors for files that cannot be read."""

from collections.abc import Iterator
from contextlib import contextmanager

from engine.errors import InputError

MOST_STEPS = 20_000_000
MOST_BYTES = 8 * 2**30  # once unpacked


def check_size(steps: int = 0, size: int = 0) -> None:
    if steps > MOST_STEPS or size > MOST_BYTES:
        limit = f"{MOST_STEPS:,} steps" if steps > MOST_STEPS else f"{MOST_BYTES >> 30} GiB of data"
        raise InputError(f"It holds more than the limit of {limit}. Save fewer episodes.")


@contextmanager
def unpacking(what: str = "It") -> Iterator[None]:
    """Turn any error from a library's reader into InputError. None lists what it may raise."""
    try:
        yield
    except (InputError, MemoryError, PermissionError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(f"{what} is cut short or damaged ({cause}).") from error

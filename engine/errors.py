"""The two kinds of error that a user is shown as one message, without a traceback."""

import traceback


class InputError(Exception):
    """A mistake in what the user gave. The message names the cause. Exit status 2."""


class RunError(Exception):
    """A run could not go on. Its last saved state is still usable. Exit status 1."""


def describe_exception(error: BaseException) -> str:
    """Describe an exception from a user's own code, with the file and line that raised it."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{error!r} at {place.filename}:{place.lineno}"

"""The two kinds of error that a user is shown as one message, without a traceback."""


class InputError(Exception):
    """A mistake in what the user gave. The message names the cause. Exit status 2."""


class RunError(Exception):
    """A run could not go on. Its last saved state is still usable. Exit status 1."""

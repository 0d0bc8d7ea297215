"""Making text from files and users safe to show on a terminal."""

import re

# What a terminal obeys rather than shows: C0 but for tab and newline, DEL, C1, and the codes
# that reverse the direction of text.
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def escape_controls(text: str) -> str:
    """Write each control character as Python would in a string."""
    return CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)

"""Making text from files and users safe to show on a terminal."""

import re

# The characters that a terminal acts on instead of showing: C0 controls except tab and newline,
# DEL, C1 controls, and the bidirectional codes that reverse the direction of text.
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def escape_controls(text: str) -> str:
    """Replace each control character with its Python escape sequence."""
    return CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)

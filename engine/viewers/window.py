"""What each kind of window does, and the keys that work in all of them."""

from collections.abc import Callable
from typing import Protocol

from engine.scenes.geometry import Scene

SIZE = (720, 480)
TITLE = "gairl:   + good   - bad   g goal   x failed   space pause"

# By the character typed, with Textual's name for each. Keys that end or leave a run are left
# out: they belong where their question and answer can be seen.
CHARACTERS = {
    "+": "plus",
    "=": "equals_sign",
    "-": "minus",
    " ": "space",
    ".": "full_stop",
    ",": "comma",
    "[": "left_square_bracket",
    "]": "right_square_bracket",
    **{letter: letter for letter in "gxsut"},
}
ARROWS = ("up", "down", "left", "right")

OnKey = Callable[[str], None]


class Window(Protocol):
    def show(self, scene: Scene) -> None: ...

    def handle_events(self) -> bool:
        """Pass on the keys that were pressed. False once the window has been closed."""

"""The interface of a pop-out window, and the keys that work in every kind."""

from collections.abc import Callable
from typing import Protocol

from engine.scenes.geometry import Scene

SIZE = (720, 480)
TITLE = "gairl:   + good   - bad   g goal   x failed   space pause"

# Maps each typed character to Textual's name for it. Keys that end or leave a run are left out,
# because their prompts appear only in the console.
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

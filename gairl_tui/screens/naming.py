"""The page where a trainer names a reason: which quantity matters, and which way."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.getters import app
from textual.screen import ModalScreen
from textual.widgets import Input, OptionList

from engine.feedback.labels import VERDICTS, Key
from engine.feedback.quantities import Quantity
from gairl_tui import wording
from gairl_tui.app import Console
from gairl_tui.presses import Press
from gairl_tui.screens.playing import keys

MOST_LISTED = 200
_WAYS: tuple[Key, ...] = ("less", "more", "neither")


class Naming(ModalScreen[tuple[Key, Quantity] | None]):
    """Typing narrows the list of quantities. Once one is picked, the list holds its ways."""

    DEFAULT_CSS = """
    Naming { align: center middle; }
    Naming > Vertical {
        width: 100%; max-width: 88; height: 100%; max-height: 32; background: $background;
    }
    Naming OptionList { height: 1fr; max-height: 100%; }
    """
    AUTO_FOCUS = "Input"
    BINDINGS: ClassVar = keys(dismiss="escape", up="up", down="down", pick="enter")
    app = app(Console)

    def __init__(self, quantities: dict[str, Quantity]) -> None:
        super().__init__()
        self._quantities, self._listed = quantities, list(quantities)
        self._picked: Quantity | None = None
        self._input, self._list = Input(placeholder="Type part of a name"), OptionList()
        self._input.border_title = Content("Which quantity matters?")
        hints = [("↑ ↓", "choose"), ("enter", "pick"), ("esc", "cancel")]
        self._list.border_subtitle = wording.hints(hints)

    def compose(self) -> ComposeResult:
        yield Vertical(self._input, self._list)

    def on_mount(self) -> None:
        self._offer(self._listed)

    def on_input_changed(self, event: Input.Changed) -> None:
        if self._picked is None:
            words = event.value.lower().split()
            self._listed = [x for x in self._quantities if all(w in x.lower() for w in words)]
            self._offer(self._listed)

    def action_pick(self) -> None:
        if self.app.press is Press.DELIBERATE:  # A held key must not pick the way as well.
            self._list.action_select()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if self._picked is not None:
            self.dismiss((_WAYS[event.option_index], self._picked))
            return
        noun = self._listed[event.option_index]
        self._picked = picked = self._quantities[noun]
        self._list.border_title, self._input.display = Content("Which way?"), False
        self._offer([picked.statement(VERDICTS[way][1], noun) for way in _WAYS])
        self._list.focus()

    def action_up(self) -> None:
        self._list.action_cursor_up()

    def action_down(self) -> None:
        self._list.action_cursor_down()

    def _offer(self, lines: list[str]) -> None:
        self._list.set_options(map(wording.assemble, lines[:MOST_LISTED]))
        self._list.highlighted = 0 if lines else None

"""Pages shown over the main screen: the help, and the base of the others."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Static

from gairl_tui import wording
from gairl_tui.screens.playing import CAMERA_HINTS
from gairl_tui.wording import MUTED

_ADVICE = (
    "Good means better than the usual play beside the clip, not perfect. That bar rises as the "
    "agent improves, so use + and - about equally often.",
    "When an episode ends, say how: g if it reached the goal, x if it failed.",
    "Praise progress, not just calm, or it will dawdle. It forgives a slip.",
    "Now and then a check asks about whole episodes. Your answers choose the run's result.",
    "Training waits for your keys, so take your time. Each is on disk when you see ✓.",
)
_KEYS = {
    "Judge": [("+ = ↑", "good"), ("- ↓", "bad"), ("g", "goal"), ("x", "failed")],
    "Amend": [("u", "undo your last label"), ("U", "bring it back")],
    "Pairs": [("← →", "that clip is better"), ("↓", "equal"), ("s", "skip a pair or clip")],
    "Modes": [("tab", "rate clips, compare pairs, or judge live"), ("t", "correct it")],
    "Play": [("space", "pause"), (", .", "a step back or on"), ("[ ]", "slower, faster")],
    "Rig": [("space", "stops a task that opens only once, from any screen")],
    "Camera": CAMERA_HINTS,
    "Look": [("h", "label history"), ("w", "what it thinks you want"), ("v", "pop-out viewer")],
    "Run": [("f", "finish with the labels so far"), ("e", "extend"), ("b", "snapshots")],
    "Leave": [("d", "detach, and leave it running"), ("q", "save and quit")],
}
_FIGURES = (
    "Return is the task's own score, which the agent is never shown when it learns from you; ± "
    "is its 95% margin. Learned reward is what your keys have taught: above zero is better than "
    "usual. It is shown only after your key. The discriminator tells demonstrations (expert) from "
    "the agent's play: near 50% they look alike, and it rises as the agent goes its own way.",
    "In live mode a key goes to the second or so before you reacted. Step back with , and a key "
    "marks just that moment.",
)


class Overlay(ModalScreen[None]):
    """A page of text. The key that opens it also closes it, since Esc is delayed under tmux."""

    BINDINGS: ClassVar = [Binding("escape,q,enter,space,question_mark,w", "dismiss")]

    def __init__(self, title: str, key: str, text: Content) -> None:
        super().__init__()
        self.text = Static(text)
        self._page = VerticalScroll(self.text)
        self._page.border_title = Content(title)
        self._page.border_subtitle = wording.hints([("↑ ↓", "scroll"), (key, "close")])

    def compose(self) -> ComposeResult:
        yield self._page


class Help(Overlay):
    def __init__(self) -> None:
        lines: list[Content | str] = [
            *(wording.assemble(("• ", "$primary"), advice) for advice in _ADVICE),
            "",
            *(
                wording.assemble((f"{group:7}", MUTED), wording.hints(hints))
                for group, hints in _KEYS.items()
            ),
            *(f"\n{paragraph}" for paragraph in _FIGURES),
        ]
        super().__init__("How to teach well", "?", Content("\n").join(lines))

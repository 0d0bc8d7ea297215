"""The page that explains the learned reward, where the trainer answers its reasons."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.getters import app
from textual.screen import ModalScreen
from textual.widgets import OptionList, Static
from textual.widgets.option_list import Option

from engine.feedback.labels import Key
from engine.feedback.quantities import Quantity
from engine.feedback.trainers import Trainer
from engine.ipc import protocol
from engine.ipc.protocol import Entry, Insight, Reason
from gairl_tui import wording
from gairl_tui.app import Console
from gairl_tui.playback.mode import Hint, Request
from gairl_tui.presses import Press
from gairl_tui.screens.naming import Naming
from gairl_tui.screens.playing import keys
from gairl_tui.widgets import wants
from gairl_tui.wording import MUTED

MOST_REASONS, MOST_SAID = 6, 3


class WantsOverlay(ModalScreen[None]):
    """Lists the reasons, and the trainers if there are several. Keys act on the chosen row."""

    DEFAULT_CSS = """
    WantsOverlay { align: center middle; background: $background 60%; }
    WantsOverlay > Vertical {
        width: 100%; max-width: 88; height: 100%; max-height: 32; background: $background;
    }
    WantsOverlay OptionList { height: 1fr; max-height: 100%; }
    WantsOverlay OptionList > .option-list--option-disabled { color: $foreground; }
    WantsOverlay Static { padding: 0 2; }
    """
    BINDINGS: ClassVar = [
        *keys(dismiss="escape,q,enter,space,question_mark,w", undo="u", redo="U,shift+u"),
        *keys(confirm="y", reject="x", name="n", set_aside="a", up="up", down="down"),
    ]
    app = app(Console)

    def __init__(self, request: Request) -> None:
        super().__init__()
        self._request, self._answerable = request, False
        self._rows: list[Reason | Trainer | None] = []
        self._list, self._findings = OptionList(), Static(Content.styled("Thinking…", MUTED))
        self._notice = Static()
        # With the focus, its highlight would hide the colours of the words.
        self._list.border_title, self._list.can_focus = Content(wants.TITLE), False

    def compose(self) -> ComposeResult:
        yield Vertical(self._list, self._findings, self._notice)

    def on_mount(self) -> None:
        self._hint()
        self._request(protocol.Explain(), self.show, self._complain)

    @property
    def _chosen(self) -> Reason | Trainer | None:
        return None if (row := self._list.highlighted) is None else self._rows[row]

    @property
    def _deliberate(self) -> bool:
        return self.app.press is Press.DELIBERATE

    def show(self, insight: Insight) -> None:
        if not self.is_attached:
            return
        chosen, self._answerable = _identity(self._chosen), insight.answerable
        legend = "Each reason's share of the reward, and the reward across its range."
        heading = Content.styled(legend, MUTED) if insight.reasons else wants.no_reasons(insight)
        rows: list[tuple[Reason | Trainer | None, Content]] = [(None, heading)]
        rows += [(reason, _reason_lines(reason)) for reason in insight.reasons[:MOST_REASONS]]
        if len(insight.trainers) > 1 or any(each.set_aside for each in insight.trainers):
            rows.append((None, Content.styled("\nTrainers", MUTED)))
            rows += [(trainer, wants.trainer_words(trainer)) for trainer in insight.trainers]
        self._rows = [row for row, _ in rows]
        self._list.set_options(Option(text, disabled=row is None) for row, text in rows)
        places = {_identity(row): place for place, row in enumerate(self._rows) if row}
        self._list.highlighted = places.get(chosen, min(places.values(), default=None))
        self._findings.update(Content("\n").join(_findings(insight)))
        self._hint()

    def on_option_list_option_highlighted(self) -> None:
        self._hint()

    def action_up(self) -> None:
        self._list.action_cursor_up()

    def action_down(self) -> None:
        self._list.action_cursor_down()

    def action_confirm(self) -> None:
        if isinstance(reason := self._chosen, Reason) and reason.quantity and self._deliberate:
            self._give((reason.key, reason.quantity))

    def action_reject(self) -> None:
        if isinstance(reason := self._chosen, Reason) and reason.quantity and self._deliberate:
            self._give(("neither", reason.quantity))

    def action_name(self) -> None:
        def offer(quantities: dict[str, Quantity]) -> None:
            if self.app.screen is self:
                self.app.push_screen(Naming(quantities), self._give)

        if self._deliberate:
            self._request(protocol.Quantities(), offer, self._complain)

    def action_set_aside(self) -> None:
        if not (isinstance(trainer := self._chosen, Trainer) and self._deliberate):
            return
        back = bool(trainer.set_aside)

        def done(count: int) -> None:
            state = "back in force" if back else "set aside. a brings them back."
            self._changed(f"{wording.plural(count, 'label')} by {trainer.name} {state}")

        self._request(protocol.SetAside(trainer.name, back), done, self._complain)

    def action_undo(self) -> None:
        if self._deliberate:
            undone = self._telling(" undone. U brings it back.")
            self._request(protocol.Remove(), undone, self._complain)

    def action_redo(self) -> None:
        if self._deliberate:
            self._request(protocol.Restore(), self._telling(" is back"), self._complain)

    def _give(self, answer: tuple[Key, Quantity] | None) -> None:
        if answer:
            label = protocol.AddLabel(answer[0], (), quantity=answer[1])
            self._request(label, self._telling(" saved"), self._complain)

    def _telling(self, words: str) -> Callable[[Entry], None]:
        return lambda entry: self._changed(wants.label_words(entry), words)

    def _changed(self, *parts: Content | str) -> None:
        self._notice.update(wording.assemble(("✓ ", "bold $success"), *parts))
        self._request(protocol.Explain(), self.show, self._complain)

    def _complain(self, message: str) -> None:
        self._notice.update(wording.assemble(("✗ ", "bold"), message).stylize("$warning"))

    def _hint(self) -> None:
        hints: list[Hint] = [("↑ ↓", "choose")] if (chosen := self._chosen) else []
        if isinstance(chosen, Trainer):
            hints.append(("a", "bring back" if chosen.set_aside else "set aside"))
        elif chosen and self._answerable:
            hints += [("y", "right"), ("x", "wrong")]
        if self._answerable:
            hints += [("n", "name a reason"), ("u", "undo")]
        self._list.border_subtitle = wording.hints([*hints, ("w", "close")])


def _identity(row: Reason | Trainer | None) -> object:
    """What stays the same of a row when the model is refitted."""
    return row and (row.name if isinstance(row, Trainer) else row.quantity)


def _reason_lines(reason: Reason) -> Content:
    low, high = (f"{end:z.2g}" if abs(end) < 10 else f"{end:.0f}" for end in reason.span)
    answer = Content()
    if reason.answer == reason.key:
        answer = Content.styled("  ✓ confirmed", "$success")
    elif reason.answer:
        answer = Content.styled("  the keys outvote what was said", "$warning")
    words = wording.assemble((f"{reason.share:4.0%} ", MUTED), wants.reason_words(reason))
    ends = (f"{low:>14} ", MUTED), (f" {high}", MUTED)
    curve = wording.assemble(ends[0], wants.reason_curve(reason, 24), ends[1], answer)
    return Content("\n").join([words, curve])


def _findings(insight: Insight) -> list[Content]:
    lines = [wording.assemble("Told: ", wants.label_words(x)) for x in insight.said[-MOST_SAID:]]
    lines += wants.findings(insight)
    if insight.reasons:
        trust = f"{insight.confidence:.0%}", "bold"
        lines.append(wording.assemble("It trusts your keys ", trust, "."))
    if insight.slips or len(insight.said) > MOST_SAID:
        lines.append(Content.styled("The history (h) replays, changes or removes a label.", MUTED))
    return lines

"""The screen that lists the labels in force, to replay, change or remove them."""

import time
from dataclasses import replace
from typing import ClassVar

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import OptionList

from engine.config.settings import PERSON
from engine.feedback.labels import VERDICTS, Key
from engine.ipc import protocol, showing
from engine.ipc.protocol import Entry
from engine.scenes.rendered_clip import RenderedClip
from gairl_tui import wording
from gairl_tui.playback.mode import OUTCOME_HINTS, RATING_HINTS, Hint, Loop
from gairl_tui.screens.paced import Paced, clip_speed
from gairl_tui.screens.playing import PLAYBACK_HINTS, Send, arrow_keys, keys, verdict_keys
from gairl_tui.widgets import wants

_CHOICE_HINTS = [("←", "left"), ("→", "right"), ("=", "equal")]
_REASON_HINTS = [("+", "more is better"), ("-", "less is"), ("x", "neither")]
_OF_A_REASON: dict[Key, Key] = {"good": "more", "bad": "less", "failed": "neither"}


class History(Paced):
    AUTO_FOCUS = "OptionList"
    BINDINGS: ClassVar = [
        *verdict_keys(),
        *arrow_keys("left", "right"),
        *keys(
            remove="delete,backspace,r", restore="U,shift+u", next_slip="n", dismiss="escape,h,q"
        ),
    ]

    def __init__(self, send: Send) -> None:
        super().__init__(send, "learned")
        self.entries: list[Entry] = []  # newest first
        self.list = OptionList()
        self.list.border_title = "Labels"
        self._replaying = False

    @property
    def entry(self) -> Entry | None:
        row = self.list.highlighted
        return self.entries[row] if row is not None and row < len(self.entries) else None

    def body(self) -> ComposeResult:
        with Horizontal(id="body"):
            yield self.list
            yield self.monitors

    def heading(self) -> Content:
        return Content(f"History: {wording.plural(len(self.entries), 'label')}")

    def question(self) -> tuple[str, list[Hint]]:
        if self.entry is None:
            return "No labels yet.", []
        answers = _CHOICE_HINTS if _is_choice(self.entry) else RATING_HINTS + OUTCOME_HINTS
        if self.entry.statement:
            answers = _REASON_HINTS
        return f"Change #{self.entry.id} to", [*answers, ("r", "remove it")]

    def offered(self) -> tuple[list[Hint], list[Hint]]:
        return [("↑ ↓", "choose"), ("n", "next slip"), *PLAYBACK_HINTS], [("h", "back")]

    def on_mount(self) -> None:
        self.request(protocol.History(), self._listed)
        self.ask_step_seconds()

    def suited_speed(self, step_seconds: float) -> float | None:
        shown = self.playback.rendered_clips if isinstance(self.playback, Loop) else ()
        if shown and shown[0].played_by is None:
            return clip_speed(len(shown[0]), step_seconds)
        return super().suited_speed(step_seconds)

    def on_option_list_option_highlighted(self) -> None:
        self._replay()

    def action_arrow(self, arrow: Key) -> None:
        self.action_judge(arrow)

    def action_judge(self, key: Key) -> None:
        if self.repeating or (entry := self.entry) is None:
            return
        if _is_choice(entry) and key == "good":  # = shares its binding with +.
            key = "equal"
        elif entry.statement:
            key = _OF_A_REASON.get(key, key)

        def changed(new: Entry) -> None:
            if (row := self._row(new.id)) is not None:
                self.entries[row] = replace(new, agreement=None)
                self.list.replace_option_prompt_at_index(row, _line(new))
            self.confirm(f"#{new.id} changed to ", new.statement or wording.verdict(new.key))

        self.request(protocol.Change(entry.id, key), changed)

    def action_remove(self) -> None:
        def removed(entry: Entry) -> None:
            if (row := self._row(entry.id)) is not None:
                del self.entries[row]
                self.list.remove_option_at_index(row)
            self.confirm(wants.label_words(entry), " removed from the reward. U brings it back.")
            self._replay()

        if self.entry and not self.repeating:
            self.request(protocol.Remove(self.entry.id), removed)

    def action_restore(self) -> None:
        def restored(entry: Entry) -> None:
            self.confirm(wants.label_words(entry), " is back")
            self.request(protocol.History(), self._listed)

        if not self.repeating:
            self.request(protocol.Restore(), restored)

    def action_next_slip(self) -> None:
        rows = [row for row, entry in enumerate(self.entries) if entry.slip]
        if rows:
            here = self.list.highlighted or 0
            self.list.highlighted = next((row for row in rows if row > here), rows[0])
        else:
            self.say("No label looks like a slip.")

    def _row(self, label_id: int) -> int | None:
        return next((row for row, entry in enumerate(self.entries) if entry.id == label_id), None)

    def _listed(self, entries: list[Entry]) -> None:
        self.entries = entries[::-1]
        self.list.set_options(map(_line, self.entries))
        self.list.highlighted = 0

    def _replay(self) -> None:
        """Request one replay at a time, so that scrolling the list does not queue them up."""

        def arrived(rendered_clips: tuple[RenderedClip, ...]) -> None:
            assert entry is not None
            self._replaying = False
            if self.entry is None or self.entry.id != entry.id:
                self._replay()
                return
            titles = [f"#{entry.id}, {entry.mode}, {_given(entry)}"]
            self.playback = Loop(
                rendered_clips, ["← Left", "Right →"] if len(rendered_clips) > 1 else titles
            )

        def failed(reason: str) -> None:
            self._replaying, self.playback = False, Loop()
            self.complain(reason)

        if (entry := self.entry) is None:
            self.playback = Loop()
        elif entry.statement:
            self.playback = Loop()
            self.say(wants.label_words(entry), f", {_given(entry)}")
        elif not self._replaying:
            self._replaying = True
            self.request(showing.ShowLabel(entry.id), arrived, failed)


def _is_choice(entry: Entry) -> bool:
    return VERDICTS[entry.key][0] == "choice"


def _line(entry: Entry) -> Content:
    slip = Content.styled(" slip?" * entry.slip, "$warning")
    outdated = Content.styled(" let go" * entry.outdated, wording.MUTED)
    return wording.assemble(wants.label_words(entry), slip, outdated)


def _given(entry: Entry) -> str:
    by = "you" if entry.by == PERSON else entry.by
    return f"by {by} at {time.strftime('%H:%M', time.localtime(entry.time))}"

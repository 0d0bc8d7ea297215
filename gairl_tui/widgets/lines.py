"""Lines of text that change often: they cause no layout, and no output unless they differ."""

from collections.abc import Sequence

from textual.content import Content
from textual.widget import Widget

from gairl_tui import wording
from gairl_tui.playback.mode import Hint


class Lines(Widget):
    _content = Content()

    @property
    def text(self) -> str:
        return self._content.plain

    def put(self, *lines: Content | str) -> None:
        content = Content("\n").join(lines)
        if not content.is_same(self._content):
            self._content = content
            self.refresh()

    def render(self) -> Content:
        return self._content


class KeyBar(Lines):
    """A bar of key hints: as many as fit, in order, and always those on the right."""

    _hints: Sequence[Hint] = ()
    _always: Sequence[Hint] = ()

    def offer(self, hints: Sequence[Hint], always: Sequence[Hint]) -> None:
        self._hints, self._always = hints, always
        shown, right = list(hints), wording.hints(always)
        while shown and wording.hints(shown).cell_length + right.cell_length + 2 > self.size.width:
            shown.pop()
        self.put(wording.spread(wording.hints(shown), right, self.size.width))

    def on_resize(self) -> None:
        self.offer(self._hints, self._always)

"""Mirrors the main screen's picture in a pop-out viewer, and takes the keys pressed there."""

from typing import ClassVar

from textual import events

from engine.errors import InputError
from engine.viewers.handle import Viewer
from gairl_tui.playback.mode import Picture
from gairl_tui.screens.playing import keys
from gairl_tui.screens.staging import Staging


class PoppingOut(Staging):
    BINDINGS: ClassVar = keys(viewer="v")

    viewer: Viewer | None = None

    def mirror(self, pictures: list[Picture]) -> None:
        if self.viewer and pictures:
            self.viewer.show(pictures[0].scene)

    def on_unmount(self) -> None:
        if self.viewer:
            self.viewer.close()

    def tick(self) -> None:
        self._hear_viewer()
        super().tick()

    def action_viewer(self) -> None:
        if self.repeating:
            return
        if self.viewer:
            self.viewer.close()
            self.viewer = None
            self.say("Closed the viewer.")
            return
        try:
            self.viewer = Viewer(self.settings)
        except InputError as error:
            self.notify(str(error), title="No viewer", severity="warning", timeout=10, markup=False)
            return
        self.mirror(self.playback.pictures())
        self.say("Opening the viewer. Your keys work in it too, and v closes it.")

    def _hear_viewer(self) -> None:
        if not self.viewer:
            return
        presses = self.viewer.keys()
        for press in presses:
            if self.app.screen is self:
                event = events.Key(press.key, None)
                event.time = press.time
                self.app.post_message(event)
        if not self.viewer.open:
            if failure := self.viewer.failure:
                self.complain(failure)
            self.viewer.close()
            self.viewer = None

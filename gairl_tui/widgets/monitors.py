"""One picture, or two side by side, each in a titled frame with its timeline."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content

from gairl_tui.playback.mode import Picture
from gairl_tui.widgets.scene_view import SceneView
from gairl_tui.widgets.timeline import Timeline


class Monitor(Vertical):
    def __init__(self) -> None:
        super().__init__()
        self.picture: Picture | None = None
        self._view, self._timeline = SceneView(), Timeline()

    def compose(self) -> ComposeResult:
        yield self._view
        yield self._timeline

    def show(self, picture: Picture | None, reward_name: str) -> None:
        before, self.picture = self.picture, picture
        if (title := picture and picture.title) != (before and before.title):
            self.border_title = Content(title or "")  # Setting it repaints the whole frame.
        if (scene := picture.scene if picture else None) is not self._view.scene:
            self._view.show(scene)
        self._timeline.show(picture, reward_name)


class Monitors(Horizontal):
    def __init__(self) -> None:
        super().__init__()
        self.left, self.right = Monitor(), Monitor()
        self.right.display = False

    def compose(self) -> ComposeResult:
        yield self.left
        yield self.right

    def show(self, pictures: Sequence[Picture], reward_name: str) -> None:
        if self.right.display != (paired := len(pictures) > 1):
            self.right.display = paired
        self.left.show(pictures[0] if pictures else None, reward_name)
        if paired:
            self.right.show(pictures[1], reward_name)

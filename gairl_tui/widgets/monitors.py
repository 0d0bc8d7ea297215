"""One picture, or two side by side, each in a titled frame with its timeline."""

from collections.abc import Sequence

import numpy as np
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content

from engine.scenes.geometry import Scene
from engine.scenes.shading.framing import common_framing
from engine.scenes.shading.shots import Framing
from gairl_tui.playback.mode import Picture
from gairl_tui.widgets.scene_view import SceneView
from gairl_tui.widgets.timeline import Timeline

MOST_GAUGES, GAUGE_WIDTH = 3, 26


class Monitor(Vertical):
    def __init__(self) -> None:
        super().__init__()
        self.picture: Picture | None = None
        self._framing: Framing | None = None  # in place of the scene's own
        self._view, self._gauges, self._timeline = SceneView(), SceneView(), Timeline()
        self._gauges.display = False

    def compose(self) -> ComposeResult:
        yield self._view
        yield self._gauges
        yield self._timeline

    def show(self, picture: Picture | None, reward_name: str, framing: Framing | None) -> None:
        before, self.picture = self.picture, picture
        reframed, self._framing = not _same(framing, self._framing), framing
        if (title := picture and picture.title) != (before and before.title):
            self.border_title = Content(title or "")  # Setting it repaints the whole frame.
        if (place := picture and picture.place) != (before and before.place):
            self.border_subtitle = Content(place or "")
        if (scene := picture.scene if picture else None) is not (
            before and before.scene
        ) or reframed:
            self._show_scene(scene)
        self._timeline.show(picture, reward_name)

    def on_resize(self) -> None:
        self._show_scene(self.picture.scene if self.picture else None)

    def _show_scene(self, scene: Scene | None) -> None:
        """Gauges that do not fit on the picture's last line get a line each, under it."""
        scene = scene and scene.framed(self._framing)
        drawn = scene and (scene.window or scene.shot or scene.picture)
        gauges = scene.gauges[:MOST_GAUGES] if scene and drawn else ()
        if len(gauges) < 2 or self.size.width >= GAUGE_WIDTH * len(gauges):
            gauges = ()
        # Left in the layout with no height, they would count as covering the picture, which would
        # then be repainted line by line and not patched.
        self._gauges.display, self._gauges.styles.height = bool(gauges), len(gauges)
        self._gauges.show(Scene(gauges=gauges))
        self._view.show(scene._replace(gauges=()) if scene and gauges else scene)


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
        framing = common_framing(*(each.scene.shot for each in pictures)) if paired else None
        self.left.show(pictures[0] if pictures else None, reward_name, framing)
        if paired:
            self.right.show(pictures[1], reward_name, framing)


def _same(one: Framing | None, other: Framing | None) -> bool:
    if one is None or other is None:
        return one is other
    return one.azimuth == other.azimuth and np.array_equal(one.points, other.points)

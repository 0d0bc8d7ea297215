"""The app behind `gairl watch`."""

import math
import time
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Footer, Static

from engine.errors import InputError, RunError
from engine.viewers.handle import Viewer
from engine.viewers.watch import Playlist
from gairl_tui.guarded import GuardedApp
from gairl_tui.widgets.scene_camera import CAMERA_KEYS, ByteBudget, move_camera
from gairl_tui.widgets.scene_view import SceneView

FRAME_RATE = 30
SPEEDS = (0.1, 0.25, 0.5, 1.0, 2.0, 4.0)
REST_SECONDS = 1.0  # on an episode's last step


class Player(GuardedApp[RunError]):
    CSS = "#status { height: 1; padding: 0 1; background: $panel; text-wrap: nowrap; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "pause", "pause"),
        Binding("comma", "step(-1)", "step", key_display=", ."),
        Binding("full_stop", "step(1)", show=False),
        Binding("left_square_bracket", "speed(-1)", "speed", key_display="[ ]"),
        Binding("right_square_bracket", "speed(1)", show=False),
        Binding("left", "episode(-1)", "episode", key_display="← →"),
        Binding("right", "episode(1)", show=False),
        Binding("m", "camera('next')", "camera"),
        *CAMERA_KEYS,
        Binding("v", "viewer", "pop out"),
        Binding("q,ctrl+c", "quit", "quit"),
    ]

    def __init__(self, playlist: Playlist, source: str, index: int = 0) -> None:
        super().__init__()
        self.playlist, self.source = playlist, source
        self.paused, self.speed = False, 1.0
        self.viewer: Viewer | None = None
        self._position, self._budget, self._camera = 0.0, ByteBudget(), ""
        self._shown: int | None = None
        self._view, self._status = SceneView(), Static(id="status", markup=False)
        self._begin(index)
        self.episode.scene(0)  # A camera sets itself up now, before the terminal is taken over.

    @property
    def step(self) -> int:
        return min(int(self._position), len(self.episode.steps) - 1)

    def play(self) -> None:
        try:
            if failure := self.run():
                raise failure
        finally:
            self._close_viewer()

    def compose(self) -> ComposeResult:
        yield from (self._status, self._view, Footer())

    def on_mount(self) -> None:
        self._ticked = time.monotonic()
        self.set_interval(1 / FRAME_RATE, self._tick)

    def action_pause(self) -> None:
        self.paused = not self.paused

    def action_step(self, by: int) -> None:
        self.paused, self._position = True, max(0, self.step + by)

    def action_speed(self, by: int) -> None:
        self.speed = SPEEDS[min(max(SPEEDS.index(self.speed) + by, 0), len(SPEEDS) - 1)]

    def action_episode(self, by: int) -> None:
        count = self.playlist.count
        try:
            self._begin((self.index + by) % count if count else max(0, self.index + by))
        except RunError as error:
            self.exit(error)

    def action_camera(self, move: str) -> None:
        self._camera, self._shown = move_camera(self._view.scene, move), None

    def action_viewer(self) -> None:
        if self.viewer is not None:
            return self._close_viewer()
        try:
            self.viewer, self._shown = Viewer(self.playlist.settings), None
        except InputError as error:
            self.notify(str(error), severity="warning", markup=False)

    def _begin(self, index: int) -> None:
        self.index, self.episode = index, self.playlist.episode(index)
        self._position, self._ticked = 0.0, time.monotonic()
        self._shown = None
        rewards = self.episode.steps.rewards
        self._return = math.nan if rewards is None else float(rewards.sum())

    def _tick(self) -> None:
        before, self._ticked = self._ticked, time.monotonic()
        rate = self.speed / self.playlist.spaces.step_seconds
        if not self.paused:
            self._position += (self._ticked - before) * rate
            if self._position > len(self.episode.steps) + REST_SECONDS * rate:
                self.action_episode(1)
        if self.step != self._shown and self._budget.allows([self._view], self._ticked):
            self._shown, scene = self.step, self.episode.scene(self.step)
            try:
                self.playlist.completed(scene)
            except RunError as error:
                self.notify(str(error), severity="warning", markup=False)
            self._view.show(scene)
            if self.viewer is not None:
                self.viewer.show(scene)
        if (status := self._describe()) != self._status.content:
            self._status.update(status, layout=False)
        if self.viewer is not None:
            self._attend(self.viewer)

    def _describe(self) -> str:
        count = self.playlist.count
        parts = (
            f"episode {self.index + 1}" + (f" of {count}" if count else ""),
            "return " + ("unknown" if math.isnan(self._return) else f"{self._return:,.1f}"),
            f"step {(self._shown or 0) + 1}/{len(self.episode.steps)}",
            "paused" if self.paused else f"{self.speed:g}×",
            self._camera,
            self.source,
        )
        return " · ".join(filter(None, parts))

    def _attend(self, viewer: Viewer) -> None:
        for press in viewer.keys():  # noqa: SIM118
            self.simulate_key(press.key)
        if not viewer.open:
            if viewer.failure:
                self.notify(viewer.failure, severity="warning", markup=False)
            self._close_viewer()

    def _close_viewer(self) -> None:
        if self.viewer is not None:
            self.viewer.close()
        self.viewer = None

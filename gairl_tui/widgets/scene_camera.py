"""The camera keys, and the limit on the bytes that pictures send."""

from collections.abc import Iterable

from msgspec.structs import replace
from textual.binding import Binding, BindingType

from engine.scenes.geometry import Scene
from engine.scenes.reel import camera_of, view_for
from engine.scenes.view import OUTLINE, OWN_RENDER, SHADED, View, keep_view
from gairl_tui.widgets.scene_view import SceneView

_KEYS = {"j": "left", "l": "right", "i": "up", "k": "down", "z": "in", "Z": "out"}
_KEYS |= {"m": "next", "p": "second", "o": "reset"}
CAMERA_KEYS: list[BindingType] = [
    Binding(key, f"camera('{move}')", show=False, priority=True) for key, move in _KEYS.items()
]
_MOVES = {  # degrees of turn and of tilt, and a factor of zoom
    "left": (-15, 0, 1.0),
    "right": (15, 0, 1.0),
    "up": (0, 15, 1.0),
    "down": (0, -15, 1.0),
    "in": (0, 0, 1.25),
    "out": (0, 0, 0.8),
}
MOST_BYTES, _BURST_SECONDS = 85_000, 0.25  # a second, which leaves room for the rest of a screen


def move_camera(scene: Scene | None, move: str) -> str:
    """Change the view of the scene's task, and keep it. Returns what to tell the trainer."""
    if scene is None or scene.reel is None:
        return "This picture has only one view."
    view, cameras, camera = view_for(scene), scene.reel.cameras, camera_of(scene)
    if move == "reset":
        view = View()
    elif move == "next":
        view = replace(view, camera=cameras[(cameras.index(camera) + 1) % len(cameras)])
    elif scene.shot is None:
        return "This picture cannot be turned or zoomed."
    else:
        if move not in ("in", "out") or camera in (OUTLINE, OWN_RENDER):
            view = replace(view, camera=SHADED)
        if move == "second":
            view = replace(view, second_view=not view.second_view)
        else:
            view = view.moved(*_MOVES[move], scene.shot.frame.model.elevation)
    keep_view(scene.reel.task, view)
    camera = view.chosen(cameras)
    late = ", once the task has drawn it" if camera == OWN_RENDER else ""
    return f"Camera {cameras.index(camera) + 1} of {len(cameras)}: {camera}{late}"


class ByteBudget:
    """A token bucket. A frame is dropped while the pictures before it have used too many bytes."""

    def __init__(self) -> None:
        self._sent, self._paid_until = 0, 0.0

    def allows(self, views: Iterable[SceneView], now: float) -> bool:
        before, self._sent = self._sent, sum(view.sent for view in views)
        owed = max(0, self._sent - before) / MOST_BYTES
        self._paid_until = max(self._paid_until, now - _BURST_SECONDS) + owed
        return self._paid_until <= now

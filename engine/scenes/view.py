"""How the trainer has chosen to look at a task. The choice is kept for each task."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Self

import msgspec
from platformdirs import user_state_path

from engine.data.serialisation import write_atomically
from engine.errors import InputError, RunError

log = logging.getLogger(__name__)

# Choices of camera, besides the model's own. The empty name stands for the first on offer.
OUTLINE, SHADED, OWN_RENDER = "outline", "shaded", "render()"
_LEAST_ZOOM, _MOST_ZOOM = 0.1, 10.0


class View(msgspec.Struct, frozen=True):
    camera: str = ""
    turn: Annotated[float, msgspec.Meta(ge=0, le=360)] = 0.0  # degrees from the automatic view
    tilt: Annotated[float, msgspec.Meta(ge=-90, le=90)] = 0.0
    zoom: Annotated[float, msgspec.Meta(ge=_LEAST_ZOOM, le=_MOST_ZOOM)] = 1.0
    second_view: bool = True  # False swaps the default, which is none for motion in a plane

    def moved(self, turn: float, tilt: float, zoom: float, elevation: float) -> Self:
        """`elevation` is that of the automatic view, so that tilting stops level and overhead."""
        return msgspec.structs.replace(
            self,
            turn=(self.turn + turn) % 360,
            tilt=min(90 - elevation, max(-elevation, self.tilt + tilt)),
            zoom=min(_MOST_ZOOM, max(_LEAST_ZOOM, self.zoom * zoom)),
        )

    def chosen(self, cameras: Sequence[str]) -> str:
        """Its camera if that is among those on offer, or else the first."""
        return self.camera if self.camera in cameras else next(iter(cameras), "")


_views: dict[Path, dict[str, View]] = {}


def _path() -> Path:
    return user_state_path("gairl") / "views.json"


def _read() -> dict[str, View]:
    try:
        return msgspec.json.decode(_path().read_bytes(), type=dict[str, View])
    except (OSError, msgspec.DecodeError):
        return {}


def view_of(task: str) -> View:
    if (path := _path()) not in _views:
        _views[path] = _read()
    return _views[path].get(task, View())


def keep_view(task: str, view: View) -> None:
    _views.setdefault(path := _path(), _read())[task] = view
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, msgspec.json.encode(_read() | {task: view}))
    except (OSError, InputError, RunError) as error:
        log.info("The view lasts only until gairl ends: %s", error)

"""What the scenes of one clip share, and a scene as the trainer has chosen to see it."""

from dataclasses import dataclass

from engine.feedback.clips import Clip
from engine.scenes.geometry import Scene
from engine.scenes.view import OUTLINE, OWN_RENDER, SHADED, View, view_of


@dataclass(eq=False)
class Reel:
    task: str  # under which the view is kept
    cameras: tuple[str, ...]  # those on offer, the default first
    clip: Clip | None  # set if the task's own `render()` can be asked to draw it
    own_pictures: list[bytes | None] | None = None  # a row a step, once it has been asked


def view_for(scene: Scene) -> View:
    return view_of(scene.reel.task) if scene.reel else View()


def camera_of(scene: Scene) -> str:
    return view_for(scene).chosen(scene.reel.cameras if scene.reel else ())


def as_viewed(scene: Scene, colour: bool = True) -> Scene:
    """The scene with only one of its outline, its shot and its picture."""
    camera, reel = camera_of(scene), scene.reel
    if camera == OWN_RENDER and reel:
        if reel.own_pictures and (picture := reel.own_pictures[scene.row]):
            return scene._replace(window=None, shot=None, picture=picture)
        camera = reel.cameras[0]
    if scene.window and (camera == OUTLINE or (camera == SHADED and not colour)):
        return scene._replace(shot=None)
    return scene._replace(window=None) if scene.shot else scene

"""A shot as a colour picture, with the cues that depth needs in very few pixels.

Shadows fall straight down. Props and goals show through whatever hides them, and are never
smaller than a pixel. There are few shades, since each costs a terminal bytes.
"""

import numpy as np

from engine.data.transitions import Array
from engine.scenes.shading.meshes import normals
from engine.scenes.shading.raster import Eye, nearest
from engine.scenes.shading.shots import ABOVE, SIDE, Role, Shot
from engine.scenes.view import View

SKY = (18, 18, 18)
_TIP_TRAIL, _PROP_TRAIL = (95, 175, 255), (255, 135, 0)
_SHADES, _SHADOW, _STRIPE, _HIDDEN = 5, 0.62, 0.8, 0.6
_SHADOW_MAP = 96  # pixels each way, or the picture's longer side if that is more
_SECOND_SHARE, _OBLONG = 0.38, 1.4  # of the longer side, if it is this many times the shorter
_SCENERY = 0.8  # It is dimmed, so that a white robot shows against a white table.
_OPAQUE = 0.95


def shade(shot: Shot, view: View, width: int, height: int, samples: int = 1) -> Array:
    """A uint8 picture, [height, width, 3]. Each pixel averages `samples` squared."""
    model, framing = shot.frame.model, shot.framing
    lit = _Lit(shot, max(_SHADOW_MAP, width))
    if view.camera in model.cameras:
        camera = shot.frame.cameras[list(model.cameras).index(view.camera)]
        return lit.seen(
            Eye.mounted(camera, (samples * width, samples * height), view.zoom), samples
        )

    def seen(elevation: float, columns: int, rows: int, arm: bool = True) -> Array:
        size, azimuth = (samples * columns, samples * rows), framing.azimuth + view.turn
        return lit.seen(Eye.on(framing.points, azimuth, elevation, size, view.zoom), samples, arm)

    first = min(ABOVE, max(0, model.elevation + view.tilt))
    second = ABOVE if first < 60 else SIDE
    short, long = sorted((width, height))
    if view.second_view == (framing.follows or model.planar) or long < max(16, _OBLONG * short):
        return seen(first, width, height)
    picture, share = np.full((height, width, 3), SKY, np.uint8), round(_SECOND_SHARE * long)
    rest = long - share - 1
    if width > height:
        picture[:, :rest] = seen(first, rest, height)
        picture[:, -share:] = seen(second, share, height, arm=not model.is_arm)
    else:
        picture[:rest] = seen(first, width, rest)
        picture[-share:] = seen(second, width, share, arm=not model.is_arm)
    return picture


class _Lit:
    """A shot's triangles in the world, and the shadows that they cast."""

    def __init__(self, shot: Shot, detail: int) -> None:
        self.shot, frame = shot, shot.frame
        self.model = model = frame.model
        turned = frame.rotations.transpose(0, 2, 1)[model.owners]
        self.triangles = model.triangles @ turned + frame.positions[model.owners, None]
        self.solid = model.colours[:, 3] >= _OPAQUE
        self.size = float(np.ptp(shot.framing.points, axis=0).max())
        above = shot.framing.points.mean(axis=0) + np.array([0, 0, 30 * self.size])
        self.sun = Eye(above, np.diag([1.0, -1, -1]), 12 * detail, detail, detail)
        least = Role.TIP if model.is_arm else Role.ROBOT
        casting = self.solid & (model.roles >= least) & (model.roles != Role.MARKER)
        self.casters, self.cast = self._nearest(self.sun, casting)

    def seen(self, eye: Eye, samples: int, arm: bool = True) -> Array:
        """With no `arm`, only the robot's tip is drawn, so that it hides less."""
        model = self.model
        picture = np.full((eye.width * eye.height, 3), SKY, np.float32)
        faces, nearness = self._nearest(eye, self.solid & (arm | (model.roles != Role.ROBOT)))
        hit = np.flatnonzero(faces >= 0)
        points, parts = eye.points(hit, nearness[hit]), model.owners[faces[hit]]
        picture[hit] = self._colours(eye, faces[hit]) * self._light(points, parts)[:, None]
        figure = (faces >= 0) & (model.roles[model.owners[faces]] >= Role.ROBOT)
        self._trail(eye, picture, np.where(figure, np.inf, nearness), samples)

        glass, glass_nearness = self._nearest(eye, ~self.solid & (model.roles < Role.PROP))
        hit = np.flatnonzero(glass_nearness > nearness)
        self._blend(eye, picture, hit, glass[hit], model.colours[model.owners[glass[hit]], 3])
        for role in (Role.PROP, Role.MARKER):
            shown, shown_nearness = self._nearest(eye, model.roles == role)
            hit = np.flatnonzero((shown >= 0) & (shown != faces))
            opacity = np.maximum(0.45, model.colours[model.owners[shown[hit]], 3])
            opacity[shown_nearness[hit] < nearness[hit]] *= _HIDDEN
            self._blend(eye, picture, hit, shown[hit], opacity)

        blocks = picture.reshape(eye.height // samples, samples, eye.width // samples, samples, 3)
        self._specks(eye, blocks)
        return (blocks.sum(axis=1).sum(axis=2) / samples**2).clip(0, 255).astype(np.uint8)

    def _nearest(self, eye: Eye, parts: Array) -> tuple[Array, Array]:
        chosen = np.flatnonzero(parts[self.model.owners])
        if not len(chosen):
            return np.full(eye.width * eye.height, -1), np.zeros(eye.width * eye.height)
        faces, nearness = nearest(eye, self.triangles[chosen])
        return np.append(chosen, -1)[faces], nearness

    def _colours(self, eye: Eye, faces: Array) -> Array:
        """Lit from above and from behind the eye's left shoulder."""
        used = np.flatnonzero(np.bincount(faces, minlength=1))
        facing = normals(self.triangles[used])
        lamp = np.array([0, 0, 0.75]) - 0.35 * eye.axes[0] - 0.6 * eye.axes[2]
        cosine = facing @ lamp / (np.linalg.norm(facing, axis=1) * np.linalg.norm(lamp) + 1e-20)
        light = 0.45 + 0.55 * np.rint(cosine.clip(0) * (_SHADES - 1)) / (_SHADES - 1)
        colours = np.zeros((len(self.triangles), 3), np.float32)
        # Black parts are lifted a little, or they would have no shape.
        colours[used] = (30 + 225 * self.model.colours[self.model.owners[used], :3]) * light[
            :, None
        ]
        return colours[faces]

    def _light(self, points: Array, parts: Array) -> Array:
        pixels, nearness, seen = self.sun.pixels(points)
        under = seen & (self.cast[pixels] > nearness * (1 + 1e-4))
        scenery = self.model.roles[parts] <= Role.SCENERY
        light = np.where(scenery, np.where(under, _SHADOW, 1.0) * _SCENERY, 1.0)
        if self.shot.framing.follows:  # Tiles fixed to the floor show the speed of travel.
            side = 2.0 ** round(np.log2(self.size))
            near = np.abs(points - self.shot.framing.points[0])[:, :2].max(axis=1) < 4 * self.size
            odd = np.floor(points[:, :2] / side + 0.5).sum(axis=1) % 2 == 1
            light[odd & near & (self.model.roles[parts] == Role.FLOOR)] *= _STRIPE
        return light

    def _blend(self, eye: Eye, picture: Array, pixels: Array, faces: Array, share: Array) -> None:
        if len(pixels):
            picture[pixels] += share[:, None] * (self._colours(eye, faces) - picture[pixels])

    def _trail(self, eye: Eye, picture: Array, nearness: Array, samples: int) -> None:
        trail = self.shot.trail
        if len(trail) < 2:
            return
        lines = np.linspace(trail[:-1], trail[1:], 6 * samples)
        for path in range(trail.shape[1]):
            pixels, near, seen = eye.pixels(lines[:, :, path].reshape(-1, 3))
            pixels = pixels[seen & (near > nearness[pixels])]
            picture[pixels] += 0.7 * ((_PROP_TRAIL if path else _TIP_TRAIL) - picture[pixels])

    def _specks(self, eye: Eye, blocks: Array) -> None:
        """Give a whole pixel to each prop, goal or one-piece robot that is too small for one."""
        model, samples = self.model, blocks.shape[1]
        lone = np.count_nonzero(np.isin(model.roles, (Role.ROBOT, Role.TIP))) == 1
        parts = np.flatnonzero(model.roles >= (Role.ROBOT if lone else Role.PROP))
        pixels, nearness, seen = eye.pixels(self.shot.frame.positions[parts])
        across = np.ptp(model.corners[parts], axis=1).max(axis=1) * eye.focal * nearness
        small = seen & (across < 2 * samples)
        row, column = np.divmod(pixels[small], eye.width)
        colours = 255 * model.colours[parts[small], None, None, :3]
        blocks[row // samples, :, column // samples] = colours

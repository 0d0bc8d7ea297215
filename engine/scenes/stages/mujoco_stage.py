"""Any MuJoCo model. MuJoCo's own renderer would need OpenGL."""

import copy
import zlib
from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np

from engine.data.transitions import Array
from engine.scenes.shading.shots import Frame, Model
from engine.scenes.stages.mujoco_parts import SHOWN_GROUPS, model_of

# The model's fields that a task may change as it runs, such as to move or light up its goal.
_SCENERY = (
    *("body_pos", "body_quat", "geom_pos", "geom_quat", "geom_size", "geom_rgba", "mat_rgba"),
    *("site_pos", "site_quat", "site_size", "site_rgba"),
)
# Those that are too large to store, or that make it another model. Their hash is stored.
_BUILD = (
    *("body_parentid", "jnt_type", "jnt_bodyid", "jnt_pos", "jnt_axis", "geom_type"),
    *("geom_bodyid", "geom_dataid", "site_bodyid", "mesh_vertnum", "hfield_data"),
)


def strike_pose(model: Any, data: Any, pose: Array) -> None:
    """Set `data` to a pose from `pose_of`."""
    joints, places, turns = np.split(pose, [model.nq, model.nq + 3 * model.nmocap])
    data.qpos, data.mocap_pos, data.mocap_quat = joints, places.reshape(-1, 3), turns.reshape(-1, 4)
    mujoco.mj_kinematics(model, data)


def pose_of(data: Any) -> list[float]:
    places = data.mocap_pos
    if not len(places):
        return data.qpos.tolist()
    return data.qpos.tolist() + places.ravel().tolist() + data.mocap_quat.ravel().tolist()


class MujocoStage:
    """A capture is a pose. Scenery is the model's hash, its `_SCENERY`, and its fixed sites."""

    def __init__(self, core: Any, simulation: Callable[[], tuple[Any, Any]]) -> None:
        self._core, self._simulation = core, simulation
        self._drawn: _Drawn | None = None
        self._noted = self._scenery = b""
        self._model: Any = None

    def begin(self) -> None:
        self._find()
        if hasattr(self._core, "_render_callback") and vars(self._core).get("data") is self._data:
            self._place_goal()

    def _find(self) -> None:
        model, data = self._simulation()
        if model is not self._model:
            self._model, self._scratch = model, None
            self._fields = [getattr(model, name) for name in _SCENERY]
            self._fixed = _fixed_sites(model)
        self._data, self._build, self._noted = data, _build(model), b""
        self._pose = data.qpos, data.mocap_pos.reshape(-1), data.mocap_quat.reshape(-1)
        self._sites = data.site_xpos
        self._shown: tuple[Array, Array] | None = None  # joints that only rendering sets

    def capture(self) -> tuple[bytes, bytes]:
        if self._model is None or self._simulation()[1] is not self._data:
            self.begin()
        pose = np.concatenate(self._pose, dtype=np.float32)
        if self._shown:
            pose[self._shown[0]] = self._shown[1]
        noted = b"".join([*self._fields, self._sites.take(self._fixed, axis=0)])
        if noted != self._noted:
            self._noted, self._scenery = noted, self._encode()
        return pose.tobytes(), self._scenery

    def frame(self, capture: bytes, scenery: bytes) -> Frame | None:
        if self._model is None:
            self._find()
        if scenery[:4] != self._build:
            return None
        if self._drawn is None or self._drawn.build != self._build:
            self._drawn = _Drawn(self._model, self._build)
        return self._drawn.frame(np.frombuffer(capture, np.float32), scenery)

    def _encode(self) -> bytes:
        # Meta-World writes its goal's place into the data. Other tasks never fill that in.
        written = self._shown is None and self._data.site_xmat.any()
        sites = self._sites[self._fixed] * (1 if written else np.nan)
        numbers = np.concatenate([*self._fields, sites], axis=None, dtype=np.float32)
        return self._build + zlib.compress(numbers.tobytes(), 1)

    def _place_goal(self) -> None:
        """Gymnasium-Robotics places its goal only when it renders. Let it, on copied data."""
        self._scratch = scratch = self._scratch or mujoco.MjData(self._model)
        strike_pose(self._model, scratch, np.array(pose_of(self._data)))
        self._core.data = scratch
        try:
            self._core._render_callback()
        finally:
            self._core.data = self._data
        moved = np.flatnonzero(np.abs(scratch.qpos - self._data.qpos) > 1e-6)
        self._shown = moved, scratch.qpos[moved]


def _build(model: Any) -> bytes:
    return zlib.crc32(b"".join(getattr(model, name).tobytes() for name in _BUILD)).to_bytes(4)


def _fixed_sites(model: Any) -> Array:
    body = model.site_bodyid
    fixed = (model.body_weldid[body] == 0) & (model.body_mocapid[model.body_rootid[body]] < 0)
    return np.flatnonzero(fixed & (model.site_group < SHOWN_GROUPS))


class _Drawn:
    """A private copy of a model, into which captures are written."""

    def __init__(self, model: Any, build: bytes) -> None:
        self.model, self.build = copy.copy(model), build
        self.data = mujoco.MjData(self.model)
        # These flags let MuJoCo skip offsets that were zero when the model was compiled.
        self.model.geom_sameframe[:] = self.model.site_sameframe[:] = 0
        self._fixed, self._scenery = _fixed_sites(model), b""
        self._looks = b""
        self._meshes: dict[int, Array] = {}
        self._parts: tuple[Model, Array, Array]

    def frame(self, pose: Array, scenery: bytes) -> Frame | None:
        model, data = self.model, self.data
        if len(pose) != model.nq + 7 * model.nmocap or not np.isfinite(pose).all():
            return None
        if scenery != self._scenery:
            self._dress(scenery)
        strike_pose(model, data, pose)
        if np.isfinite(self._sites).all():
            data.site_xpos[self._fixed] = self._sites
        if model.ncam:
            mujoco.mj_comPos(model, data)
            mujoco.mj_camlight(model, data)
        drawn, geoms, sites = self._parts
        positions = np.concatenate([data.geom_xpos[geoms], data.site_xpos[sites]], dtype="f")
        rotations = np.concatenate([data.geom_xmat[geoms], data.site_xmat[sites]], dtype="f")
        cameras = np.column_stack([data.cam_xpos, data.cam_xmat, model.cam_fovy])
        return Frame(drawn, positions, rotations.reshape(-1, 3, 3), cameras)

    def _dress(self, scenery: bytes) -> None:
        numbers = np.frombuffer(zlib.decompress(scenery[4:]), np.float32)
        fields = {name: getattr(self.model, name) for name in _SCENERY}
        *values, sites = np.split(numbers, np.cumsum([field.size for field in fields.values()]))
        for field, value in zip(fields.values(), values, strict=True):
            field[:] = value.reshape(field.shape)
        looks = b"".join(field for name, field in fields.items() if name[-4:] in ("size", "rgba"))
        if looks != self._looks:
            self._looks, self._parts = looks, model_of(self.model, self._meshes)
        self._sites, self._scenery = sites.reshape(-1, 3), scenery

"""Any MuJoCo model, drawn from its geoms. MuJoCo's own renderer would need GL."""

from collections.abc import Sequence
from functools import cached_property
from itertools import product
from typing import Any

import mujoco
import numpy as np

from engine.data.transitions import Array, Transitions
from engine.scenes.cameras.solids import SPHERE, ModelCamera, Rig, Solid
from engine.scenes.geometry import Gauge, tilt_gauge
from engine.scenes.shading.shots import Frame
from engine.scenes.stages.mujoco_parts import SHOWN_GROUPS
from engine.scenes.stages.mujoco_stage import MujocoStage, pose_of, strike_pose
from engine.scenes.stages.stage import FLOOR_SIZE

_Geom, _Joint = mujoco.mjtGeom, mujoco.mjtJoint


class MujocoCamera(ModelCamera):
    """Draws any MuJoCo task. A pose is `qpos`, then `mocap_pos` and `mocap_quat`, flattened."""

    reads_model = True

    def pose(self) -> Sequence[float]:
        return pose_of(self.core.data)

    def frame(self, pose: Array) -> Frame | None:
        stage, scenery = self._stage
        return stage.frame(pose.astype(np.float32).tobytes(), scenery)

    @cached_property
    def _stage(self) -> tuple[MujocoStage, bytes]:
        stage = MujocoStage(self.core, lambda: (self.core.model, self.core.data))
        return stage, stage.capture()[1]

    def infer_poses(self, episode: Transitions) -> Array:
        """Rebuild poses if observations start with `qpos` and `qvel`, less the floor position."""
        seen, hidden, joints = episode.next_observations, self._hidden_joints, self.core.model.nq
        if hidden is None:
            return super().infer_poses(episode)
        travel = np.cumsum(seen[:, joints - hidden : joints], axis=0) * self.core.dt
        return np.hstack([travel, seen[:, : joints - hidden]])

    @cached_property
    def _hidden_joints(self) -> int | None:
        copy: Any = self.spare()
        seen, data = copy.reset(seed=0)[0], copy.unwrapped.data
        if not (isinstance(seen, np.ndarray) and hasattr(self.core, "dt")):
            return None
        for hidden in range(3):
            state = np.concatenate([data.qpos[hidden:], data.qvel])
            if len(seen) >= len(state) and np.allclose(seen[: len(state)], state, atol=1e-6):
                return hidden
        return None

    @cached_property
    def _data(self) -> Any:
        return mujoco.MjData(self.core.model)

    def _frames(self, pose: Array) -> tuple[Array, Array]:
        strike_pose(self.core.model, self._data, pose)
        return self._data.geom_xpos, self._data.geom_xmat.reshape(-1, 3, 3)

    def _survey(self) -> Rig:
        model, data = self.core.model, mujoco.MjData(self.core.model)
        mujoco.mj_kinematics(model, data)
        solids, floor = [], None
        limbs: dict[int, int] = {}
        for geom in range(model.ngeom):
            body = model.geom_bodyid[geom]
            fixed = model.body_weldid[body] == 0 and model.body_mocapid[body] < 0
            if _Geom(model.geom_type[geom]) in (_Geom.mjGEOM_PLANE, _Geom.mjGEOM_HFIELD):
                floor = float(data.geom_xpos[geom, 2])
            elif fixed and model.geom_size[geom, :2].min() > FLOOR_SIZE / 2:
                floor = float(data.geom_xpos[geom, 2] + model.geom_size[geom, 2])
            elif model.geom_group[geom] < SHOWN_GROUPS and model.geom_rgba[geom, 3] > 0:
                limb = None if fixed else limbs.setdefault(body, len(limbs))
                points, radius = _form(model, geom)
                solids.append(Solid(geom, points, limb, radius))
        hinge, slide, ball, free = (
            model.jnt_type == int(kind)
            for kind in (
                _Joint.mjJNT_HINGE,
                _Joint.mjJNT_SLIDE,
                _Joint.mjJNT_BALL,
                _Joint.mjJNT_FREE,
            )
        )
        loose = free | slide & (model.jnt_limited == 0)
        carries_limbs = np.isin(model.jnt_bodyid, model.body_parentid)
        return Rig(
            solids,
            np.array(pose_of(data)),
            hinges=data.xaxis[hinge],
            free=bool((free | ball).any()),
            # A loose object beside a fixed arm does not make the view follow the model.
            roams=bool((loose & (carries_limbs | (len(limbs) == 1))).any()),
            floor=floor,
        )


def _form(model: Any, geom: int) -> tuple[Array, float]:
    """A geom's points in its own frame, and the radius around them."""
    kind, size = _Geom(model.geom_type[geom]), model.geom_size[geom]
    if kind == _Geom.mjGEOM_SPHERE:
        return np.zeros((2, 3)), float(size[0])
    if kind == _Geom.mjGEOM_CAPSULE:
        return np.array([[0, 0, -size[1]], [0, 0, size[1]]]), float(size[0])
    if kind == _Geom.mjGEOM_ELLIPSOID:
        return SPHERE * size, 0.0
    if kind == _Geom.mjGEOM_CYLINDER:
        return np.column_stack([SPHERE[:, :2] * size[0], np.sign(SPHERE[:, 2]) * size[1]]), 0.0
    if kind == _Geom.mjGEOM_MESH:
        mesh = model.geom_dataid[geom]
        vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
        return vertices[np.unique((vertices @ SPHERE.T).argmax(axis=0))], 0.0
    return np.array(list(product((-1, 1), repeat=3))) * size, 0.0


class DoublePendulumCamera(MujocoCamera):
    prefers_outline = True

    def infer_poses(self, episode: Transitions) -> Array:
        seen = episode.next_observations
        return np.column_stack([seen[:, 0], np.arctan2(seen[:, 1:3], seen[:, 3:5])])

    def _readings(self, pose: Array, observation: Array) -> tuple[Gauge, ...]:
        cart, lower, bend = pose.tolist()
        return (
            tilt_gauge(lower, 40, "lower"),
            tilt_gauge(lower + bend, 40, "upper"),
            Gauge("cart", cart, -1, 1, f"{cart:+z.2f} m"),
        )

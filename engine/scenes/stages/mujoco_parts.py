"""A MuJoCo model's geoms and sites as parts to draw: their shapes, colours and roles."""

from typing import Any

import mujoco
import numpy as np

from engine.data.transitions import Array
from engine.scenes.shading import meshes
from engine.scenes.shading.shots import STEEP, Model, Part, Role
from engine.scenes.stages.stage import ENDLESS, FLOOR_SIZE, elevation_for

SHOWN_GROUPS = 3  # MuJoCo's viewer hides the rest, which hold collision shapes by custom.
_Geom, _Joint = mujoco.mjtGeom, mujoco.mjtJoint
_UNSET = (0.5, 0.5, 0.5, 1.0)  # the colour that gives way to a material's
_BARE_FLOOR = (0.25, 0.25, 0.25, 1.0)  # in its place, or an uncoloured robot would not show
_TERRAIN_POINTS = 40  # each way


def model_of(model: Any, known: dict[int, Array]) -> tuple[Model, Array, Array]:
    """The parts, and which geoms and sites they are. `known` caches the meshes by number."""
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    joints = _robot_joints(model)
    roles = _body_roles(model, joints)
    parts, geoms, sites = [], [], []
    for geom in np.flatnonzero(model.geom_group < SHOWN_GROUPS).tolist():
        colour = _colour(model, model.geom_rgba[geom], model.geom_matid[geom])
        if colour[3] > 0 and len(shape := _geom_shape(model, geom, known)):
            role = _geom_role(model, geom, roles)
            bare = role == Role.FLOOR and colour == _UNSET
            parts.append(Part(shape, _BARE_FLOOR if bare else colour, role))
            geoms.append(geom)
    for site in np.flatnonzero(model.site_group < SHOWN_GROUPS):
        colour = _colour(model, model.site_rgba[site], model.site_matid[site])
        shape = _primitive(_Geom(model.site_type[site]), model.site_size[site])
        role = Role(roles[model.site_bodyid[site]])
        if colour[3] > 0 and len(shape):
            # A fixed site that was given no colour is a point of reference, and no goal.
            marks = role == Role.SCENERY and colour != _UNSET
            parts.append(Part(shape, colour, Role.MARKER if marks else min(role, Role.ROBOT)))
            sites.append(site)

    hinge, slide, ball, free = (
        joints & (model.jnt_type == int(kind))
        for kind in (_Joint.mjJNT_HINGE, _Joint.mjJNT_SLIDE, _Joint.mjJNT_BALL, _Joint.mjJNT_FREE)
    )
    roams = bool((free | slide & (model.jnt_limited == 0)).any())
    loose = bool((model.jnt_type == int(_Joint.mjJNT_FREE)).any() or ball.any())
    # An arm on sliding mounts, as Fetch is, does not roam.
    roams &= bool(free.any()) or not loose
    elevation = elevation_for(data.xaxis[hinge], loose, roams)
    if not (hinge.any() or loose) and slide.any() and np.abs(data.xaxis[slide, 2]).max() < 0.01:
        elevation = STEEP  # It slides about the floor, perhaps between walls.
    cameras = [model.camera(n).name or f"camera {n}" for n in range(model.ncam)]
    return Model(parts, elevation, roams, cameras), np.array(geoms, int), np.array(sites, int)


def _robot_joints(model: Any) -> Array:
    """Which joints are in a driven tree of bodies, or failing that in the one with most joints."""
    trees = model.body_rootid[model.jnt_bodyid]
    driven = model.actuator_trnid[model.actuator_trntype == int(mujoco.mjtTrn.mjTRN_JOINT), 0]
    return np.isin(
        trees, trees[driven] if len(driven) else np.bincount(trees, minlength=1).argmax()
    )


def _body_roles(model: Any, joints: Array) -> Array:
    mocap = model.body_mocapid[model.body_rootid] >= 0
    moves = (model.body_weldid > 0) & ~mocap
    robot = moves & np.isin(model.body_rootid, model.body_rootid[model.jnt_bodyid[joints]])
    depth = np.zeros(model.nbody, int)  # in joints
    for body in range(1, model.nbody):
        depth[body] = depth[model.body_parentid[body]] + model.body_jntnum[body]
    depth *= robot
    shaped = robot & (model.body_geomnum > 0)
    tip = robot & (depth >= depth[shaped].max(initial=0))
    # A mocap body that is welded to something steers it, and is no goal.
    steers = np.isin(np.arange(model.nbody), [model.eq_obj1id, model.eq_obj2id])
    kinds = [tip, robot, moves, mocap & steers, mocap]
    return np.select(
        kinds, [Role.TIP, Role.ROBOT, Role.PROP, Role.ROBOT, Role.MARKER], Role.SCENERY
    )


def _geom_role(model: Any, geom: int, roles: Array) -> Role:
    body, kind = model.geom_bodyid[geom], _Geom(model.geom_type[geom])
    if roles[body] != Role.SCENERY:
        return Role(roles[body])
    if kind in (_Geom.mjGEOM_PLANE, _Geom.mjGEOM_HFIELD):
        return Role.FLOOR
    size = model.geom_size[geom]
    if size[:2].min() > FLOOR_SIZE / 2:
        return Role.FLOOR
    # A goal is small and simple, touches nothing, and is no piece of something solid.
    solid = (model.geom_contype | model.geom_conaffinity) > 0
    tree = model.body_rootid[model.geom_bodyid] == model.body_rootid[body]
    moving = roles[model.geom_bodyid] >= Role.ROBOT
    alone = not (solid[geom] or (body and (solid | moving)[tree].any()))
    small = size.max() <= 3 * model.geom_rbound[moving].max(initial=0)
    return Role.MARKER if alone and small and kind != _Geom.mjGEOM_MESH else Role.SCENERY


def _colour(model: Any, rgba: Array, material: int) -> tuple[float, ...]:
    """A texture counts as its mean colour."""
    colour = np.array(rgba, float)
    if material >= 0:
        if tuple(colour) == _UNSET:
            colour[:] = model.mat_rgba[material]
        if (texture := model.mat_texid[material].max()) >= 0:
            channels = int(model.tex_nchannel[texture])
            count = int(model.tex_width[texture]) * int(model.tex_height[texture]) * channels
            texels = model.tex_data[model.tex_adr[texture] :][:count].reshape(-1, channels)
            colour[:3] *= texels[:: 1 + len(texels) // 997, :3].mean(axis=0) / 255
    return tuple(colour.clip(0, 1).tolist())


def _geom_shape(model: Any, geom: int, known: dict[int, Array]) -> Array:
    kind, number = _Geom(model.geom_type[geom]), int(model.geom_dataid[geom])
    if kind in (_Geom.mjGEOM_MESH, _Geom.mjGEOM_SDF):
        if number not in known:
            vertices = model.mesh_vert[model.mesh_vertadr[number] :][: model.mesh_vertnum[number]]
            faces = model.mesh_face[model.mesh_faceadr[number] :][: model.mesh_facenum[number]]
            known[number] = meshes.simplified(vertices, faces)
        return known[number]
    if kind == _Geom.mjGEOM_HFIELD:
        rows, columns = model.hfield_nrow[number], model.hfield_ncol[number]
        heights = model.hfield_data[model.hfield_adr[number] :][: rows * columns]
        x, y = np.meshgrid(np.linspace(-1, 1, columns), np.linspace(-1, 1, rows))
        grid = np.dstack([x, y, heights.reshape(x.shape)]) * model.hfield_size[number, :3]
        kept = (np.linspace(0, n - 1, min(n, _TERRAIN_POINTS)).astype(int) for n in x.shape)
        return meshes.sheet(grid[np.ix_(*kept)])
    return _primitive(kind, model.geom_size[geom])


def _primitive(kind: Any, size: Array) -> Array:
    if kind == _Geom.mjGEOM_PLANE:
        # A runner may pass the edge of a large floor, which still holds it up.
        return meshes.SQUARE * np.where((size > 0) & (size[0] < FLOOR_SIZE / 2), size, ENDLESS)
    if kind == _Geom.mjGEOM_SPHERE:
        return meshes.BALL * size[0]
    if kind == _Geom.mjGEOM_CAPSULE:
        return meshes.capsule(size[0], size[1])
    if kind == _Geom.mjGEOM_CYLINDER:
        return meshes.CYLINDER * size[[0, 0, 1]]
    return (meshes.BALL if kind == _Geom.mjGEOM_ELLIPSOID else meshes.CUBE) * size

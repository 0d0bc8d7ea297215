"""The rasteriser and its depth cues, against MuJoCo's own ray casting where that can judge."""

import pickle
from types import SimpleNamespace

import mujoco
import numpy as np
import pytest

from engine.scenes.shading import meshes
from engine.scenes.shading.framing import common_framing, shots_of
from engine.scenes.shading.lighting import shade
from engine.scenes.shading.raster import Eye, nearest
from engine.scenes.stages.mujoco_stage import MujocoStage
from engine.scenes.view import View

ZOO = """<mujoco><asset><mesh name="wedge" vertex="0 0 0 .5 0 0 0 .5 0 0 0 .5"/>
<hfield name="hill" nrow="3" ncol="3" size=".4 .4 .3 .01" elevation="0 0 0 0 1 0 0 0 0"/></asset>
<worldbody><camera pos="0 -2 1.5" euler="55 0 0"/><geom type="plane" size="0 0 1" pos="0 0 -.01"/>
<geom type="box" size=".1 .2 .3" pos="-1 0 .3" euler="10 20 30"/><geom type="mesh" mesh="wedge"/>
<geom type="cylinder" size=".2 .1" pos="1 0 .2"/><geom type="hfield" hfield="hill" pos="0 1 0"/>
<geom type="capsule" size=".1 .2" pos="-.4 -.5 .3" euler="90 40 0"/>
<body pos=".5 -.5 .5"><freejoint/><geom size=".15" rgba="0 0 1 1"/></body></worldbody></mujoco>"""


@pytest.fixture(scope="module")
def zoo():
    model = mujoco.MjModel.from_xml_string(ZOO)
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    stage = MujocoStage(SimpleNamespace(), lambda: (model, data))
    return SimpleNamespace(model=model, data=data, frame=stage.frame(*stage.capture()))


def test_every_kind_of_shape_is_seen_where_mujocos_rays_meet_it(zoo):
    frame, owners = zoo.frame, zoo.frame.model.owners
    turned = frame.model.triangles @ frame.rotations[owners].transpose(0, 2, 1)
    eye = Eye.mounted(frame.cameras[0], (90, 60))
    faces, _ = nearest(eye, turned + frame.positions[owners, None])
    met, geom = [], np.zeros(1, np.int32)
    for ray in eye.points(np.arange(5400), np.ones(5400)) - eye.place:
        mujoco.mj_ray(zoo.model, zoo.data, eye.place, ray, None, 1, -1, geom)
        met.append(geom[0])
    for part in range(zoo.model.ngeom):
        ours, theirs = np.append(owners, -1)[faces] == part, np.equal(met, part)
        assert (ours & theirs).sum() / (ours | theirs).sum() > 0.85, part


def test_a_raised_body_casts_a_shadow_straight_down(zoo):
    (shot,) = shots_of([zoo.frame])
    picture = shade(shot, View(camera="camera 0"), 90, 60).reshape(-1, 3)
    floor = np.array([(0.5, -0.5, -0.01), (0.75, -0.5, -0.01)])
    under, beside = picture[Eye.mounted(zoo.frame.cameras[0], (90, 60)).pixels(floor)[0], 0]
    assert under < 0.7 * beside


def test_a_fine_mesh_is_simplified_and_keeps_its_volume():
    rise, turn = np.mgrid[-np.pi / 2 : np.pi / 2 : 40j, 0 : 2 * np.pi : 80j]
    globe = np.dstack([np.cos(rise) * np.cos(turn), np.cos(rise) * np.sin(turn), np.sin(rise)])
    corners = meshes.sheet(globe).reshape(-1, 3)
    coarse = meshes.simplified(corners, np.arange(len(corners)).reshape(-1, 3))
    assert len(coarse) <= meshes.MOST_TRIANGLES
    assert np.linalg.det(coarse).sum() / 6 == pytest.approx(4 / 3 * np.pi, rel=0.15)


def test_a_console_keeps_one_model_for_all_that_it_is_sent(zoo):
    first, second = (pickle.loads(pickle.dumps(zoo.frame)) for _ in range(2))
    assert first.model is second.model


def test_two_pictures_side_by_side_are_framed_to_hold_both(zoo):
    (shot,) = shots_of([zoo.frame])
    left = shot._replace(framing=shot.framing._replace(follows=False))
    right = left._replace(framing=left.framing._replace(points=left.framing.points + 3))
    reach = common_framing(left, right).points[:, 0]
    assert reach.min() == left.framing.points[:, 0].min()
    assert reach.max() == right.framing.points[:, 0].max()

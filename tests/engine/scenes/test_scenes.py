"""Cameras: what they record, and that what they draw is what happened."""

import io
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from drawn_tasks import Blind, film, needs_bullet, scenes_of
from PIL import Image

from engine.config.tasks import TASKS
from engine.policy.frozen import Policy
from engine.scenes.geometry import Capsule, Ink
from engine.scenes.painting import paint
from engine.seeds import Stream, integer

POSE_SIZES = {"lunarlander": 11, "double-pendulum": 3, "hopper": 6, "halfcheetah": 9}


def marked(*tasks):
    bullet = ("hopper", "halfcheetah", "pybullet")
    return [pytest.param(t, marks=[needs_bullet] if t.startswith(bullet) else []) for t in tasks]


def inked(scene, *inks, size=(200, 112)):
    """The columns and rows of the dots in these inks."""
    return np.nonzero(np.isin(paint(scene, *size), inks))[::-1]


def draw(task, observation, action):
    filmed = film(task, 1)
    return filmed.camera.scene(filmed.play.poses[0], np.array(observation), np.array(action))


def test_the_consoles_modules_load_no_simulator():
    code = (
        "import sys, gairl_tui.widgets.scene_view, engine.viewers.handle;"
        "print({'gymnasium', 'mujoco', 'pybullet', 'pygame', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("task", marked(*TASKS))
def test_a_built_in_task_keeps_its_stored_pose_and_draws_a_small_moving_scene(task):
    filmed = film(task)
    first, *_, last = scenes_of(filmed)
    assert filmed.play.poses.shape[1] == POSE_SIZES.get(task, 0)
    assert len(pickle.dumps(last._replace(shot=None, reel=None))) < 4000
    before, after = (np.asarray(paint(scene, 100, 52)) for scene in (first, last))
    assert np.count_nonzero(after > Ink.THRUST) > 30
    assert (before != after).any()


@pytest.mark.parametrize("task", marked("lunarlander", "double-pendulum", "hopper"))
def test_drawing_does_not_disturb_the_environment_being_played(task):
    drawn, alone = film(task, 3), film(task, 3)
    drawn.camera = drawn.envs.slots[0].camera
    drawn.camera.infer_poses(drawn.play.steps)
    steps = drawn.play.steps
    drawn.camera.scene(drawn.play.poses[0], steps.next_observations[0], steps.actions[0])
    drawn.camera.close()
    one, other = (each.envs.collect(Policy.random(each.spaces), 20) for each in (drawn, alone))
    assert np.array_equal(one.steps.next_observations, other.steps.next_observations)


def test_the_cart_is_drawn_where_it_is_and_its_pole_leans_as_it_does():
    scene = draw("cartpole", [2.4, 0, -0.2, 0], 0)
    cart, pole, ends = (inked(scene, ink)[0] for ink in (Ink.BLUE, Ink.AMBER, Ink.DANGER))
    assert cart.mean() == pytest.approx(ends.max(), abs=2)
    assert pole.mean() < cart.mean() - 3
    assert inked(scene, Ink.THRUST)[0].max() < cart.min()


@pytest.mark.parametrize("action", [1, 2, 3])
def test_the_landers_flame_points_away_from_where_the_engine_pushes(action):
    speeds = []
    for taken in (action, 0):
        env = gym.make("LunarLander-v3")
        env.reset(seed=0)
        speeds.append(env.step(taken)[0][2:4])
    push = (speeds[0] - speeds[1]) * (1, -1)  # Rows count downwards.
    scene = draw("lunarlander", [0, 1, 0, 0, 0, 0, 0, 0], action)
    flame = np.mean(inked(scene, Ink.THRUST), axis=1) - np.mean(inked(scene, Ink.BLUE), axis=1)
    assert flame @ push / np.linalg.norm(flame) / np.linalg.norm(push) < -0.8


def test_a_landed_lander_stands_between_the_flags_and_is_legible_in_a_small_view():
    scene, size = draw("lunarlander", [0, 0, 0, 0, 0, 0, 1, 1], 0), (100, 52)
    (feet, soles), (pad, flags) = (inked(scene, ink, size=size) for ink in (Ink.GREEN, Ink.GOAL))
    assert pad.min() < feet.min() < feet.max() < pad.max()
    assert soles.max() == pytest.approx(flags.max(), abs=1)
    assert np.ptp(feet) >= 12


@pytest.mark.parametrize("task", marked("hopper", "Hopper-v5"))
def test_the_view_follows_a_runner_while_the_ground_marks_move(task):
    filmed = film(task, 1)
    pose, seen = filmed.play.poses[0], filmed.play.steps.next_observations[0]
    ahead = pose + 40.2 * (np.arange(len(pose)) == 0)
    here, there = (filmed.camera.scene(each, seen, np.zeros(3)) for each in (pose, ahead))
    assert inked(here, Ink.AMBER)[0].mean() == pytest.approx(
        inked(there, Ink.AMBER)[0].mean(), abs=1
    )
    assert not np.array_equal(inked(here, Ink.GROUND), inked(there, Ink.GROUND))
    assert inked(here, Ink.GREEN)[1].max() == pytest.approx(inked(here, Ink.GROUND)[1].min(), abs=4)


@needs_bullet
def test_bullets_capsules_keep_their_size_and_orientation():
    filmed = film("hopper", 1)
    upright = filmed.camera.scene(np.zeros(6), np.zeros(15), np.zeros(3))
    foot = np.array(next(shape for shape in upright.figure if shape.ink == Ink.GREEN).points)
    # hopper.xml: from (-0.13, 0.1) to (0.26, 0.1), with a radius of 0.06
    assert [*foot.min(axis=0), *foot.max(axis=0)] == pytest.approx(
        [-0.19, 0.04, 0.32, 0.16], abs=0.01
    )


def test_the_double_pendulums_tip_is_where_mujoco_has_it():
    scene = film("double-pendulum", 1).camera.scene(
        np.array([0.5, np.pi / 2, -np.pi / 2]), np.zeros(11), np.zeros(1)
    )
    upper = scene.figure[-1]
    assert isinstance(upper, Capsule)
    assert max(upper.start, upper.end, key=lambda end: end[1]) == pytest.approx(
        (1.1, 0.6), abs=1e-3
    )


@pytest.mark.parametrize("task", marked("double-pendulum", "halfcheetah", "Walker2d-v5"))
def test_poses_inferred_from_observations_are_close_to_those_recorded(task):
    filmed = film(task)
    assert filmed.camera.infer_poses(filmed.play.steps) == pytest.approx(
        filmed.play.poses, abs=0.03
    )


@pytest.mark.parametrize(
    "task", marked("Ant-v5", "Reacher-v5", "Pusher-v5", "pybullet_envs_gymnasium:AntBulletEnv-v0")
)
def test_any_model_is_drawn_from_its_geometry(task):
    first, *_, last = scenes_of(film(task, 10))
    assert len(last.figure) >= 3
    assert np.count_nonzero(np.asarray(paint(first, 200, 112)) != paint(last, 200, 112)) > 10


@needs_bullet
def test_a_users_own_bullet_task_is_drawn_from_its_meshes():
    filmed = film("DrawnCrate-v0")
    frame = scenes_of(filmed)[-1].shot.frame
    assert np.ptp(frame.model.corners[-1], axis=0) == pytest.approx([1, 1, 1], abs=0.02)
    assert frame.positions[-1] == pytest.approx(filmed.play.steps.next_observations[-1])


@pytest.mark.parametrize("task", ["DrawnMural-v0", "DrawnDiary-v0", "FrozenLake-v1"])
def test_a_clips_pictures_are_the_tasks_own_though_training_rendered_nothing(task):
    Blind.renders = 0
    filmed = film(task)
    assert Blind.renders == 0
    shown = [np.asarray(Image.open(io.BytesIO(scene.picture))) for scene in scenes_of(filmed)]
    env = gym.make(task, render_mode="rgb_array")
    env.reset(seed=integer(0, Stream.RESET, 0, 0))
    for picture, action in zip(shown, filmed.play.steps.actions.tolist(), strict=True):
        env.step(action)
        assert np.array_equal(picture, env.render())


@pytest.mark.parametrize("task", ["Pendulum-v1", "BipedalWalker-v3"])
def test_gymnasiums_other_tasks_have_moving_pictures(task):
    assert len({scene.picture for scene in scenes_of(film(task, 4))} - {None}) == 4


@pytest.mark.parametrize("task", ["DrawnBlind-v0", "DrawnSmudged-v0"])
def test_a_task_that_cannot_be_drawn_truly_is_shown_as_gauges(task):
    filmed = film(task)
    scene = scenes_of(filmed)[-1]
    assert scene.picture is None
    assert [(gauge.name, gauge.value) for gauge in scene.gauges] == [
        ("action", filmed.play.steps.actions[-1]),
        ("[bold]place", filmed.play.steps.next_observations[-1, 0]),
    ]


@pytest.mark.parametrize("task", ["lunarlander", "double-pendulum", "DrawnMural-v0"])
def test_a_label_whose_poses_are_missing_is_still_shown(task):
    filmed = film(task, 1)
    steps = filmed.play.steps
    scene = filmed.camera.scene(np.empty(0), steps.next_observations[0], steps.actions[0])
    assert scene.gauges

"""What is drawn is what happened: from training, a checkpoint, a label or a demonstration."""

import io
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from drawn_tasks import film, needs_bullet, scenes_of, settings_for
from filmed_tasks import Corridor
from PIL import Image

from engine.collection.vector_env import VectorEnv
from engine.data.rollout import Rollout
from engine.data.serialisation import load_state, save_state
from engine.envs.make import EnvFactory, describe
from engine.envs.one_instance import recognised
from engine.errors import InputError, RunError
from engine.feedback.clips import Clip
from engine.feedback.journal import Journal
from engine.feedback.labels import Label
from engine.feedback.validation import check_label
from engine.ipc.viewing import OwnPictures
from engine.policy.frozen import Policy
from engine.scenes.camera import bare_clip
from engine.scenes.episodes import film_episode, open_camera
from engine.scenes.shading.lighting import shade
from engine.scenes.shading.shots import Role
from engine.scenes.view import View
from engine.service.clip_renderer import ClipRenderer

SIMULATED = [
    *("Site", "NestedSite", "Unseeded", "WrittenSite", "LateSite", "MovedBody", "Rebuilt"),
    pytest.param("NestedBullet", marks=needs_bullet),
]


def pixels(picture):
    return np.asarray(Image.open(io.BytesIO(picture)))


def places(scene):
    """Of the puck and the goal, in the order that they are observed."""
    frame = scene.shot.frame
    puck, goal = frame.model.colours[:, 2] == 1, frame.model.roles == Role.MARKER
    return np.append(frame.positions[puck, :2], frame.positions[goal, :2])


def stored(clip, folder):
    Journal(folder / "labels").add(Label(0, "good", (clip,), "person", "clips", 0.0, 0, None))
    return Journal(folder / "labels").in_force()[0].clips[0]


def later_clip(task, folder, rows=slice(10, 20)):
    """A clip from the second episode's middle, which has been in a checkpoint and in a label."""
    filmed = film(task, 50)
    policy = Policy.random(filmed.spaces)
    filmed.envs.collect(policy, 20)
    save_state(folder / "play", filmed.envs.collect(policy, 20).state())
    clip = Clip.cut(Rollout.from_state(load_state(folder / "play")), rows)
    return filmed.camera, stored(clip, folder)


@pytest.mark.parametrize("task", SIMULATED)
def test_the_body_and_its_goal_are_drawn_where_they_were_and_both_in_view(task, tmp_path):
    camera, clip = later_clip(f"Filmed{task}-v0", tmp_path)
    scenes = camera.scenes(clip)
    assert clip.start == 30
    assert np.array([*map(places, scenes)]) == pytest.approx(clip.steps.next_observations, abs=1e-5)
    red, green, blue = shade(scenes[-1].shot, View(), 38, 26).astype(int).transpose(2, 0, 1)
    assert (red > green + 30).any()
    assert (blue > green + 100).any()


def test_a_coin_goes_when_it_is_taken_even_under_sdls_dummy_driver(tmp_path, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    camera, clip = later_clip("FilmedCorridor-v0", tmp_path)
    shown = [tuple(pixels(scene.picture)[0, 35]) for scene in camera.scenes(clip)]
    assert shown == [Corridor.COIN] * 4 + [Corridor.FLOOR] * 6


@pytest.mark.parametrize("task", ["FilmedNoisy-v0", "FilmedWatched-v0"])
def test_pictures_match_the_observations_where_render_cannot_be_replayed(task, tmp_path):
    camera, clip = later_clip(task, tmp_path)
    shown = [pixels(scene.picture)[0, 0, 0] for scene in camera.scenes(clip)]
    assert shown == clip.steps.next_observations[:, 0].tolist()


def test_play_that_no_person_watches_is_not_rendered_and_is_never_drawn_falsely():
    settings = settings_for("filmed_tasks:FilmedNoisy-v0")
    (spaces, camera), factory = open_camera(settings), EnvFactory.of(settings)
    play = VectorEnv(factory, 0, [0], watched=False).collect(Policy.random(spaces), 5)
    clip = Clip.cut(play, slice(None))
    assert not any(clip.footage.captures)
    assert all(scene.gauges and not scene.picture for scene in camera.scenes(clip))


def test_a_replay_that_differs_from_the_record_is_not_shown(tmp_path):
    camera, clip = later_clip("FilmedCorridor-v0", tmp_path)
    changed = replace(clip.steps, next_observations=clip.steps.next_observations + 1)
    assert all(s.gauges and not s.picture for s in camera.scenes(replace(clip, steps=changed)))


def test_a_task_that_opens_only_once_is_captured_and_drawn_by_that_instance():
    settings = recognised(settings_for("FilmedRig-v0"))
    with closing(VectorEnv(EnvFactory.of(settings), 0, [0])) as envs:
        camera = envs.slots[0].camera
        play = envs.collect(Policy.random(describe(camera.env, settings)), 5)
        rendered = ClipRenderer(settings, camera).render_clip(Clip.cut(play, slice(2, 5)))
        assert camera.core.place == play.steps.next_observations[-1]
    assert [pixels(s.picture)[0, 0, 0] for s in rendered.scenes] == [
        *rendered.steps.next_observations.flat
    ]


def test_stored_footage_makes_a_valid_label_and_malformed_footage_does_not(tmp_path):
    camera, clip = later_clip("FilmedSite-v0", tmp_path)
    spaces = describe(camera.env, settings_for("FilmedSite-v0"))
    check_label("good", [clip], "clips", "me", spaces)
    short = replace(clip.footage, places=clip.footage.places[1:])
    for faulty in (replace(clip, footage=short), replace(clip, start="first")):
        with pytest.raises(InputError, match="start and footage"):
            check_label("good", [faulty], "clips", "me", spaces)


def test_a_thinned_episode_still_shows_its_own_steps(tmp_path):
    filmed = film("FilmedCorridor-v0", 1)
    clip = stored(film_episode(filmed.camera, Policy.random(filmed.spaces), 3).thinned(8), tmp_path)
    coins = [tuple(pixels(s.picture)[0, 35]) == Corridor.COIN for s in filmed.camera.scenes(clip)]
    assert coins == (clip.steps.next_observations[:, 0] < 35).tolist()


def test_live_play_keeps_its_camera_its_place_and_its_footage_when_joined_and_cut():
    with closing(ClipRenderer(settings_for("FilmedSite-v0"))) as renderer:
        policy = Policy.random(renderer.spaces)
        parts = [renderer.play("me", policy, steps) for steps in (5, 1, 50, 10)]
        assert np.array_equal(*(part.scenes[0].shot.framing.points for part in parts[:2]))
        clip = type(parts[0]).join(parts)[53:58].clip()
        assert clip.start == 3
        assert places(renderer.render_clip(clip).scenes[0]) == pytest.approx(
            clip.steps.next_observations[0], abs=1e-5
        )


@pytest.mark.parametrize(("seed", "found"), [(7, True), (123456, False)])
def test_a_demonstration_is_drawn_only_if_its_states_can_be_recovered(seed, found):
    filmed = film("FilmedSite-v0", 1)
    steps = film_episode(filmed.camera, Policy.random(filmed.spaces), seed, 10).steps
    last = filmed.camera.scenes(filmed.camera.recovered(steps))[-1]
    assert bool(last.shot) == found
    assert not found or places(last) == pytest.approx(steps.next_observations[-1], abs=1e-5)


def test_a_demonstration_is_not_drawn_if_its_observations_leave_the_picture_open():
    filmed = film("DrawnMural-v0", 5)
    assert not filmed.camera.scenes(filmed.camera.recovered(filmed.play.steps))[-1].picture


def test_a_label_with_only_poses_plays_without_the_goal_that_it_cannot_place():
    filmed = film("FilmedSite-v0", 5)
    steps = filmed.play.steps
    last = filmed.camera.scenes(bare_clip(steps, steps.next_observations[:, :2]))[-1]
    assert places(last) == pytest.approx(steps.next_observations[-1, :2])


def test_play_that_was_saved_with_other_poses_joins_new_play():
    new = film("FilmedCorridor-v0", 5).play
    state = replace(new, poses=np.ones((5, 128), np.float32)).state()
    del state["origins"]
    both = Rollout.from_state(state).followed_by(new, 10)
    assert [Clip.cut(both, rows).start for rows in (slice(0, 5), slice(5, 10))] == [None, 0]


def test_the_tasks_own_render_can_be_asked_for_and_a_failure_is_explained():
    task = "filmed_tasks:FilmedSelfDrawn-v0"
    scene = scenes_of(film(task, 3))[-1]
    clip = scene.reel.clip
    with closing(ClipRenderer(settings_for(task))) as renderer:
        pictures = renderer.handle("me", OwnPictures(clip))
        assert pixels(pictures[-1])[0, 0, 0] == int(128 + 100 * clip.steps.observations[0, 2])
        with pytest.raises(RunError, match="does not replay"):
            renderer.handle("me", OwnPictures(replace(clip, footage=None)))

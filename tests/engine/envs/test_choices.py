"""Levers, buttons, dials, grids and cameras, from demonstrations to an exported policy."""

import sys
import types
from contextlib import closing
from pathlib import Path

import gymnasium as gym
import h5py
import numpy as np
import onnxruntime
import pytest
from choice_tasks import SLIDER, demonstrate
from conftest import BRIEF
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Sequence, Tuple

import gairl
from engine.config.tasks import find_task
from engine.data.gym_spaces import Observed
from engine.data.parts import flat_row
from engine.demos.reading import read_demos
from engine.envs.make import EnvFactory, describe
from engine.errors import InputError
from engine.launch.options import task_alone

KINDS = [
    ("dials", "levers"),
    ("lamps", "many buttons"),
    ("grid", "one lever"),
    ("cameras", "many levers"),
    ("box", "buttons"),
]


def make(observes, acts):
    return gym.make(SLIDER, observes=observes, acts=acts, disable_env_checker=True)


def wrapped(observes, acts):
    settings = task_alone(SLIDER, [f"env.observes={observes}", f"env.acts={acts}"])
    env = EnvFactory.of(settings).make()
    return env, describe(env, settings)


def leaves(observation, path=()):
    if not isinstance(observation, dict | tuple):
        return {path: observation}
    members = observation.items() if isinstance(observation, dict) else enumerate(observation)
    return {k: v for key, each in members for k, v in leaves(each, (*path, str(key))).items()}


def save(env, episodes):
    """A Dict's keys go in robomimic's layout, cameras and all. Anything else goes in an .npz."""
    played = demonstrate(env, episodes)
    if not isinstance(env.observation_space, Dict):
        np.savez(
            "demos.npz",
            observations=[x for seen, _ in played for x in seen],
            actions=[x for _, actions in played for x in actions],
            truncations=np.arange(30 * episodes) % 30 == 29,
        )
        return Path("demos.npz")
    with h5py.File("demos.hdf5", "w") as file:
        for number, (seen, actions) in enumerate(played):
            file[f"data/demo_{number}/actions"] = actions
            for path in sorted(leaves(seen[0]).keys() - {("mission",)}):
                key = "/".join(path).removesuffix("/0")
                file[f"data/demo_{number}/obs/{key}"] = [leaves(x)[path] for x in seen[:-1]]
    return Path("demos.hdf5")


@pytest.mark.parametrize(("observes", "acts"), KINDS)
def test_a_clone_acts_alike_in_python_and_onnx_in_the_tasks_own_form(observes, acts):
    env, options = make(observes, acts), {"observes": observes, "acts": acts}
    run = gairl.train(SLIDER, method="bc", demos=save(env, 6), env=options, clone_updates=150)
    gairl.export(run, "policy.onnx")
    model = onnxruntime.InferenceSession("policy.onnx")
    agents = gairl.Agent(run), gairl.Agent(run, env)
    seen, _ = env.reset(seed=3)
    assert abs(env.unwrapped.x) > 1
    for _ in range(30):
        own = {".".join(("observation", *path)): [x] for path, x in leaves(seen).items()}
        fed = {port.name: np.array(own[port.name]) for port in model.get_inputs()}
        action = model.run(None, fed)[0][0]
        for agent in agents:
            np.testing.assert_array_equal(agent.act(seen), action, strict=True)
        seen, reward, *_ = env.step(action)
    assert reward > -0.3


@pytest.mark.parametrize("acts", ["levers", "many buttons"])
def test_a_taught_run_gives_its_reward_and_its_own_play_as_demonstrations(acts, gairl):
    from engine import api
    from engine.agent import LearnedReward

    env, options = make("grid", acts), {"observes": "grid", "acts": acts}
    settings = BRIEF | {"steps": 600, "clone_updates": 20, "labels": 6, "teacher": "simulated"}
    run = api.train(SLIDER, demos=save(env, 2), env=options, **settings)
    assert gairl("eval", run, "--episodes", 2, "--record", "own.npz", "--json").json["mean"] < 0
    assert read_demos(Path("own.npz"), wrapped("grid", acts)[1]).episodes == 2
    rewarded = LearnedReward(env, run, recentre=False, trust=True)
    rewarded.reset(seed=0)
    assert np.isfinite(rewarded.step(env.unwrapped.good_action())[1])
    with pytest.raises(InputError, match="acts in levers"):
        LearnedReward(make("grid", "buttons"), run, trust=True)


def test_flat_rows_are_gymnasiums():
    dials = MultiDiscrete([[2, 3], [4, 2]], start=[[1, -2], [0, 7]])
    space = Dict(b=Tuple([Discrete(3, start=2), MultiBinary([2, 2])]), a=dials, c=Box(0, 1, (2, 2)))
    space.seed(0)
    for observation in (space.sample() for _ in range(20)):
        row = flat_row(Observed.of(space).states, observation)
        np.testing.assert_array_equal(row, gym.spaces.flatten(space, observation), strict=True)


@pytest.mark.parametrize(
    "space",
    [
        Dict(camera=Box(0, 255, (32, 32, 3), np.uint8)),
        Dict(joints=Box(0, 1), objects=Sequence(Box(0, 1))),
        Box(0, 255, (3, 84, 84), np.uint8),
    ],
)
def test_what_the_agent_needs_is_never_left_out(space):
    assert not Observed.of(space).usable


def test_the_trainer_sees_the_cameras_and_the_agent_the_states():
    env, spaces = wrapped("cameras", "box")
    assert env.get_wrapper_attr("camera_image") is None
    seen, _ = env.reset(seed=0)
    image, top = env.get_wrapper_attr("camera_image"), env.unwrapped.look()["pixels"]["top"]
    assert (image.shape, image.dtype) == ((24, 52, 3), np.uint8)
    assert np.array_equal(image[:, :32], top) and (image[:20, 32:] == 51).all()
    assert seen.tolist() == pytest.approx([env.unwrapped.x, 0, 1])
    assert spaces.observation_names == ["agent_pos", "gripper_0", "gripper_1"]
    assert "pixels.top (a camera)" in spaces.notes[0]
    assert not wrapped("grid", "box")[0].has_wrapper_attr("camera_image")


@pytest.mark.parametrize(("observes", "acts"), KINDS)
def test_demonstrations_become_what_the_wrappers_give(observes, acts):
    env, spaces = wrapped(observes, acts)
    steps = read_demos(save(make(observes, acts), 1), spaces).steps
    seen, _ = env.reset(seed=0)
    for observation, action in zip(steps.observations, steps.actions, strict=True):
        np.testing.assert_array_equal(observation, seen)
        seen = env.step(action)[0]


def test_a_minari_dataset_with_cameras_fits_its_task(monkeypatch, workplace):
    minari = pytest.importorskip("minari")
    from minari.data_collector import EpisodeBuffer

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(workplace))
    env = make("cameras", "levers")
    ((seen, actions),), flags = demonstrate(env, 1), np.arange(30) == 29
    columns = {path: np.array([leaves(x)[path] for x in seen]) for path in leaves(seen[0])}
    observations = {
        "pixels": {key: columns["pixels", key] for key in ("top", "wrist")},
        "agent_pos": columns["agent_pos",],
        "gripper": (columns["gripper", "0"],),
    }
    episode = EpisodeBuffer(0, None, None, observations, actions, [0.0] * 30, ~flags & flags, flags)
    own = {"observation_space": env.observation_space, "action_space": env.action_space}
    with pytest.warns(UserWarning):
        minari.create_dataset_from_buffers("slider-v0", [episode], **own)
    spaces = wrapped("cameras", "levers")[1]
    found, due = (read_demos(path, spaces).steps for path in (Path("slider-v0"), save(env, 1)))
    np.testing.assert_array_equal(found.observations, due.observations)
    np.testing.assert_array_equal(found.actions, due.actions)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("0,3,2,5", "Number 0 of the action on line 2 is 2, .* from -1 to 1"),
        ("0,5,1,5", "Number 1 of the observation on line 2 is 5, .* from 3 to 4"),
    ],
)
def test_a_choice_that_the_task_lacks_is_found(row, message):
    Path("log.csv").write_text(f"obs_0,obs_1,action_0,action_1\n{row}\n")
    with pytest.raises(InputError, match=message):
        read_demos(Path("log.csv"), wrapped("dials", "levers")[1])


@pytest.mark.parametrize("installed", [False, True])
def test_a_task_for_the_old_gym_is_told_how_to_move(installed, monkeypatch):
    registration = types.SimpleNamespace(registry={"Old-v0": None})
    monkeypatch.setitem(sys.modules, "gym", types.ModuleType("gym") if installed else None)
    monkeypatch.setitem(sys.modules, "gym.envs.registration", registration if installed else None)
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path(f"old_{installed}.py").write_text("import gym")
    with pytest.raises(InputError, match=r"old `gym` package.*import gymnasium as gym"):
        EnvFactory(find_task(f"old_{installed}:Old-v0")).make()


@pytest.mark.parametrize("game", ["Backgammon", "VideoCheckers"])
def test_a_game_with_no_action_for_waiting_is_made(game):
    pytest.importorskip("ale_py")
    with closing(EnvFactory(find_task(f"ALE/{game}-v5")).make()) as env:
        assert env.reset(seed=0)[0].shape == env.observation_space.shape

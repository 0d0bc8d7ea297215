"""The gymnast is Hopper-v5's body, its teacher likes each part of a flip, and flips are counted."""

import importlib
from pathlib import Path
from runpy import run_path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples" / "gymnast"
# Rows of a motion: the backward turn made, and whether the foot and the rest touch the floor.
STANDING, LYING = [(0, 1, 0)], [(0, 0, 1)]
FLIP = [(0.25, 0, 0), (0.25, 0, 0), (0.25, 0, 0), (0.25, 1, 0)]
HOP = [(0, 0, 0), (0, 1, 0)]
FRONT_FLIP = [(-turn, foot, body) for turn, foot, body in FLIP]
ROLL = [(0.25, 0, 0), (0.25, 0, 1), (0.25, 0, 0), (0.25, 1, 0)]
CRASH = [*FLIP[:3], (0.25, 0, 1)]


@pytest.fixture
def gymnast(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE)
    with gym.make("gymnast:Gymnast-v0") as env:
        yield env


@pytest.fixture
def flips(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("flips")


def test_the_gymnast_moves_as_the_hopper_does_and_observes_its_fall(gymnast):
    hopper = gym.make("Hopper-v5", frame_skip=10, terminate_when_unhealthy=False)
    gymnast.reset(seed=0)
    hopper.reset(seed=0)
    contacts = []
    for action in np.random.default_rng(0).uniform(-1, 1, (100, 3)):
        hopper.step(action)
        contacts.append(gymnast.step(action)[0][-2:].tolist())
    assert np.array_equal(gymnast.unwrapped.state_vector(), hopper.unwrapped.state_vector())
    assert contacts.index([0, 0]) < contacts.index([1, 0]) < contacts.index([0, 1])


def test_the_teacher_likes_a_jump_a_backward_turn_and_an_upright_landing(gymnast):
    score = run_path(str(EXAMPLE / "backflip.py"))["score"]
    names = gymnast.unwrapped.observation_names

    def liking(seen):
        row = np.array([[seen.get(name, 0.0) for name in names]])
        return score(row, None, row)[0]

    assert liking({"height": 1}) > liking({})
    assert liking({"forward spin": -1}) > liking({})
    assert liking({"foot contact": 1, "pitch cosine": 1}) > liking({"foot contact": 1})
    assert liking({"body contact": 1}) < liking({})


@pytest.mark.parametrize(
    ("moves", "expected"),
    [
        (FLIP * 3, [3]),
        (FLIP + HOP + FLIP, [2]),
        (HOP * 3 + FRONT_FLIP * 3 + ROLL * 3, []),
        (FLIP * 3 + LYING + STANDING + FLIP, [2, 1]),
        (FLIP * 2 + CRASH, [2]),
        (LYING + FLIP, []),
    ],
)
def test_only_backward_flights_from_foot_to_foot_are_counted(flips, moves, expected):
    turns, on_foot, fallen = np.array(STANDING + moves).T
    lean = -2 * np.pi * turns.cumsum()
    assert flips.streaks(flips.Motion(lean, lean, on_foot > 0, fallen > 0)) == expected
    assert flips.streaks(flips.Motion(lean, lean + np.pi, on_foot > 0, fallen > 0)) == []


def test_the_count_watches_the_episode_that_the_task_would_play(gymnast, flips):
    agent = SimpleNamespace(act=lambda observation: np.sin(5 * observation[3:6] - 1))
    motion = flips.play(agent, gymnast, seed=0)
    observation, _ = gymnast.reset(seed=0)
    for _ in range(gymnast.spec.max_episode_steps):
        observation = gymnast.step(agent.act(observation))[0]
    assert motion.pitch[-1] == gymnast.unwrapped.data.qpos[2]
    assert motion.fallen.any()

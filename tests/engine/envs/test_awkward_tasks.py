"""Huge action bounds and changing models train, and a fault is named for what it is."""

from contextlib import closing

import numpy as np
import pytest
from conftest import brief

from engine import api
from engine.config.settings import Settings
from engine.data.spaces import Spaces
from engine.envs.check import trial_steps
from engine.envs.make import EnvFactory
from engine.policy.frozen import Policy
from engine.runs.folder import Run
from engine.service.clip_renderer import ClipRenderer

TINY = {"workers": 0, "envs": 3, "rollout_steps": 32, "steps": 200}
FAILING = "awkward_tasks:Failing-v0"


@pytest.mark.parametrize("env", [{}, {"kind": "float64"}, {"one_sided": True}])
def test_the_largest_float_is_no_bound(env):
    run = api.train("awkward_tasks:Unbounded-v0", method="ppo", env=env, **TINY)
    assert Run(run).load_policy().spaces.high == [np.inf]
    assert np.abs(api.evaluate(run, episodes=1).played.actions).max() < 10
    api.export(run, "policy.onnx")


def test_a_stored_policy_with_such_bounds_is_not_scaled_by_them():
    most = np.float32([np.finfo(np.float32).max])
    assert Spaces(["x"], 0.1, False, -most, most).actions(np.float32([0.5])) == [0.5]


def test_a_model_compiled_at_each_reset_trains_and_is_drawn_as_it_was():
    run = Run(api.train("awkward_tasks:Heap-v0", method="ppo", **TINY))
    with closing(ClipRenderer(run.settings)) as renderer:
        rendered_clips = [renderer.play("", Policy.random(renderer.spaces), 10) for _ in range(12)]
    balls = [int(rendered.steps.observations[0, 0]) for rendered in rendered_clips]
    assert len(set(balls)) > 1
    assert [len(each.scenes[0].shot.frame.positions) for each in rendered_clips] == balls


@pytest.mark.parametrize("place", ["make", "reset", "step"])
def test_an_environment_that_exits_is_a_failure(gairl, workplace, place):
    ended = gairl("train", FAILING, "--method=ppo", f"--set=env.exits={place}")
    assert ended.status == 1
    assert "called sys.exit" in ended.err
    assert "awkward_tasks.py" in ended.err
    assert not (workplace / "runs").exists()


@pytest.mark.parametrize("reader", ["--method=ppo", "--teacher=simulated"])
def test_a_reward_that_turns_nan_is_named(gairl, reader):
    ended = gairl("train", FAILING, reader, "--set=env.nan_after=50", *brief())
    assert ended.status == 1
    assert "reward was NaN" in ended.err


def test_the_trial_tells_nan_from_no_reward():
    def trial(task, **env):
        settings = Settings(task=task, method="ppo", env=env, labels=0, steps=1)
        trial_steps(EnvFactory.of(settings).make(), settings)

    with pytest.raises(api.RunError, match="reward was NaN on 32 of 32"):
        trial(FAILING, nan_after=0)
    with pytest.raises(api.InputError, match="gives no reward"):
        trial("odd_tasks:Odd-v0", pays=None)

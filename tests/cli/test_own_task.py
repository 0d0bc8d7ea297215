"""Any Gymnasium environment trains, evaluates and exports, or is told why not."""

import sys
from contextlib import closing
from pathlib import Path

import gymnasium as gym
import numpy as np
import odd_tasks
import onnxruntime
import pytest
from conftest import BRIEF, brief

from engine import api
from engine.launch.options import Options
from engine.launch.plan import plan_run
from engine.viewers.watch import open_playlist

ODD = "odd_tasks:Odd-v0"
WISH = "def score(seen, actions, following):\n    print('judging')\n    return following[:, 0]\n"


@pytest.mark.parametrize(
    ("observes", "acts"),
    [
        ("box", "lopsided"),
        ("grid", "unbounded"),
        ("discrete", "discrete"),
        ("dict", "whole"),
        ("box", "scalar"),
    ],
)
def test_unusual_spaces_train_act_and_export(observes, acts):
    options = {"observes": observes, "acts": acts}
    run = api.train(ODD, teacher="simulated", labels=4, env=options, **BRIEF | {"steps": 300})
    assert api.evaluate(run, episodes=2).true.returns == [20, 20]

    with closing(gym.make(ODD, **options)) as env:
        observation = env.reset(seed=0)[0]
        assert env.action_space.contains(api.Agent(run, env).act(observation))
        flat = gym.spaces.flatten(env.observation_space, observation).astype(np.float32)
    api.export(run, "policy.onnx")
    (exported,) = onnxruntime.InferenceSession("policy.onnx").run(None, {"observation": [flat]})
    np.testing.assert_allclose(exported[0], api.Agent(run).act(flat), rtol=1e-4, atol=1e-4)


def test_array_rewards_and_an_action_changed_in_place_are_recorded_rightly():
    run = api.train("odd_tasks:Slapdash-v0", method="ppo", **BRIEF | {"steps": 600})
    played = api.evaluate(run, episodes=2).played
    moved = played.next_observations - played.observations
    assert moved.any()
    np.testing.assert_allclose(moved, 0.5 * played.actions, atol=1e-6)
    np.testing.assert_array_equal(played.rewards, played.next_observations[:, 0])


def test_a_dicts_keys_name_its_observations():
    plan = plan_run(Options(ODD, "ppo", overrides=["env.observes=dict"]))
    assert sorted(plan.spaces.observation_names) == ["gear_0", "gear_1", "load", "tip_0", "tip_1"]


@pytest.mark.parametrize("pays", [None, 0.0])
def test_without_a_reward_returns_are_unknown_and_prints_stay_out_of_json(gairl, pays):
    Path("wish.py").write_text(WISH)
    settings = brief(steps=300, **{"env.pays": pays, "env.chatty": True})
    trained = gairl("train", ODD, "--teacher", "wish.py", "--labels", 4, "--json", *settings).json
    assert (trained["labels"], trained["recent_return"]) == (4, None)
    assert gairl("eval", trained["run"], "--episodes", 2, "--json").json["mean"] is None
    assert "unknown" in gairl("eval", trained["run"], "--episodes", 2).out
    with closing(open_playlist(trained["run"], None, 0, False)) as playlist:
        assert playlist.episode(0).steps.rewards is None


def test_a_module_in_the_working_folder_is_found_again_from_elsewhere(gairl, monkeypatch):
    Path("rig.py").write_text(
        "import gymnasium\n"
        "gymnasium.register('Rig-v0', 'gymnasium.envs.classic_control:CartPoleEnv')\n"
    )
    Path("engine.py").write_text("raise SystemExit('shadowed')")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "path", sys.path.copy())
        run = api.train("rig:Rig-v0", method="ppo", **BRIEF | {"steps": 300, "workers": 1})
    run = run.absolute()
    del sys.modules["rig"], gym.registry["Rig-v0"]
    monkeypatch.chdir(run)
    assert gairl("eval", run, "--episodes", 1, "--json").json["mean"] > 0


def test_a_task_that_a_script_registers_is_played_in_its_process(monkeypatch):
    spec = gym.envs.registration.EnvSpec("Mine-v0", odd_tasks.Odd, max_episode_steps=5)
    monkeypatch.setitem(gym.registry, "Mine-v0", spec)
    with pytest.raises(api.InputError, match="module:Mine-v0"):
        api.train("Mine-v0", method="ppo", workers=2)
    run = api.train("Mine-v0", method="ppo", steps=100)
    assert api.evaluate(run, episodes=16).true.mean == 5


def test_an_environment_edited_since_training_is_noticed(gairl, monkeypatch):
    run = api.train(ODD, method="ppo", **BRIEF | {"steps": 100})
    monkeypatch.setitem(odd_tasks.OBSERVATIONS, "box", odd_tasks.OBSERVATIONS["grid"])
    assert "now has 4 observations" in gairl("eval", run).mistake
    assert "now has 4 observations" in gairl("watch", run, "--gif", "a.gif").mistake
    assert "trained with 2 observations" in gairl("resume", run).err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["LunarLander-v2"], "Use LunarLander-v3"),
        (["Hopper-v3"], "Use Hopper-v5"),
        (["AntBulletEnv-v0"], "pybullet_envs_gymnasium:AntBulletEnv-v0"),
        (["absent:Rig-v0"], "no module 'absent'"),
        (["faulty.py"], "not a file: faulty:Id-v0"),
        (["lab/rig.py:Rig-v0"], "rig:Rig-v0, with --set module_folder=lab"),
        (["odd_tasks:Od-v0"], "Did you mean 'Odd-v0'"),
        (["odd_tasks:Spaceless-v0"], "must set its observation_space"),
        (["faulty:Rig-v0"], "faulty.py:1"),
        (["needy:Rig-v0"], "left_pad"),
        ([ODD, "--set", "env.observes=image"], "ObservationWrapper"),
        ([ODD, "--set", "env.acts=several"], "ActionWrapper"),
        ([ODD, "--set", "env.pays=None"], "gives no reward"),
        ([ODD, "--set", "env.fault=raise"], "gearbox jammed"),
        ([ODD, "--set", "env.fault=nan"], "NaN"),
    ],
)
def test_an_unusable_task_gets_the_way_forward(gairl, monkeypatch, arguments, cause):
    monkeypatch.delitem(gym.registry, "AntBulletEnv-v0", raising=False)  # as in a new process
    Path("faulty.py").write_text("1 / 0")
    Path("needy.py").write_text("import left_pad")
    assert cause in gairl("train", *arguments, "--method", "ppo").mistake

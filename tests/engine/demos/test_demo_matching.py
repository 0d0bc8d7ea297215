"""Demonstrations take the order of a task's keys and of time, and serve only their own task."""

import json
from collections import OrderedDict
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete

from engine.config.tasks import TASKS
from engine.data.spaces import Spaces
from engine.demos.reading import Hints, read_demos
from engine.demos.target import Target, same_task
from engine.errors import InputError
from engine.launch.options import Options, bundled_demos
from engine.launch.plan import plan_run


class Reach(gym.Env):
    """Its keys are not in alphabetical order, and it shows them under other names."""

    observation_space = Dict(OrderedDict(position=Box(-9, 9, (1,)), goal=Box(-9, 9, (2,))))
    action_space = Discrete(2)
    observation_names = ("x", "east", "north")

    def reset(self, *, seed=None, options=None):
        return {"position": np.float32([1]), "goal": np.float32([2, 3])}, {}

    def step(self, action):
        return self.reset()[0], 0.0, False, False, {}


gym.register("MatchingReach-v0", Reach, max_episode_steps=5)
REACH = f"{__name__}:MatchingReach-v0"


def table(text):
    Path("log.csv").write_text(text)
    return Path("log.csv")


def imported(gairl, path, *options, task=REACH):
    outcome = gairl("demos", "import", path, "--task", task, "--out", "out.npz", *options)
    assert outcome.status == 0, outcome.err
    return np.load("out.npz")


def minari(space, observations, env_id=None):
    library = pytest.importorskip("minari")
    storage = library.dataset.minari_storage.MinariStorage.new(
        Path("data").absolute(), space, Discrete(2)
    )
    flags = {"terminations": [False, False], "truncations": [False, True]}
    episode = library.data_collector.EpisodeBuffer(
        observations=observations, actions=[0, 1], rewards=[0.0, 0.0], **flags
    )
    storage.update_episodes([episode])
    if env_id:
        storage.update_metadata({"env_spec": json.dumps({"id": env_id})})
    return Path("data")


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("goal_0,goal_1,position", ()),
        ("goal_0,goal_1,position", ("--observations", "goal_1,goal_0,position")),
        ("Goal[1],Goal[2],Position 1", ()),
        ("obs.goal_0,obs.goal_1,obs.position", ()),
        ("east,north,x", ()),
        ("b,c,a", ("--observations", "a,b,c")),
        ("obs_1,obs_2,obs_0", ()),
        ("obs_0,obs_1,obs_2", ("--observations", "obs_2,obs_0,obs_1")),
    ],
)
def test_columns_take_the_order_of_the_tasks_keys(gairl, header, options):
    found = imported(gairl, table(f"{header},action\n2,3,1,0\n"), *options)
    assert found["observations"].tolist() == [[1, 2, 3]]


@pytest.mark.parametrize("options", [(), ("--observations", "goal_0,goal_1,position")])
def test_next_observations_take_that_order_too(gairl, options):
    text = "goal_0,goal_1,position,next_goal_1,next_position,next_goal_0,action\n2,3,1,6,4,5,0\n"
    assert imported(gairl, table(text), *options)["next_observations"].tolist() == [[4, 5, 6]]


def test_a_run_matches_the_keys_without_an_import():
    demos = table("goal_0,goal_1,position,action\n2,3,1,0\n")
    plan = plan_run(Options(REACH, method="gail", demos=str(demos)))
    assert plan.demos.steps.observations.tolist() == [[1, 2, 3]]


def test_a_flat_vector_is_not_taken_for_a_key_of_its_name():
    spaces = Spaces(["goal", "observation_0", "observation_1"], 1, True, np.zeros(1), np.ones(1))
    path = table("observation_0,observation_1,observation_2,action\n1,2,3,0\n")
    assert read_demos(path, spaces).steps.observations.tolist() == [[1, 2, 3]]


def test_one_key_out_of_place_among_other_names_is_refused(gairl):
    table("a,b,position,action\n2,3,1,0\n")
    options = ("--task", REACH, "--out", "out.npz", "--observations", "a,b,position")
    assert "'position' is in another place" in gairl("demos", "import", "log.csv", *options).mistake


def test_minaris_keys_take_the_tasks_order(gairl):
    space = Dict(OrderedDict(reversed(Reach.observation_space.spaces.items())))
    seen = {"position": np.float32([[1]] * 3), "goal": np.float32([[2, 3]] * 3)}
    found = imported(gairl, minari(space, seen, "MatchingReach-v0"))
    assert found["observations"].tolist() == found["next_observations"].tolist() == [[1, 2, 3]] * 2


def test_minaris_images_are_stacked_as_a_task_stacks_them():
    from engine.data.frames import pixels

    images = np.uint8([0, 100, 200])[:, None, None, None] * np.ones((40, 40, 3), np.uint8)
    steps = read_demos(minari(Box(0, 255, (40, 40, 3), np.uint8), images)).steps
    shades = pixels(steps.next_observations)[:, :, 0, 0, 0]
    np.testing.assert_allclose(shades, [[0, 0, 0, 100], [0, 0, 100, 200]], atol=2)


def test_a_minari_dataset_of_another_task_is_refused():
    path = minari(Box(0, 1, (1,)), np.zeros((3, 1), np.float32), "Hopper-v4")
    with pytest.raises(InputError, match="recorded on Hopper-v4, not on Hopper-v5"):
        read_demos(path, target=Target("Hopper-v5"))


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("cartpole", "CartPole-v1", True),
        ("cartpole", "CartPole", True),
        ("hopper", "HopperBulletEnv-v0", True),
        ("rigs:Arm-v0", "Arm-v0", True),
        ("rigs.arms:Arm-v0", "rigs:Arm-v0", True),
        ("cartpole", "CartPole-v0", False),
        ("rigs:Arm-v0", "toys:Arm-v0", False),
        ("rigs:Arm-v0", "rigs:Leg-v0", False),
    ],
)
def test_aliases_are_one_task(first, second, same):
    assert same_task(first, second) == same_task(second, first) == same


def test_demonstrations_of_another_task_need_a_deliberate_import(gairl):
    demos = bundled_demos(TASKS["cartpole"])
    for command in (
        ("train", "CartPole-v0", "--method", "gail", "--demos", demos),
        ("demos", "info", demos, "--task", "CartPole-v0"),
        ("demos", "import", demos, "--task", "CartPole-v0", "--out", "out.npz"),
    ):
        assert "recorded on cartpole, not on CartPole-v0" in gairl(*command).mistake
    imported(gairl, demos, "--variant-of", "CartPole-v1", task="CartPole-v0")
    assert len(plan_run(Options("CartPole-v0", "gail", "out.npz")).demos.steps) == 2107


def test_labels_of_another_task_are_refused(taught):
    assert len(plan_run(Options("CartPole-v1", teacher=str(taught))).labels) == 12
    with pytest.raises(InputError, match="given on cartpole, not on CartPole-v0"):
        plan_run(Options("CartPole-v0", teacher=str(taught)))


def test_a_declared_variant_takes_demonstrations_and_labels(taught):
    given = {"teacher": str(taught), "demos": str(bundled_demos(TASKS["cartpole"]))}
    plan = plan_run(Options("CartPole-v0", **given, overrides=["variant_of=CartPole-v1"]))
    assert (len(plan.labels), plan.demos.episodes) == (12, 10)


def episodes(text, **given):
    steps = read_demos(table(text), hints=Hints(given)).steps
    return [steps.observations[rows, 0].tolist() for rows in steps.episodes()]


@pytest.mark.parametrize(
    "text",
    [
        "episode,step,obs,action\na,2,3,0\na,1,2,0\na,0,1,0\nb,1,5,0\nb,0,4,0\n",
        "episode,timestep,obs,action\na,0,1,0\nb,0,4,0\na,1,2,0\nb,1,5,0\na,2,3,0\n",
        "step,obs,action\n0,1,0\n1,2,0\n2,3,0\n0,4,0\n1,5,0\n",
        "episode,step,obs,action\na,9,1,0\na,9,2,0\na,9,3,0\nb,7,4,0\nb,7,5,0\n",
        "episode,step,obs,action\na,reach,1,0\na,grip,2,0\na,lift,3,0\nb,reach,4,0\nb,grip,5,0\n",
    ],
    ids=["backwards", "interleaved", "restarting", "constant", "words"],
)
def test_rows_are_ordered_by_their_step(text):
    assert episodes(text) == [[1, 2, 3], [4, 5]]


@pytest.mark.parametrize("times", [("0.2", "0.1"), ("2026-03-01 10:00:02", "2026-03-01 10:00:01")])
def test_a_clock_that_runs_backwards_orders_rows_only_when_told_to(times):
    text = "episode,time,obs,action\n0,{},2,0\n0,{},1,0\n".format(*times)
    with pytest.raises(InputError, match="'time' runs backwards"):
        episodes(text)
    assert episodes(text, step=["time"]) == [[1, 2]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("step,obs,action\n2,3,0\n1,2,0\n0,1,0\n", "On line 3, step runs backwards"),
        ("episode,step,obs,action\n0,0,1,0\n0,1,1,0\n0,0,1,0\n", "Lines 2 and 4 have the same"),
        ("episode,obs_0\n0,1\n", "observations but no actions.*--demos none"),
    ],
)
def test_what_cannot_be_ordered_or_learned_from_is_named(text, message):
    with pytest.raises(InputError, match=message):
        episodes(text)


def test_a_step_that_starts_anew_may_end_an_episode_of_one_step():
    assert episodes("step,obs,action,done\n0,1,0,1\n0,2,0,0\n1,3,0,1\n0,4,0,1\n") == [
        [1],
        [2, 3],
        [4],
    ]


def test_no_step_is_paired_across_missing_rows():
    path = table("episode,step,obs,action\n0,0,1,0\n0,1,2,0\n0,5,6,0\n0,6,7,0\n")
    assert read_demos(path).steps.followed.tolist() == [True, False, True, False]


def test_arrays_without_actions_are_called_so():
    np.savez("states.npz", observations=np.zeros((3, 2)), rewards=np.zeros(3))
    with pytest.raises(InputError, match="observations but no actions"):
        read_demos(Path("states.npz"))


def test_arrays_may_have_gymnasiums_names():
    flags = {"terminated": [0, 1, 0], "truncated": [0, 0, 1]}
    np.savez("demos.npz", observations=[1, 2, 3], actions=[0, 1, 0], reward=[1, 1, 4], **flags)
    demos = read_demos(Path("demos.npz"))
    assert (demos.episodes, demos.mean_return, demos.steps.terminations.sum()) == (2, 3, 1)

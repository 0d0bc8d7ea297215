"""Every format of arrays gives the same steps, and a fault in one is named with its place."""

import json
import pickle
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pytest
from gymnasium.spaces import Box, Dict, Discrete, flatten
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib import format as npy

from engine.data.spaces import Spaces
from engine.data.transitions import Transitions
from engine.demos.formats.native import write_native
from engine.demos.limits import MOST_STEPS
from engine.demos.reading import Hints, read_demos
from engine.errors import InputError

# Two episodes: a termination after two steps, then a time-out after three.
WHOLE = np.float32([[0], [1], [2], [10], [11], [12], [13]])
STEPS = Transitions(
    observations=WHOLE[[0, 1, 3, 4, 5]],
    actions=np.array([0, 1, 1, 0, 1]),
    next_observations=WHOLE[[1, 2, 4, 5, 6]],
    terminations=np.array([0, 1, 0, 0, 0], bool),
    truncations=np.array([0, 0, 0, 0, 1], bool),
    rewards=np.array([1.0, 2, 3, 4, 5]),
)
WITHOUT_LAST = replace(STEPS, next_observations=WHOLE[[1, 1, 4, 5, 5]], followed=~STEPS.ends)
DISCRETE = Spaces(["x"], 0.05, True, np.array([0]), np.array([1]))
CONTINUOUS = Spaces(["x"], 0.05, False, np.float32([-1]), np.float32([1]))


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def assert_same(demos, expected):
    assert demos.steps.columns().keys() == expected.columns().keys()
    for name, column in expected.columns().items():
        np.testing.assert_array_equal(getattr(demos.steps, name), column, name, strict=True)


def npz(**arrays):
    np.savez_compressed("demos.npz", **{k: v for k, v in arrays.items() if v is not None})
    return Path("demos.npz")


def native(**changes):
    return npz(**STEPS.columns() | changes)


def d4rl(**changes):
    flags = {"terminals": STEPS.terminations.astype(float), "timeouts": STEPS.truncations}
    arrays = {name: getattr(STEPS, name) for name in ("observations", "actions", "rewards")}
    with h5py.File("demos.hdf5", "w") as file:
        for name, values in (arrays | flags | {"infos/qpos": WHOLE} | changes).items():
            if values is not None:
                file[name] = values
    return Path("demos.hdf5")


def imitation(**changes):
    arrays = {"obs": WHOLE, "acts": STEPS.actions, "rews": STEPS.rewards, "indices": [2]}
    return npz(**arrays | {"terminal": [True, True], "infos": np.array([Trap()])} | changes)


def imitation_folder(observations=(WHOLE[:3], WHOLE[3:])):
    folder = Path("dataset")
    folder.mkdir(exist_ok=True)
    shards = [f"data-0000{number}-of-00002.arrow" for number in range(2)]
    for name, seen, rows in zip(shards, observations, STEPS.episodes(), strict=True):
        episode = {"obs": seen.tolist(), "acts": STEPS.actions[rows], "rews": STEPS.rewards[rows]}
        table = pa.Table.from_pylist([episode | {"terminal": True, "infos": ["{}"]}])
        with pa.ipc.new_stream(str(folder / name), table.schema) as stream:
            stream.write_table(table)
    (folder / "state.json").write_text(
        json.dumps({"_data_files": [{"filename": n} for n in shards]})
    )
    return folder


def minari(storage="hdf5", space=None, observe=lambda rows: rows):
    library = pytest.importorskip("minari")
    folder = Path("dataset").absolute()
    folder.mkdir()
    episodes = [
        library.data_collector.EpisodeBuffer(
            observations=observe(seen),
            **{n: getattr(STEPS, n)[rows] for n in ("actions", "rewards", "terminations")},
            truncations=STEPS.truncations[rows],
        )
        for seen, rows in zip((WHOLE[:3], WHOLE[3:]), STEPS.episodes(), strict=True)
    ]
    library.dataset.minari_storage.MinariStorage.new(
        folder / "data", space or Box(0, 20, (1,)), Discrete(2), data_format=storage
    ).update_episodes(episodes)
    return folder


@pytest.mark.parametrize(
    "write",
    [
        native,
        lambda: native(observations=WHOLE.astype(float)[:, 0], next_observations=None),
        lambda: native(actions=STEPS.actions[:, None], truncations=STEPS.ends.astype(int)),
        lambda: native(terminations=None, truncations=None, dones=STEPS.ends),
        lambda: native(truncations=None),
        lambda: d4rl(next_observations=STEPS.next_observations),
        imitation,
        imitation_folder,
        lambda: imitation_folder() / "state.json",
        minari,
        lambda: minari("arrow"),
        lambda: minari() / "data" / "main_data.hdf5",
    ],
)
def test_a_format_with_every_observation_gives_the_same_steps(write):
    demos = read_demos(write())
    assert_same(demos, STEPS)
    assert (demos.episodes, demos.mean_return) == (2, 7.5)
    assert not Path("unpickled").exists()


@pytest.mark.parametrize(
    "write",
    [
        d4rl,
        lambda: native(next_observations=None),
        lambda: imitation(obs=STEPS.observations),
        lambda: npz(
            obs=STEPS.observations,
            actions=STEPS.actions[:, None],
            rewards=STEPS.rewards,
            episode_starts=[True, False, True, False, False],
        ),
    ],
)
def test_a_missing_last_observation_is_marked_and_not_taken_from_the_next_episode(write):
    demos = read_demos(write())
    assert_same(demos, WITHOUT_LAST)
    assert (demos.episodes, demos.mean_return) == (2, 7.5)
    write_native(Path("again.npz"), demos.steps, {"task": "x"})
    again = read_demos(Path("again.npz"))
    assert_same(again, WITHOUT_LAST)
    assert again.metadata == {"task": "x"}


def test_steps_joined_to_others_keep_their_marks():
    joined = Transitions.join([STEPS[:2], WITHOUT_LAST[:2]])
    assert joined.followed.tolist() == [True, True, True, False]


def test_a_reset_recorded_as_the_next_observation_is_left_out():
    steps = read_demos(native(next_observations=WHOLE[[1, 3, 4, 5, 6]])).steps
    assert steps.next_observations[1] == 1 and steps.followed.tolist() == [1, 0, 1, 1, 1]


def test_unmarked_time_outs_are_cut_at_the_tasks_limit():
    path = d4rl(terminals=[1, 0, 0, 0, 0], timeouts=None)
    steps = read_demos(path, replace(DISCRETE, time_limit=2)).steps
    assert steps.truncations.tolist() == [0, 0, 1, 0, 1]
    assert steps.followed.tolist() == [0, 1, 0, 1, 0]


@pytest.mark.parametrize(
    ("lengths", "limit", "terminated"),
    [
        ([2, 3], None, [1, 0]),
        ([2, 3], 3, [1, 0]),
        ([2, 3], 9, [1, 1]),
        ([2, 2, 1], 9, [0, 0, 1]),  # recorded under a shorter limit than the task's
    ],
)
def test_only_an_episode_that_cannot_have_timed_out_is_a_termination(lengths, limit, terminated):
    ends = {"indices": np.cumsum(lengths)[:-1], "terminal": [True] * len(lengths)}
    path = imitation(obs=STEPS.observations, **ends)
    steps = read_demos(path, replace(DISCRETE, time_limit=limit)).steps
    assert steps.terminations[steps.ends].tolist() == terminated


def test_an_episode_that_imitation_cut_short_is_no_termination():
    assert not read_demos(imitation(terminal=[False, True])).steps.terminations.any()


def test_minaris_dict_observations_are_flattened_in_gymnasiums_order():
    space = Dict({"speed": Box(0, 20, (1,)), "gear": Discrete(2)})
    path = minari(space=space, observe=lambda x: {"speed": x, "gear": x[:, 0].astype(int) % 2})
    expected = flatten(space, {"speed": np.float32([11]), "gear": 1})
    assert read_demos(path).steps.observations[3].tolist() == expected.tolist()


def test_minari_is_not_let_make_the_environment_that_a_dataset_names():
    Path("metadata.json").write_text(json.dumps({"total_episodes": 1, "env_spec": "{}"}))
    with pytest.raises(InputError, match="does not store its spaces"):
        read_demos(Path())


def test_without_minari_the_message_says_what_to_install(monkeypatch):
    path = minari()
    monkeypatch.setitem(sys.modules, "minari.dataset.minari_storage", None)
    with pytest.raises(InputError, match=r"pip install '.\[minari\]'"):
        read_demos(path)


def test_a_task_without_rewards_has_no_return():
    assert read_demos(native(rewards=np.full(5, np.nan))).mean_return is None


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"observations": [[0], [1], [10], [np.nan], [12]]}, r"row 3 \(episode 1, step 1.* is NaN"),
        ({"rewards": [1, np.inf, 3, 4, 5]}, r"reward in row 1 .* infinite"),
        (
            {"next_observations": WHOLE[:5].astype(float) * 1e99},
            "next observation in row 1 .*large",
        ),
        ({"actions": [0, 1, 2, 0, 0]}, "action in row 2 .* is 2, but .* from 0 to 1"),
        ({"actions": [0, 0.5, 1, 0, 0]}, "action in row 1 .* is 0.5"),
        ({"actions": np.zeros((5, 2))}, "actions have 2 numbers, but the task's are one"),
        ({"observations": np.zeros((5, 3)), "next_observations": None}, "3 numbers, but .* 1"),
        ({"observations": WHOLE[:4], "next_observations": None}, "4 observations for 5 actions"),
        ({"next_observations": WHOLE}, r"next observations \(7, 1\)"),
        ({"rewards": [1, 2]}, r"rewards have shape \(2,\)"),
        ({"terminations": [0, 2, 0, 0, 0]}, "Row 1 of its terminations is 2"),
        ({"actions": np.array(3)}, r"actions have shape \(\)"),
        ({"actions": np.zeros(0)}, "no steps"),
        ({"actions": list("lrrlr")}, "'actions' must be numbers"),
        ({"actions": np.array([Trap()])}, "pickled objects"),
        ({"actions": None, "moves": STEPS.actions}, r"moves: shape \(5,\), int64.*np.savez"),
    ],
)
def test_a_fault_is_named_with_its_place(changes, message):
    with pytest.raises(InputError, match=rf"(?s)demos\.npz\. .*{message}"):
        read_demos(native(**changes), DISCRETE)
    assert not Path("unpickled").exists()


def test_an_episode_that_is_an_observation_short_is_named():
    with pytest.raises(InputError, match="Episode 1 has 3 observations for 3 actions"):
        read_demos(imitation_folder((WHOLE[:3], WHOLE[4:])))


def test_continuous_actions_may_pass_a_bound_by_rounding_or_by_request():
    path = native(actions=[0, 1.00001, -1, 0, 0])
    assert read_demos(path, CONTINUOUS).steps.actions.tolist() == [[0], [1], [-1], [0], [0]]
    path = native(actions=[0, 0, -1.5, 0, 0])
    with pytest.raises(InputError, match=r"row 2 .* is -1.5, outside .* --clip-actions"):
        read_demos(path, CONTINUOUS)
    assert read_demos(path, CONTINUOUS, Hints(clip_actions=True)).steps.actions.min() == -1


@pytest.mark.parametrize("name", ["demos.pkl", "demos.npz"])
def test_a_pickle_is_refused_with_the_lines_that_convert_it(name):
    Path(name).write_bytes(pickle.dumps(Trap()))
    with pytest.raises(InputError, match=r"(?s)is a pickle.*pickle\.load.*np\.savez"):
        read_demos(Path(name))
    assert not Path("unpickled").exists()


def test_a_private_layout_is_shown_and_not_guessed():
    np.save("expert.npy", np.zeros((20, 130, 3)))
    with pytest.raises(InputError, match=r"(?s)expert: shape \(20, 130, 3\).*np\.savez"):
        read_demos(Path("expert.npy"))


@pytest.mark.parametrize("write", [native, d4rl, imitation_folder, minari])
def test_a_file_that_was_cut_short_is_called_so(write):
    path = write()
    data = max(path.rglob("*.*"), key=lambda each: each.stat().st_size) if path.is_dir() else path
    data.write_bytes(data.read_bytes()[: data.stat().st_size // 2])
    with pytest.raises(InputError, match="cut short or damaged"):
        read_demos(path)


@pytest.mark.parametrize(
    ("shape", "limit"), [((MOST_STEPS + 1, 1), "20,000,000 steps"), ((10, 2**31), "8 GiB")]
)
def test_too_much_is_refused_from_the_headers_alone(shape, limit):
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    with zipfile.ZipFile("big.npz", "w") as archive, h5py.File("big.h5", "w") as file:
        for name in ("observations", "actions"):
            file.create_dataset(name, shape, "f4", compression="gzip")
            with archive.open(f"{name}.npy", "w") as member:
                npy.write_array_header_1_0(member, header)
    for name in ("big.npz", "big.h5"):
        with pytest.raises(InputError, match=f"limit of {limit}"):
            read_demos(Path(name))


def test_any_damage_to_a_file_gives_its_steps_or_a_message():
    sound = native().read_bytes()

    @settings(derandomize=True, deadline=None, database=None)
    @given(st.integers(0, len(sound) - 1), st.binary(max_size=3))
    def check(place, damage):
        Path("demos.npz").write_bytes(sound[:place] + damage + sound[place + 1 :])
        try:
            steps = read_demos(Path("demos.npz")).steps
        except InputError:
            return
        assert np.array_equal(steps.observations, STEPS.observations)

    check()

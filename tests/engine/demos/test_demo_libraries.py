"""The files of d3rlpy, robomimic and LeRobot give the episodes that were recorded."""

import json
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from engine.data.spaces import Spaces
from engine.demos.reading import Hints, read_demos
from engine.errors import InputError

# Eleven episodes, so that the tenth sorts before the second as text. All but the longest terminate.
LENGTHS = [2, 4, *[3] * 9]
ENDED = [length < 4 for length in LENGTHS]
EPISODE = np.repeat(np.arange(11), LENGTHS)
FRAME = np.concatenate([np.arange(length) for length in LENGTHS])
LAST = np.append(np.diff(EPISODE) > 0, True)
SEEN = np.float32(np.column_stack([EPISODE, FRAME, -FRAME]))
ACTIONS, REWARDS = np.float32(FRAME[:, None] / 10), np.float32(EPISODE + 1)
TERMINATED = LAST & np.repeat(ENDED, LENGTHS)


def task(*names):
    return Spaces(list(names), 0.1, False, np.float32([-1]), np.float32([1]), time_limit=4)


KEYED, FLAT = task("state", "cube_0", "cube_1"), task("obs_0", "obs_1", "obs_2")


def hdf5(arrays):
    with h5py.File("demos.h5", "w") as file:
        file.update({name: values for name, values in arrays.items() if values is not None})
    return Path("demos.h5")


def d3rlpy_1():
    early = np.roll(TERMINATED, -1) & ~LAST  # A terminal within an episode does not end it.
    flags = {"terminals": np.float32(TERMINATED | early), "episode_terminals": np.float32(LAST)}
    return hdf5({"observations": SEEN, "actions": ACTIONS, "rewards": REWARDS, **flags})


def d3rlpy_2(as_tuple=False, **changes):
    arrays = {"num_episodes": 11, "version": "2.1"}
    for n, ended in enumerate(ENDED):
        rows = n == EPISODE
        parts = {"_0": SEEN[rows, :1], "_1": SEEN[rows, 1:]} if as_tuple else {"": SEEN[rows]}
        arrays |= {f"observations_{n}{member}": part for member, part in parts.items()}
        arrays |= {f"actions_{n}": ACTIONS[rows], f"rewards_{n}": REWARDS[rows, None]}
        arrays[f"terminated_{n}"] = ended
    return hdf5(arrays | changes)


def robomimic(dones=LAST):
    columns = {"actions": ACTIONS, "rewards": REWARDS, "dones": dones.astype(int)}
    for group, seen in (("obs", SEEN), ("next_obs", SEEN + 0.5)):
        columns |= {f"{group}/state": seen[:, :1], f"{group}/cube": seen[:, 1:]}
        columns[f"{group}/camera"] = np.zeros((len(seen), 8, 8, 3), np.uint8)
    return hdf5(
        {
            f"data/demo_{n}/{name}": column[n == EPISODE]
            for n in range(11)
            for name, column in columns.items()
        }
    )


def lerobot(version="v2.1", **columns):
    features = {
        "observation.cube": {
            "dtype": "float32",
            "shape": [2],
            "names": {"motors": ["pan", "lift"]},
        },
        "observation.state": {"dtype": "float32", "shape": [1]},
        "observation.images.top": {"dtype": "video", "shape": [96, 96, 3]},
    }
    info = {"codebase_version": version, "total_frames": len(SEEN), "features": features}
    for folder in ("set/meta", "set/data/chunk-000"):
        Path(folder).mkdir(parents=True)
    Path("set/meta/info.json").write_text(json.dumps(info))
    table = pa.table(
        {
            "observation.state": SEEN[:, 0],
            "observation.cube": pa.FixedSizeListArray.from_arrays(SEEN[:, 1:].ravel(), 2),
            "action": ACTIONS.tolist(),
            "next.reward": REWARDS,
            "next.done": LAST | np.roll(LAST, -1),
            "episode_index": EPISODE,
            "frame_index": FRAME,
            **columns,
        }
    )
    files, name = (EPISODE, "episode_{:06d}") if version < "v3" else (EPISODE // 6, "file-{:03d}")
    for n in set(files):
        pq.write_table(table.filter(files == n), f"set/data/chunk-000/{name.format(n)}.parquet")
    return Path("set")


@pytest.mark.parametrize(
    ("write", "name"),
    [
        (d3rlpy_1, "d3rlpy 1"),
        (d3rlpy_2, "d3rlpy 2"),
        (lambda: d3rlpy_2(as_tuple=True), "d3rlpy 2"),
        (robomimic, "robomimic"),
        (lerobot, "LeRobot 2"),
        (lambda: lerobot("v3.0"), "LeRobot 3"),
    ],
)
def test_each_format_gives_the_recorded_steps(write, name):
    demos = read_demos(write(), KEYED)
    assert demos.format == name
    due = {"observations": SEEN, "actions": ACTIONS, "rewards": REWARDS}
    for column, values in (due | {"terminations": TERMINATED, "ends": LAST}).items():
        np.testing.assert_array_equal(getattr(demos.steps, column), values, column)


def test_robomimics_next_observations_are_read_in_the_tasks_order():
    np.testing.assert_array_equal(
        read_demos(robomimic(), KEYED).steps.next_observations, SEEN + 0.5
    )


def test_success_within_a_demonstration_does_not_end_it():
    demos = read_demos(robomimic(dones=FRAME > 0), KEYED)
    assert demos.episodes == 11 and not demos.steps.terminations.any()


@pytest.mark.parametrize(("write", "prefix"), [(robomimic, ""), (lerobot, "observation.")])
def test_keys_that_the_task_does_not_name_must_be_listed(write, prefix):
    path = write()
    with pytest.raises(InputError, match=r"order is unknown.*--observations KEY,KEY"):
        read_demos(path, FLAT)
    hints = Hints({"observations": [f"{prefix}state", f"{prefix}cube"]})
    np.testing.assert_array_equal(read_demos(path, FLAT, hints).steps.observations, SEEN)
    with pytest.raises(InputError, match="Cannot read 'ball'"):
        read_demos(path, FLAT, Hints({"observations": ["ball"]}))


def test_keys_that_the_task_does_not_observe_are_left_out():
    steps = read_demos(robomimic(), task("cube_0", "cube_1")).steps
    np.testing.assert_array_equal(steps.observations, SEEN[:, 1:])


@pytest.mark.parametrize(
    ("names", "order"), [(("cube_0", "cube_1", "agent_pos"), [1, 2, 0]), (("lift", "pan"), [2, 1])]
)
def test_lerobots_other_names_for_its_numbers_are_matched(names, order):
    steps = read_demos(lerobot(), task(*names)).steps
    np.testing.assert_array_equal(steps.observations, SEEN[:, order])


def test_lerobots_time_outs_are_no_terminations():
    steps = read_demos(lerobot(**{"next.truncated": LAST & (EPISODE == 0)}), KEYED).steps
    assert steps.terminations[LAST].tolist() == [False] + [True] * 10


def test_a_key_of_another_size_is_not_cut_to_fit():
    with pytest.raises(InputError, match=r"'cube' of 2.*the task's \('state' of 1, 'cube' of 1"):
        read_demos(robomimic(), task("state", "cube_0"))


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda: d3rlpy_2(rewards_3=None), "lacks the array 'rewards_3'"),
        (lambda: d3rlpy_2(observations_1=SEEN[:3]), r"'observations_1' has shape \(3, 3\)"),
        (lambda: hdf5({"data/demo_0/actions": ACTIONS}), "dataset_states_to_obs"),
        (lambda: lerobot("v1.6"), "Only versions 2 and 3"),
    ],
)
def test_a_fault_is_named(write, message):
    with pytest.raises(InputError, match=message):
        read_demos(write())

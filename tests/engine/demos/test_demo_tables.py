"""Tables as people save them, and the commands that inspect and import demonstrations."""

import gzip
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.demos import limits
from engine.demos.formats import csv_rows
from engine.demos.reading import Hints, read_demos
from engine.errors import InputError
from engine.runs.folder import find_run

CLEAN = """\
episode,obs_0,obs_1,action,reward,terminated,truncated
0,0.5,-1.25,0,1.5,false,false
0,1.5,1234.5,1,2.5,true,false
1,10.5,3.5,1,1.0,false,false
1,11.5,4.5,0,3.0,false,true
"""
CLOSED = """\
episode,obs_0,action,reward,terminated
a,0,0,1,0
a,1,1,2,{}
a,2,,,{}
b,10,1,3,0
b,11,,,0
"""
SEMICOLONS = CLEAN.replace(",", ";")


def table(text, name="demos.csv"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return Path(name)


def columns(text, name="demos.csv", hints=None):
    steps = read_demos(table(text, name), hints=hints).steps
    return {name: column.tolist() for name, column in steps.columns().items()}


def each_line(change, text=CLEAN):
    return "".join(change(line) + "\n" for line in text.splitlines())


def test_a_clean_table_is_read_by_its_column_names():
    assert columns(CLEAN) == {
        "observations": [[0.5, -1.25], [1.5, 1234.5], [10.5, 3.5], [11.5, 4.5]],
        "actions": [0, 1, 1, 0],
        "next_observations": [[1.5, 1234.5], [1.5, 1234.5], [11.5, 4.5], [11.5, 4.5]],
        "terminations": [False, True, False, False],
        "truncations": [False, False, False, True],
        "rewards": [1.5, 2.5, 1, 3],
        "followed": [True, False, True, False],
    }


SAVED = {
    "tabs": CLEAN.replace(",", "\t"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "grouped thousands": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "capitals": CLEAN.upper(),
    "names in words": CLEAN.replace("obs_0", "Obs 0 (m/s)").replace("obs_1", "obs[1]"),
    "a title": 'Episode log, action and reward\n"Recorded by, on",Monday\n\n' + CLEAN,
    "numpy's header": "# " + CLEAN.replace(",", " "),
    "a row of units": CLEAN.replace("\n", "\n,m,m/s,,points,,\n", 1),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,,\n  \n"),
    "a total": CLEAN + "Total,24,1241.25,2,8,1,1\n",
    "quotes": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "a trailing separator": each_line(lambda line: line + ","),
    "another order": each_line(lambda line: ",".join(line.split(",")[::-1])),
    "an unrelated column": each_line(lambda line: line + ',"café, état"').encode("latin-1"),
    "flags left empty": CLEAN.replace("false", "").replace("true", "1.0"),
    "a typeset minus": CLEAN.replace("-", "−"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it_reads_the_same(form):
    assert columns(SAVED[form]) == columns(CLEAN)


def test_a_compressed_table_reads_the_same():
    assert columns(gzip.compress(CLEAN.encode()), "demos.csv.gz") == columns(CLEAN)


def test_a_table_of_many_blocks_is_read_whole():
    count = 3 * csv_rows.ROWS_AT_ONCE
    rows = [f"run {row // 100},{row},1,{row % 100 == 99}" for row in range(count)]
    steps = read_demos(
        table("\r\n".join(["Title", "", "episode,obs,action,terminated", *rows]))
    ).steps
    assert steps.observations[:, 0].tolist() == list(range(count))
    assert steps.terminations.sum() == count // 100


def test_numbered_columns_are_in_the_order_of_their_numbers():
    order = sorted(range(12), key=str)
    text = f"{','.join(f'obs_{n}' for n in order)},action\n{','.join(map(str, order))},0\n"
    assert columns(text)["observations"] == [list(range(12))]


@pytest.mark.parametrize("flags", [(1, ""), (0, 1)])
def test_a_row_without_an_action_holds_its_episodes_last_observation(flags):
    assert columns(CLOSED.format(*flags)) == {
        "observations": [[0], [1], [10]],
        "actions": [0, 1, 1],
        "next_observations": [[1], [2], [11]],
        "terminations": [False, True, False],
        "truncations": [False, False, True],
        "rewards": [1, 2, 3],
    }


def test_episode_numbers_alone_claim_no_termination():
    read = columns("episode,obs,action\n0,1,0\n1,2,0\n1,3,0\n")
    assert (read["terminations"], read["truncations"]) == ([0, 0, 0], [1, 0, 1])


def test_next_observations_show_where_episodes_end():
    read = columns("obs,action,next_obs\n1,0,2\n2,0,3\n7,0,8\n")
    assert read["truncations"] == [0, 1, 1] and "followed" not in read


def test_without_episode_marks_no_step_is_paired_and_no_return_claimed():
    demos = read_demos(table("obs,action,reward\n1,0,1\n2,0,1\n9,1,1\n"))
    assert (demos.episodes, demos.mean_return, len(demos.steps)) == (None, None, 3)
    assert not demos.steps.followed.any()
    assert np.array_equal(demos.steps.next_observations, demos.steps.observations)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("3.5", "n/a"), "On line 4, obs_1 is 'n/a', which is not a number"),
        ("Title\n\n" + CLEAN.replace("3.5", ""), "On line 6, obs_1 is empty"),
        (CLEAN.replace("4.5,0,", "4.5,,"), "On line 5, action is empty"),
        (CLEAN.replace("1.0", "inf"), "On line 4, reward is infinite"),
        (CLEAN.replace("true,", "2,"), "On line 3, terminated is 2"),
        ('obs,action,note\n1,0,\n2,0,"oops\n3,0,\n', "Line 3 has a stray or unclosed quote"),
        (CLEAN[:-12], "Line 5 has 5 cells, not 7"),
        (CLEAN.replace("3.5", "3,5"), "Line 4 has 8 cells, not 7"),
        (SEMICOLONS.replace("1234.5", "1,234"), "line 3, obs_1 is '1,234', whose comma may"),
        ("obs\taction\n1,234\t0\n", "line 2, obs is '1,234', whose comma may"),
        (CLEAN.replace("obs_1", "obs_2"), "'obs_2', but none numbered 1"),
        (CLEAN.replace("obs_1", "OBS_0"), "two columns named"),
        (CLEAN.replace("action", "push"), "'push', 'reward'"),
        (CLEAN.replace("\n1,11", "\n0,11"), "Line 5 goes back to an earlier episode"),
        (CLEAN.replace("\n1,11", "\n,11"), "On line 5, episode is empty"),
        (CLEAN.replace("\n1,", "\n0,"), "Line 3 is marked terminated, but its episode goes on"),
        (CLOSED.format(1, 0).replace("2,,,", "2,,5,"), "Line 4 has a reward but no action"),
        (CLEAN.partition("\n")[0], "no steps"),
        (CLEAN.partition("\n")[2], "no header"),
        (CLEAN.encode("utf-16"), "Save it as CSV UTF-8"),
        ("", "empty"),
    ],
)
def test_a_fault_or_an_ambiguity_is_named_with_its_line(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_demos(table(text))


def test_too_many_rows_are_refused_before_any_is_parsed(monkeypatch):
    monkeypatch.setattr(limits, "MOST_STEPS", 1000)
    with pytest.raises(InputError, match="limit of 1,000 steps"):
        read_demos(table(gzip.compress(b"obs,action\n" + b"not,numbers\n" * 2000), "big.csv.gz"))


def test_a_headerless_pair_is_read_from_its_folder_or_by_name():
    seen, acted = table("0.5  1\n\n2e0 -3\n", "observations.txt"), table("1\n0\n", "actions.txt")
    for demos in (read_demos(Path()), read_demos(seen, hints=Hints(actions_file=acted))):
        assert demos.steps.observations.tolist() == [[0.5, 1], [2, -3]]
        assert (demos.steps.actions.tolist(), demos.episodes) == ([1, 0], None)
    table("1\n0\n1\n", "actions.txt")
    with pytest.raises(InputError, match=r"observations\.txt has 2 rows, but actions\.txt has 3"):
        read_demos(Path())


@settings(derandomize=True, deadline=None, database=None, max_examples=50)
@given(
    st.lists(st.lists(st.floats(-1e9, 1e9, width=32), min_size=2, max_size=5), min_size=1),
    st.sampled_from(",;\t|"),
)
def test_any_episodes_come_back_exactly_and_apart(episodes, separator):
    rows = [("episode", "obs_0", "action")] + [
        (number, seen, "" if step == len(episode) else 0)
        for number, episode in enumerate(episodes)
        for step, seen in enumerate(episode, start=1)
    ]
    steps = read_demos(table("\n".join(separator.join(map(str, row)) for row in rows))).steps
    assert [
        [steps.observations[rows][0, 0], *steps.next_observations[rows][:, 0]]
        for rows in steps.episodes()
    ] == episodes


@settings(derandomize=True, deadline=None, database=None, max_examples=100)
@given(
    st.sampled_from([CLEAN, CLOSED.format(1, 0), "obs,action,done\n1,0,1\n2,,\n"]),
    st.integers(0, 170),
    st.integers(0, 20),
    st.text(',;"\n\r\0 .-#019eé', max_size=4),
)
def test_any_edit_gives_finite_steps_or_a_message(text, place, removed, typed):
    place %= len(text)
    try:
        steps = read_demos(table(text[:place] + typed + text[place + removed :])).steps
    except InputError:
        return
    assert all(len(c) == len(steps) and np.isfinite(c).all() for c in steps.columns().values())


OWN_NAMES = "Run;x;v;Push;Over\n1;-0,5;0;2;no\n1;-0,4;0,01;0;yes\n2;-0,6;0;1;yes\n"
MAPPED = ("--observations", "x, v", "--actions", "push", "--episode", "run", "--terminated", "over")


def test_import_maps_other_names_and_info_reads_what_it_wrote(gairl):
    command = ("demos", "import", table(OWN_NAMES), "--task", "mountaincar", "--out", "out.npz")
    refused = gairl(*command)
    assert refused.status == 2 and "'Run', 'x', 'v'" in refused.err
    assert "--observations" in refused.err and not Path("out.npz").exists()

    assert gairl(*command, *MAPPED).status == 0
    assert np.load("out.npz")["actions"].tolist() == [2, 0, 1]
    found = gairl("demos", "info", "out.npz", "--json").json
    assert (found["episodes"], found["steps"], found["mean_return"]) == (2, 3, None)
    assert "already exists" in gairl(*command, *MAPPED).err


def test_info_says_what_it_found_and_checks_it_against_a_task(gairl):
    said = gairl("demos", "info", table(CLEAN), "--task", "mountaincar").out
    assert "2 episodes, 4 steps, mean return 4.00" in said and "1 terminated, 1 timed out" in said
    refused = gairl("demos", "info", "demos.csv", "--task", "cartpole", "--json")
    assert (refused.status, refused.out) == (2, "") and "2 numbers, but" in refused.err


def test_loose_pairs_are_enough_to_imitate(gairl):
    table("-0.5 0.01\n-0.5 -0.01\n" * 20, "observations.csv")
    table("2\n0\n" * 20, "actions.csv")
    sizes = ("--steps", 400, "--set", "workers=0", "--set", "clone_updates=50")
    run = gairl("train", "mountaincar", "--method", "gail", "--demos", ".", *sizes, "--json").json
    policy = find_run(run["run"]).load_policy()
    assert policy.act(np.float32([[-0.5, 0.01], [-0.5, -0.01]])).tolist() == [2, 0]

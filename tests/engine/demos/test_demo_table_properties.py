"""Any table, however it is written and wherever its blocks fall, reads back exactly."""

import csv
import io
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.demos.formats import csv_rows
from engine.demos.reading import read_demos
from engine.errors import InputError

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
EPISODES = st.lists(
    st.lists(st.floats(-1e9, 1e9, width=32), min_size=1, max_size=5), min_size=1, max_size=4
)
STYLES = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t|"),
        "lineterminator": st.sampled_from(["\n", "\r\n"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    }
)
REMARKS = st.text(',;|\t"\n é1', max_size=5)
BLOCKS = st.integers(1, 8)
HEADER = ["episode", "step", "obs_0", "action", "remark"]


def rows_of(episodes, remark="", spell=repr):
    return [
        [f"run {number}", step, spell(seen), 1, remark]
        for number, episode in enumerate(episodes)
        for step, seen in enumerate(episode)
    ]


def written(rows, style):
    text = io.StringIO()
    csv.writer(text, **style).writerows([HEADER, *rows])
    return text.getvalue()


def read(text, block):
    Path("log.csv").write_bytes(text.encode())
    with mock.patch.object(csv_rows, "ROWS_AT_ONCE", block):
        steps = read_demos(Path("log.csv")).steps
    return [steps.observations[rows, 0].tolist() for rows in steps.episodes()]


@seeded
@given(EPISODES, STYLES, REMARKS, BLOCKS, st.sampled_from(["{!r}", "{:.9e}", " {:+.9E} "]))
def test_any_style_and_block_size_give_the_same_steps(episodes, style, remark, block, form):
    assert read(written(rows_of(episodes, remark, form.format), style), block) == episodes


@seeded
@given(EPISODES, BLOCKS)
def test_decimal_commas_give_the_same_steps(episodes, block):
    rows = rows_of(episodes, spell=lambda seen: repr(seen).replace(".", ","))
    assert read(written(rows, {"delimiter": ";"}), block) == episodes


@seeded
@given(EPISODES, STYLES, BLOCKS, st.randoms())
def test_shuffled_rows_give_the_same_episodes(episodes, style, block, random):
    rows = [*rows_of(episodes), [], [""] * len(HEADER)]
    random.shuffle(rows)
    assert sorted(read(written(rows, style), block)) == sorted(episodes)


@seeded
@given(EPISODES, STYLES, REMARKS, BLOCKS, st.integers(0, 99))
def test_a_bad_cell_is_named_with_its_line(episodes, style, remark, block, place):
    rows = rows_of(episodes, remark)
    rows[place % len(rows)][2] = "oops"
    text = written(rows, style)
    line = text[: text.index("oops")].count("\n") + 1
    with pytest.raises(InputError, match=f"On line {line}, obs_0 is 'oops'"):
        read(text, block)


def test_a_long_table_reads_as_a_short_one_does():
    episodes = np.arange(21_000.0).reshape(-1, 100).tolist()
    rows = [*rows_of(episodes), ["Total", "", 1, 1, ""]]
    assert read(written(rows, {}).replace(",", ", "), csv_rows.ROWS_AT_ONCE) == episodes

"""The label journal loses nothing that it acknowledged."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from toy_tasks import counted

from engine.errors import InputError, RunError
from engine.feedback.clips import Clip
from engine.feedback.credit import even_credit
from engine.feedback.journal import Journal
from engine.feedback.labels import Label

PATH = Path("labels.jsonl")
CLIP = Clip(counted(0, 2, terminations=[False, True]), np.ones((2, 3), np.float32), even_credit(2))


def label(key="good", clips=(CLIP,)):
    return Label(0, key, clips, "person", "clips", time=12.5, step=7, usual="ab12")


def stored():
    return [(each.id, each.key) for each in Journal(PATH).in_force()]


def test_a_label_comes_back_with_every_field_and_array():
    other = Clip(counted(5, 6, actions=np.float32([[0.1, -2]])), np.zeros((1, 0)), even_credit(1))
    (written,) = Journal(PATH).add(label("left", (CLIP, other)))
    (read,) = Journal(PATH).in_force()
    assert replace(read, clips=()) == replace(written, clips=())
    for got, expected in zip(read.clips, written.clips, strict=True):
        np.testing.assert_equal(vars(got.steps), vars(expected.steps))
        np.testing.assert_array_equal(got.steps.actions, expected.steps.actions, strict=True)
        np.testing.assert_array_equal(got.poses, expected.poses, strict=True)
        np.testing.assert_array_equal(got.credit, expected.credit, strict=True)


def test_undo_and_change_only_append_and_no_id_is_used_twice():
    journal = Journal(PATH)
    journal.add(label(), label(), label())
    before = PATH.read_bytes()
    journal.remove(3)
    journal.change(1, "bad")
    journal.change(3, "bad")
    Journal(PATH).add(label("goal"))
    assert stored() == [(1, "bad"), (2, "good"), (4, "goal")]
    assert PATH.read_bytes().startswith(before)


def test_a_last_label_that_an_editor_left_without_a_newline_is_kept():
    Journal(PATH).add(label(), label())
    PATH.write_bytes(PATH.read_bytes()[:-1])
    Journal(PATH).add(label("bad"))
    assert stored() == [(1, "good"), (2, "good"), (3, "bad")]


@pytest.mark.parametrize("lost", [2, 200])
def test_a_torn_last_line_is_dropped_and_written_over(lost):
    Journal(PATH).add(label(), label())
    PATH.write_bytes(PATH.read_bytes()[:-lost])
    journal = Journal(PATH)
    assert journal.torn and len(journal) == 1
    journal.add(label("bad"))
    assert stored() == [(1, "good"), (2, "bad")]


@pytest.mark.parametrize(
    ("sound", "damaged"), [(b'"good"', b'"good'), (b'"<f4"', b'"<q9"'), (b"[2,3]", b"[2,4]")]
)
def test_a_damaged_line_is_named_and_the_file_left_alone(sound, damaged):
    Journal(PATH).add(label("bad"), label(), label())
    first, *rest = PATH.read_bytes().splitlines(keepends=True)
    content = first + b"".join(rest).replace(sound, damaged, 1)
    PATH.write_bytes(content)
    with pytest.raises(InputError, match="Line 2 of"):
        Journal(PATH)
    assert PATH.read_bytes() == content


def test_a_label_that_could_not_be_written_is_not_in_force():
    journal = Journal(Path("gone") / PATH)
    with pytest.raises(RunError, match="Could not write"):
        journal.add(label())
    assert len(journal) == 0


def test_labels_from_several_threads_are_all_kept():
    journal = Journal(PATH)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(journal.add, [label()] * 20))
    assert stored() == [(number, "good") for number in range(1, 21)]

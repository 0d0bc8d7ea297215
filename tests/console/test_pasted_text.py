"""Text that a terminal delivers as keys does nothing, and a person's presses all count."""

import asyncio
from functools import partial

import pytest
from consoles import opened, teaching
from textual.events import Key

from gairl_tui.bursts import Bursts
from gairl_tui.screens.start import Start

PROSE = "quite good - use the defaults,\rextend + finish.\tq"


def key(character, time=None):
    event = Key({"\r": "enter", "\t": "tab"}.get(character, character), character)
    event.time = event.time if time is None else time
    return event


def let_through(*pieces):
    """Each piece is a time, and the characters that arrive then."""
    bursts = Bursts()
    keys = [key(character, time) for time, text in pieces for character in text]
    presses = [press for each in keys for press in bursts.take(each)] + bursts.release()
    return [(press.time, press.character) for press in presses]


@pytest.mark.parametrize(
    "text", [PROSE, "good", "- an item", "+---+", "-----", "uuuu", "q\r", "due"]
)
def test_a_burst_is_dropped_with_its_first_character(text):
    assert let_through((0, text)) == []


@pytest.mark.parametrize(("size", "gap"), [(1, 0.001), (1, 0.1), (2, 0.3), (8, 0.7), (4, 2)])
def test_a_burst_is_dropped_when_it_comes_in_pieces(size, gap):
    text = PROSE[:-1]
    starts = range(0, len(text), size)
    assert let_through(*((n * gap, text[at : at + size]) for n, at in enumerate(starts))) == []


@pytest.mark.parametrize(
    "pieces",
    [
        [(n / 20, "+-gx"[n % 4]) for n in range(40)],
        [(0, "+-+"), (1, "]]]]]")],
        [(0, "+"), (0.05, "u"), (0.1, "-"), (0.3, "q")],
        [(0, "u"), *((0.4 + n / 30, "u") for n in range(30))],
        [(0, "-"), (0.6, "------"), (0.8, "------")],
    ],
    ids=["fast", "bunched", "mixed", "held", "held over a slow link"],
)
def test_presses_get_through_in_order_with_their_own_times(pieces):
    assert let_through(*pieces) == [(time, each) for time, text in pieces for each in text]


def test_pressing_on_after_a_paste_does_not_keep_the_console_deaf():
    presses = [(n / 4, "+") for n in range(1, 9)]
    assert let_through((0, PROSE), *presses) == presses[2:]


def paste(app, text):
    for character in text:
        app.post_message(key(character))


async def test_a_paste_changes_nothing_in_the_run_or_its_history():
    async with teaching() as trainer:
        await trainer.press("plus", "#1 good saved")
        journal = trainer.run.journal_path.read_bytes()
        for opener, shown in (("f12", "1/40 labels"), ("h", "Change #1")):
            await trainer.press(opener, shown)
            trainer.app.clear_notifications()
            paste(trainer.app, "r" + PROSE * 20)
            await trainer.until(lambda: len(trainer.app._notifications))
            await asyncio.sleep(1)
            assert shown in trainer.text and not trainer.app.leaving
        assert trainer.run.journal_path.read_bytes() == journal


async def test_the_path_box_takes_a_paste_and_keeps_the_focus():
    async with opened(partial(Start, [])) as trainer:
        await trainer.until("Demonstrations")
        box = trainer.app.screen.demos.focus()
        await trainer.until(lambda: box.has_focus)
        paste(trainer.app, "my\tquiet.csv\r")
        await trainer.until(lambda: box.value == "myquiet.csv")
        assert box.has_focus and not trainer.app.leaving

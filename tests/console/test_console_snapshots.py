"""The main screens as text, at two sizes. Run with UPDATE_SCREENS=1 to store them anew.

The scenes are blank, the clock is stopped, and the plot's curve and the reasons are left out.
"""

import asyncio
import os
import re
import time
from pathlib import Path

import pytest
from scripted_engine import ScriptedEngine, scripted
from terminal import PATIENCE

from engine.feedback.standings import Tally
from gairl_tui.playback.mode import PlaybackMode
from gairl_tui.widgets.wants import Wants

STORED = Path(__file__).parent / "screens"
FINISHED = {"finished": True, "steps": 100_000, "labels": 100, "labels_awaited": 0}
SCREENS = {  # the run's state, and a key to press
    "opening": ({"labels": 0, "steps": 2000, "recent_return": None}, None),
    "clips": ({}, None),
    "live": ({"mode": "live"}, None),
    "check": ({"checking": True}, None),
    "snapshots": ({}, "b"),
    "closing": (FINISHED, None),
}


@pytest.mark.parametrize("size", [(80, 24), (160, 45)], ids=lambda size: "{}x{}".format(*size))
@pytest.mark.parametrize("name", SCREENS)
async def test_a_screen_looks_as_stored(name, size, monkeypatch):
    monkeypatch.setattr(PlaybackMode, "advance", _start_only(PlaybackMode.advance))
    monkeypatch.setattr(Wants, "show", lambda *_: None)
    for constant in ("VITALS_SECONDS", "FIGURES_SECONDS", "LONGEST_UNPAINTED"):
        monkeypatch.setattr(f"gairl_tui.screens.dashboard.{constant}", 0.03)
    (state, key), path = SCREENS[name], STORED / "{}-{}x{}.txt".format(name, *size)
    engine = ScriptedEngine(**state)
    engine.check = Tally(4) if name == "live" else Tally()
    async with scripted(engine, size) as trainer:

        def screen():
            lines = re.sub("[⠀-⣿]", " ", trainer.text).splitlines()
            return "".join(f"{line.rstrip()}\n" for line in lines)

        if key:
            await trainer.press(key)
        if os.environ.get("UPDATE_SCREENS"):
            await asyncio.sleep(1)
            path.write_text(screen(), "utf-8")
        deadline, stored = time.monotonic() + PATIENCE / 4, path.read_text("utf-8")
        while (shown := screen()) != stored and time.monotonic() < deadline:
            await asyncio.sleep(0.02)
        assert shown == stored


def _start_only(advance):
    return lambda playback, _, speed: advance(playback, 0, speed)

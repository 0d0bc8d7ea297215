"""Wherever a return is shown, episodes that were cut short are said to be."""

import pytest
from consoles import teaching

from engine.evaluation import episodes


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(episodes, "ENDLESS_AFTER", 60)
    for module in ("evaluation.episodes", "envs.make", "service.handlers"):
        monkeypatch.setattr(f"engine.{module}.ENDLESS_EPISODE", 50)


def test_generated_demonstrations_say_how_many_were_cut(gairl, impatient):
    small = ["--set=workers=0", "--set=envs=2", "--set=rollout_steps=8", "--steps=64"]
    endless = ["ending_tasks:OpenErrand-v0", "--return=50"]
    done = gairl("demos", "generate", *endless, *small, "--episodes=2", "--out=d.npz")
    assert "2 episodes cut at 50 steps" in done.out, done


async def test_the_closing_score_says_how_many_were_cut(monkeypatch, impatient):
    monkeypatch.setattr("gairl_tui.screens.closing.EPISODES", 3)
    endless = {"task": "ending_tasks:OpenErrand-v0", "demos": "none"}
    async with teaching(**endless) as trainer:
        await trainer.press("f", "─ After ─")
        await trainer.until(lambda: trainer.text.count("95% interval") == 2)
        assert "Episodes cut at 50 steps: 3 after, 3 before" in trainer.text

"""Snapshots by name, the verdict, and blind comparisons."""

import asyncio
import shutil
from concurrent.futures import Future
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from consoles import opened

import gairl as api
from engine.evaluation.comparison import Comparison
from engine.policy.frozen import Policy
from engine.runs.folder import find_run
from engine.runs.snapshots import Snapshots
from engine.runs.verdict import Verdict
from engine.service.clip_renderer import ClipRenderer
from engine.service.contest import open_contest
from gairl_tui.screens.comparing import Comparing

UPRIGHT = "def score(before, actions, after):\n    return -abs(after[:, 2])\n"


@pytest.fixture
def spoiled(taught):
    """Its last policy only pushes left, so its first is its result."""
    run = find_run(taught)
    first = run.at("first").load_policy()
    Snapshots(run).save_result(first, Policy.random(first.spaces))
    Verdict(0, last=False, simulated=True).save(run)
    Path("upright.py").write_text(UPRIGHT)
    return run


def fingerprint(name):
    return api.Agent(name).policy.fingerprint


def test_every_listed_snapshot_can_be_named(gairl, spoiled):
    listed = gairl("snapshots", "taught", "--json").json
    assert [each["result"] for each in listed] == [True] + [False] * (len(listed) - 1)
    assert (listed[0]["name"], listed[-1]["name"]) == ("runs/taught@first", "runs/taught@last")
    assert len({fingerprint(each["name"]) for each in listed}) == len(listed) > 2
    assert fingerprint("taught") == fingerprint("taught@0") == fingerprint("taught@first")
    scored = gairl("eval", "taught@last", "--episodes=2", "--json").json
    assert (scored["run"], scored["verdict"]) == ("runs/taught@last", None) and scored["mean"] < 12
    assert "The result is the starting policy" in gairl("eval", "taught", "--episodes=1").out


def test_a_folders_own_at_sign_comes_first_and_mistakes_say_what_to_do(gairl, spoiled):
    shutil.copytree(spoiled.folder, "runs/taught@last")
    assert fingerprint("taught@last") == fingerprint("taught") != fingerprint("taught@last@last")
    assert "--from runs/taught@first" in gairl("resume", "taught@first").mistake
    assert "gairl snapshots runs/taught" in gairl("eval", "taught@5").mistake
    assert "@first, @last or @STEP" in gairl("export", "taught@best", "a.onnx").mistake


def test_a_teacher_file_compares_blind_and_a_policy_ties_with_itself(gairl, spoiled):
    given = ("--teacher=upright.py", "--episodes=6", "--json")
    found = gairl("compare", "taught@last", "taught", *given).json
    assert [found[key] for key in ("wins", "losses", "ties", "win_rate")] == [0, 6, 0, 0]
    assert found["interval"] == pytest.approx([0, 0.39], abs=0.001)
    same = api.compare("taught@last", "taught@last", teacher="upright.py", episodes=3)
    assert (same.ties, same.win_rate) == (3, 0.5)
    assert "needs a terminal" in gairl("compare", "taught", "taught@last").mistake
    assert "mountaincar" in gairl("compare", "taught", "mountaincar", *given).mistake


def test_demonstrations_meet_a_policy_at_their_own_starts_and_on_either_side(gairl, spoiled):
    gairl("eval", "taught@last", "--episodes=8", "--record=played.npz")
    with closing(open_contest("played.npz", "taught@last", 20, 0, False)) as contest:
        pairs = [contest.pair(index) for index in range(contest.count)]
    assert len(pairs) == 8 and {pair.a_is_left for pair in pairs} == {True, False}
    assert all(np.array_equal(*(x.steps.observations for x in pair.episodes)) for pair in pairs)


def test_a_tie_counts_half_and_no_answers_give_no_rate():
    assert Comparison.of([1, 1, 0, -1]).win_rate == 0.625
    assert Comparison.of([]).words("You", "a", "b") == ["No pair was judged."]


def test_a_person_answers_undoes_and_quits_early(spoiled):
    answers = []

    def fetch(index):
        rendered = Future()
        rendered.set_result(tuple(map(renderer.render_clip, contest.pair(index).episodes)))
        return rendered

    async def judge():
        async with opened(lambda: Comparing(None, fetch, 5, 0.05, answers)) as trainer:
            for key, pair in [("left", 2), ("right", 3), ("u", 2), ("down", 3)]:
                await trainer.until("Which is better?")
                assert "taught" not in trainer.text
                await trainer.press(key, then=f"pair {pair} of 5")
            for _ in range(5):
                await trainer.press("right_square_bracket")
            await trainer.press("space", then="paused")
            assert trainer.app.screen.speed == 80
            await trainer.press("q", then=lambda: trainer.app.leaving)

    with (
        closing(open_contest("taught@last", "taught@last", 5, 0, False)) as contest,
        closing(ClipRenderer(contest.settings)) as renderer,
    ):
        asyncio.run(judge())
    assert answers == [1, 0]

"""What the console asks at each stage of a run, against an engine with fixed answers."""

import time
from dataclasses import replace

import numpy as np
import pytest
from consoles import opened
from scripted_engine import TEACHING, ScriptedEngine, rendered, scripted
from toy_tasks import counted

from engine.data.rollout import Rollout
from engine.feedback.standings import Tally
from engine.ipc import protocol
from engine.ipc.showing import Evidence
from engine.runs.progress import Estimate
from engine.runs.verdict import Verdict
from engine.scenes.geometry import Gauge, Scene, Window
from engine.service.typical import typical_rows
from engine.training.episode_returns import EpisodeReturns
from gairl_tui import wording
from gairl_tui.outlook import outlook
from gairl_tui.playback.mode import Loop
from gairl_tui.screens.paced import clip_speed, episode_speed
from gairl_tui.screens.playing import Playing

FINISHED = {"finished": True, "labels": 100, "labels_awaited": 0, "labels_kept": 0}


def after_watching():
    return time.monotonic() + 5


async def test_a_new_run_opens_with_an_episode_that_takes_no_label():
    async with scripted(engine := ScriptedEngine(labels=0)) as trainer:
        await trainer.press("plus", "only to watch")
        assert not engine.sent(protocol.Questions)
        trainer.app.screen.playback.position = 199
        trainer.app.screen.playback.advance(2, 20)
        await trainer.until("Usual play")
        assert not engine.sent(protocol.AddLabel)


@pytest.mark.parametrize("mode", ["clips", "live"])
async def test_the_models_view_is_shown_only_after_the_key(mode):
    async with scripted(engine := ScriptedEngine(mode)) as trainer:
        assert np.isnan(trainer.picture.rewards).all() and "reward" not in trainer.text
        await trainer.press("minus", "#21 bad saved  It had guessed good.", at=after_watching())
        assert len(engine.sent(protocol.AddLabel)[0].clips) == 1


@pytest.mark.parametrize("mode", ["clips", "pairs", "live"])
async def test_a_check_interrupts_any_mode_and_takes_no_key_meant_for_a_clip(mode):
    async with scripted(engine := ScriptedEngine(mode)) as trainer:
        title, began = trainer.picture.title, time.monotonic()
        engine.report(checking=True, labels_awaited=2)
        await trainer.until("/400")
        await trainer.press("down", "Not saved. This is a check", at=began + 1)
        assert np.isnan(trainer.picture.rewards).all()
        for key in ("left", "right"):
            await trainer.answer_check(key)
            await trainer.until(f"{key} is better saved")
        assert "guessed" not in trainer.text
        labels = engine.sent(protocol.AddLabel)
        assert [[clip.played_by for clip in label.clips] for label in labels] == [["a", "b"]] * 2
        assert sum(asked.checks for asked in engine.sent(protocol.Questions)) == 2

        engine.report(checking=False, went_back=[(30_000, 0)])
        await trainer.until("had gone wrong. It went back to the start.")
        await trainer.until(lambda: f"─ {title} ─" in trainer.text and "/400" not in trainer.text)


async def test_a_single_episode_takes_only_goal_or_failed():
    engine = ScriptedEngine(checking=True, labels_awaited=1)
    engine.players = ("a",)
    async with scripted(engine) as trainer:
        await trainer.press("plus", "Use g if it reached the goal", at=after_watching())
        await trainer.press("x", "#21 failed saved", at=after_watching())
        engine.report(labels_awaited=1)
        await trainer.until("one more question")
        await trainer.until("was that the goal?")


async def test_the_labels_kept_for_checks_are_not_spent_on_clips():
    async with scripted(engine := ScriptedEngine(labels=79)) as trainer:
        await trainer.press("plus", "a check will follow")
        await trainer.press("minus", "are for checks")
        assert len(engine.sent(protocol.AddLabel)) == 1
        engine.report(label_budget=125)
        await trainer.until("Better or worse than usual?")


@pytest.mark.parametrize(("wins", "green"), [(9, True), (6, False)])
async def test_the_closing_screen_is_green_only_if_the_result_is_shown_better(wins, green):
    engine = ScriptedEngine(**FINISHED)
    engine.verdict, engine.evaluation = Verdict(9, against_start=Tally(wins, 10 - wins)), None
    async with scripted(engine) as trainer:
        await trainer.until(f"You preferred it to the start in {wins} of 10.")
        await trainer.until("The task gives no reward")
        assert "True return" not in trainer.text
        success = trainer.app.current_theme.success.lower()
        for word in ("finished", "You preferred"):
            assert (trainer.colour_of(word) == success) == green
        await trainer.press("c", lambda: engine.sent(protocol.CheckNow))


async def test_returning_to_a_snapshot_needs_a_confirmation():
    async with scripted(engine := ScriptedEngine()) as trainer:
        await trainer.press("b", "lander-1@last")
        await trainer.press("r", "the policy that the run has now")
        await trainer.press("down", "─ Step 70,000 ─")
        await trainer.press("e", "True return 251")
        await trainer.press("r", "Go on training from step 70,000?")
        await trainer.press("down", "lander-1@40000")
        await trainer.press("y", at=time.monotonic() - 1)
        await trainer.press("r", "Go on training from step 40,000?")
        await trainer.press("y", "Better or worse")
        assert engine.sent(protocol.ReturnTo) == [protocol.ReturnTo(40_000)]


async def test_two_pictures_at_80_columns_keep_their_gauges():
    gauges = tuple(Gauge(name, 1, -5, 5, "+1.0 m/s") for name in ("tilt", "fall", "drift"))
    clip = replace(rendered(1), scenes=[Scene(Window(0, 0, 1, 1), gauges=gauges)])
    async with opened(lambda: Playing(None)) as trainer:
        trainer.app.screen.playback = Loop([clip, clip], ["", ""])
        await trainer.until(lambda: trainer.text.count("+1.0 m/s") == 6)


@pytest.mark.parametrize(
    ("changes", "check", "words"),
    [
        ({}, Tally(), "Too early to tell"),
        ({"labels": 60}, Tally(), "Not working yet"),
        ({"metrics": {"trust": 1.0}}, Tally(), "Promising"),
        ({}, Tally(3, 1), "Promising: it beat the start in 3 of 4, which could be chance"),
        ({}, Tally(4), "Working"),
        ({"metrics": {"trust": 1.0}}, Tally(1, 3), "Not working yet"),
        ({"went_back": [(30_000, 0)]}, Tally(0, 4), "Trying again"),
        ({"went_back": [(9_000, 0)]}, Tally(1, 1), "No difference yet"),
        ({"checking": True}, Tally(1), "A check"),
    ],
)
def test_the_outlook_puts_checks_before_the_models_own_confidence(changes, check, words):
    assert outlook(replace(TEACHING, **changes), Evidence(None, check, 30_000)).plain.startswith(
        words
    )


def test_a_return_comes_with_its_margin_or_not_at_all():
    tracked = EpisodeReturns(1)
    tracked.paid, tracked.returns = True, [185.0]
    assert wording.estimate(tracked.estimate) == "too early to say"
    tracked.returns = [100.0, 120.0, 140.0, 160.0, 180.0]
    assert wording.estimate(tracked.estimate) == "140 ±39"  # 2.776 x 31.6 / sqrt(5)
    assert wording.estimate(Estimate(0.4321, 0.052, 20)) == "0.432 ±0.052"


@pytest.mark.parametrize(("steps", "seconds"), [(50, 0.02), (60, 0.008), (20, 0.05), (20, 0.2)])
def test_a_clip_takes_a_few_seconds_and_an_episode_is_at_most_four_times_as_fast(steps, seconds):
    assert 1.4 < steps / clip_speed(steps, seconds) < 3
    assert 1 < episode_speed(5000, seconds) * seconds <= 4
    assert 2.5 < 20 / episode_speed(20, seconds) < 6


def test_the_typical_clip_is_middling_by_the_learned_reward_and_blind_to_the_true_one():
    def learned(steps):
        assert steps.rewards is None
        return (steps.observations[:, 0] + 100) % 210

    steps = counted(0, 210)
    play = Rollout(1, steps, *[np.zeros((210, 1))] * 3)
    assert typical_rows(play, 10, lambda steps: np.zeros(len(steps))) == slice(100, 110)
    assert typical_rows(play, 10, learned).start in (0, 10, 20, 190, 200)

"""What `gairl eval` says of success, of long episodes, and of episodes that end early."""

from pathlib import Path

import numpy as np
import pytest

from engine import api
from engine.envs.make import EnvFactory
from engine.evaluation import episodes

ERRAND, OPEN = "ending_tasks:Errand-v0", "ending_tasks:OpenErrand-v0"
TEACHER = """
def score(observations, actions, next_observations):
    return {pay} + 0 * actions

def outcome(observation):
    return {verdict}
"""


def trained(task, **env):
    return api.train(task, method="ppo", env=env, workers=0, envs=2, rollout_steps=8, steps=16)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(episodes, "ENDLESS_AFTER", 300)
    monkeypatch.setattr(episodes, "ENDLESS_EPISODE", 50)
    monkeypatch.setattr("engine.envs.make.ENDLESS_EPISODE", 50)


@pytest.mark.parametrize("flag", ["is_success", "success"])
def test_a_flag_at_any_step_makes_an_episode_a_success(gairl, flag):
    run = trained(ERRAND, share=0.5, stops=False, flag=flag)
    found = api.evaluate(run, episodes=20)
    arrivals = int(found.played.next_observations[:, 1].sum())
    assert 0 < arrivals < 20
    assert found.success_rate == arrivals / 20
    assert gairl("eval", run, "--episodes=20", "--json").json["success_rate"] == arrivals / 20
    assert f"({arrivals} of 20)" in gairl("eval", run, "--episodes=20").out
    assert not any("success" in column for column in found.played.columns())


@pytest.mark.parametrize(("flag", "rate"), [(None, None), ("success", 0)])
def test_no_flag_is_not_the_same_as_no_success(gairl, flag, rate):
    found = gairl("eval", trained(ERRAND, flag=flag), "--episodes=2", "--json").json
    assert (found["success_rate"], found["cut"]) == (rate, 0)


def test_a_task_that_ends_itself_late_is_played_to_its_end(gairl):
    found = gairl("eval", trained(OPEN, lasts=12_000), "--episodes=2", "--json").json
    assert (found["returns"], found["cut"]) == ([12_000, 12_000], 0)


def test_an_endless_task_is_cut_and_said_to_be(gairl, impatient):
    run = trained(OPEN, share=1.0, arrival=70, stops=False, flag="success")
    found = gairl("eval", run, "--episodes=11", "--json").json
    assert (found["lengths"], found["cut"], found["success_rate"]) == ([50] * 11, 11, 0)
    assert "11 episodes cut at 50 steps" in gairl("eval", run, "--episodes=11").out


@pytest.mark.parametrize("arrival", [30, 70])
def test_the_cut_is_the_same_however_the_episodes_are_shared_out(impatient, monkeypatch, arrival):
    from engine.runs.folder import Run

    run = Run(trained(OPEN, share=0.6, arrival=arrival))
    played = []
    for together in (1, 8):
        monkeypatch.setattr(episodes, "SIDE_BY_SIDE", together)
        played.append(
            episodes.evaluate_policy(EnvFactory.of(run.settings), run.load_policy(), 12, 0, 1)
        )
    assert played[0].cut == played[1].cut == 12 - played[0].steps.terminations.sum() > 0
    assert np.array_equal(played[0].steps.ends, played[1].steps.ends)


@pytest.mark.parametrize(
    ("pay", "verdict", "flag"), [(1, 1, None), (1, 0, "success"), (-1, -1, None)]
)
def test_ending_early_is_neither_charged_to_a_goal_nor_paid_to_a_failure(gairl, pay, verdict, flag):
    Path("teacher.py").write_text(TEACHER.format(pay=pay, verdict=verdict))
    command = (
        "eval",
        trained(ERRAND, share=0.5, flag=flag),
        "--episodes=20",
        "--teacher=teacher.py",
    )
    found = gairl(*command, "--json").json
    early = found["lengths"].count(5)
    assert found["returns"] == [pay * length for length in found["lengths"]]
    assert found["full_length_score"]["returns"] == [20 * pay] * 20
    assert found["score_per_step"]["mean"] == pay
    ends = {"goal": 0, "failed": 0, "neither": 0, "timed_out": 20 - early}
    assert found["outcomes"] == ends | {"goal" if pay > 0 else "failed": early}
    text = gairl(*command).out
    assert "over 20 steps" in text
    assert f"{20 - early} time-outs" in text

"""Checks on whole episodes, snapshots, and going back."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from toy_tasks import SCRAMBLED, small, train, trained, weights

from engine.config.check_plan import CheckPlan
from engine.config.pacing import Pacing
from engine.feedback.journal import Journal
from engine.feedback.standings import Tally
from engine.launch.options import Options
from engine.launch.plan import plan_run
from engine.runs import snapshots
from engine.runs.folder import Run
from engine.runs.snapshots import FIRST, Snapshots
from engine.runs.verdict import Verdict
from engine.training import loop
from engine.training.loop import Training

BUDGET = {"labels": 40, "steps": 2400, "check_share": 0.5}


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(loop, "POLL_SECONDS", 0)


def teach(folder, prefers, checks=True, **changes):
    """Teach as a person. `prefers(step, start)` says if a snapshot beats the start at that step."""
    run = Run.create(folder, small(teacher="person", **BUDGET | changes))
    with closing(Training(run, None)) as training:
        start, pool = training.policy.fingerprint, training.feedback.query_pool
        for progress in training.advance():
            if progress.labels_awaited and progress.checking and checks:
                (pair,) = training.checks.questions(1)
                newer = int(pair[0].played_by == start)
                against_start = start in (pair[0].played_by, pair[1].played_by)
                side = newer if prefers(progress) else 1 - newer
                pool.record(
                    ("left", "right")[side] if against_start else "equal", pair, "p", "pairs"
                )
            elif progress.labels_awaited:
                pool.record(("good", "bad")[progress.labels % 2], pool.clips(1), "p", "clips")
    return training


@pytest.mark.parametrize("labels", [0, 10, 20, 50, 100, 300])
def test_checks_and_clips_share_one_budget(labels):
    plan = CheckPlan(Pacing(1000, labels), 0.2)
    checks = plan.final_labels + len(plan.moments) * plan.interim_labels
    assert plan.teaching.labels + checks == labels
    assert checks <= min(24, labels / 5)


def test_a_policy_that_the_trainer_prefers_is_the_result(tmp_path):
    training = teach(tmp_path / "run", lambda progress: True)
    verdict = Verdict.load(training.run)
    assert verdict.shown and verdict.against_start.losses == 0
    assert not training.went_back
    assert len(training.journal) == BUDGET["labels"]


def test_a_policy_that_the_trainer_finds_worse_is_never_handed_back(tmp_path):
    training = teach(tmp_path / "run", lambda progress: False)
    kept = Snapshots(training.run)
    assert training.run.load_policy().fingerprint == kept.load(FIRST).fingerprint
    assert kept.newest().fingerprint == training.policy.fingerprint != kept.load(FIRST).fingerprint
    assert not Verdict.load(training.run).shown
    assert len(training.journal) == BUDGET["labels"]


def test_a_narrow_win_is_enough_to_beat_an_untrained_start(tmp_path):
    training = teach(tmp_path / "run", lambda progress: progress.labels != 37, check_share=0.125)
    verdict = Verdict.load(training.run)
    assert verdict.last and verdict.against_start == Tally(4, 1)


def test_training_that_has_gone_wrong_goes_back_while_there_is_time(tmp_path):
    training = teach(tmp_path / "run", lambda progress: bool(progress.went_back))
    ((step, snapshot),) = training.went_back
    assert snapshot == FIRST and step < 0.6 * BUDGET["steps"]
    assert Verdict.load(training.run).shown


def test_a_script_that_answers_only_clips_finishes_with_the_last_policy(tmp_path):
    training = teach(tmp_path / "run", None, checks=False)
    assert training.run.load_policy().fingerprint == training.policy.fingerprint
    assert len(training.journal) == BUDGET["labels"]
    assert "never compared" in Verdict.load(training.run).words


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("run"), small(teacher="simulated", **BUDGET))


def test_two_episodes_start_alike_on_random_sides_and_are_stored_blind(simulated):
    pairs = [x.clips for x in Journal(simulated.run.journal_path).in_force() if x.whole]
    start = Snapshots(simulated.run).load(FIRST).fingerprint
    assert len(pairs) >= 20
    assert 0 < sum(left.played_by == start for left, _ in pairs) < len(pairs) - 4
    for left, right in pairs:
        assert np.array_equal(left.steps.observations[0], right.steps.observations[0])
        assert left.steps.ends[-1] and left.steps.rewards is None and left.succeeded is None


def test_a_run_that_is_killed_in_a_check_resumes_exactly(tmp_path, simulated):
    run = Run.create(tmp_path / "run", simulated.settings)
    with closing(Training(run, None)) as training:
        updates = training.advance()
        while not next(updates).checking:
            pass
        training.feedback.check(training.checks, training.policy)  # Its answers outlive the kill.
    resumed = train(run)
    assert np.array_equal(weights(resumed), weights(simulated))
    assert Verdict.load(run) == Verdict.load(simulated.run)


def before_the_last_check(folder, **changes):
    run = Run.create(folder, small(teacher="simulated", **BUDGET | changes))
    training = Training(run, None)
    updates = training.advance()
    while next(updates).steps < 2200:
        pass
    return training, updates


def test_a_run_is_not_finished_and_its_policy_stays_until_its_last_check_is_over(tmp_path):
    training, updates = before_the_last_check(tmp_path / "run")
    with closing(training):
        while not next(updates).checking:
            pass
        assert not training.run.read_metrics()[-1]["finished"]
        judged = training.policy.fingerprint
        training.add_demonstrations(training.feedback.recent.steps[:10])
        list(updates)
    assert training.policy.fingerprint == judged
    assert training.run.read_metrics()[-1]["finished"]


def test_more_steps_late_in_a_run_do_not_cost_it_its_last_check(tmp_path):
    training, updates = before_the_last_check(tmp_path / "run", check_share=0.2)
    with closing(training):
        kept, given = training.checks.labels_kept, len(training.journal)
        training.rebudget(600, 0)
        list(updates)
    assert sum(label.whole for label in training.journal.in_force()[given:]) == kept > 0


def test_the_true_reward_has_no_part_in_the_result(tmp_path):
    (wish := tmp_path / "wish.py").write_text("def score(o, a, n):\n    return -abs(n[:, 2])\n")
    runs = [
        trained(
            tmp_path / str(x), small(SCRAMBLED, teacher=str(wish), env={"scramble": x}, **BUDGET)
        )
        for x in (False, True)
    ]
    assert len({each.run.load_policy().fingerprint for each in runs}) == 1


def test_going_back_in_a_finished_run_makes_that_snapshot_its_result(tmp_path):
    run = trained(tmp_path / "run", small(method="ppo")).run
    kept = Snapshots(run)
    step, last = kept.steps()[1], run.load_policy().fingerprint
    with closing(Training(run, None)) as training:
        training.return_to(FIRST)
        training.return_to(step)
        list(training.advance())
    assert run.load_policy().fingerprint == kept.load(step).fingerprint
    assert kept.load(kept.steps()[-1]).fingerprint == last  # so that it can be undone
    assert train(run).result()[1].fingerprint == kept.load(step).fingerprint


def test_snapshots_take_bounded_space_and_stay_spread_out(tmp_path, simulated, monkeypatch):
    monkeypatch.setattr(snapshots, "MOST", 6)
    kept = Snapshots(replace(simulated.run, folder=tmp_path))
    for step in range(40):
        kept.keep(step, simulated.policy, protected=[1])
    steps = kept.steps()
    assert len(steps) == 7 and steps[:2] == [FIRST, 1] and steps[-1] == 39
    assert np.diff(steps).max() <= 14


def test_a_run_with_no_skill_to_lose_spends_less_on_checks():
    shares = [plan_run(Options("cartpole", demos=x)).settings.check_share for x in (None, "none")]
    assert shares == [0.2, 0.05]

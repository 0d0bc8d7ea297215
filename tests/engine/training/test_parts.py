"""The paper's methods from end to end: budgets, the gate, the hand-over, and parts run apart."""

import shutil
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from toy_tasks import SCRAMBLED, train, weights

from engine.config.settings import PERSON
from engine.config.tasks import TASKS
from engine.envs.make import EnvFactory
from engine.errors import InputError
from engine.evaluation.episodes import play_episodes
from engine.feedback.journal import Journal
from engine.launch.options import Options, bundled_demos, resolve
from engine.launch.plan import plan_run
from engine.runs.first_part import FirstPart
from engine.training.loop import Training

FIRST = {"workers": 0, "envs": 4, "rollout_steps": 64, "hidden": [16], "human_updates": 2}
SECOND = {"workers": 0, "updates_per_step": 0.2, "offline_updates": 20, "value_updates": 20}
WHOLE = FIRST | SECOND | {"steps": 1200, "rl_steps": 256, "labels": 16, "kept_play": 300}


def create(out, task="cartpole", method="gairl-paper", **values):
    return plan_run(Options(task, method, out=Path(out), values=values)).create()


def finish(run, stop_after=None):
    return train(run, run.load_demos(), stop_after)


def scores(training, source):
    return training.reward.sources[source].score(training.setup.demos)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return finish(create(tmp_path_factory.mktemp("first"), phase=1, steps=900, labels=8, **FIRST))


@pytest.mark.parametrize(
    ("task", "method", "given", "expected"),
    [
        ("cartpole", "gairl-paper", {}, (1_006_000, 6000, 150)),
        ("cartpole", "gail-paper", {}, (1_500_000, 0, 0)),
        ("cartpole", "dqnd", {}, (1_006_000, 6000, 75)),
        ("cartpole", "dqnh", {"phase": 1}, (1_000_000, 0, 75)),
        ("cartpole", "gairl-paper", {"steps": 8000}, (8000, 4000, 150)),
        ("cartpole", "gairl-paper", {"mode": "live"}, (1_007_500, 7500, 150)),
        ("hopper", "td3h", {"steps": 950_000}, (950_000, 100_000, 300)),
        ("hopper", "td3h", {"values": {"rl_steps": 1000}}, (17_001_000, 1000, 300)),
    ],
)
def test_budgets_are_the_papers_and_shrink_together(task, method, given, expected):
    settings = resolve(Options(task, method, **given))
    assert (settings.steps, settings.rl_steps, settings.labels) == expected


def test_each_part_gets_its_own_steps_and_labels():
    training = finish(create("run", **WHOLE))
    rows = training.run.read_metrics()
    last_of_first = [row for row in rows if row["phase"] == "imitate"][-1]
    assert (last_of_first["steps"], last_of_first["labels"]) == (1200 - 256, 8)
    assert (rows[-1]["phase"], rows[-1]["steps"], rows[-1]["labels"]) == ("reinforce", 1200, 16)
    assert rows[-1]["stops"] == {"imitate": "budget"}


def test_the_shortest_first_part_is_not_used_up_by_the_survey():
    training = finish(create("run", **WHOLE | {"steps": 264, "labels": 2}))
    assert [row["steps"] for row in training.run.read_metrics() if row["phase"] == "imitate"] == [8]


@pytest.mark.parametrize("lag", [0, 1])
def test_the_gate_ends_the_first_part_but_not_before_its_least_steps(lag):
    training = finish(create("run", gate_accuracy=0, gate_after=0.5, lag=lag, **WHOLE))
    first_steps = 92 + 2 * 256  # the survey, and the rollouts that pass half of 944
    assert training.schedule.stops == {"imitate": "gate"}
    assert (training.steps, len(training.journal)) == (first_steps + 256, 16)


@pytest.mark.parametrize(
    ("task", "more"),
    [("cartpole", {"mode": "live", "labels": 4}), ("double-pendulum", {"warm_up_updates": 5})],
)
def test_a_run_stopped_in_each_part_ends_as_if_it_never_was(task, more):
    values = WHOLE | more
    if task != "cartpole":
        del values["offline_updates"], values["value_updates"]
    whole, run = finish(create("whole", task, **values)), create("run", task, **values)
    assert finish(run, stop_after=2).progress().phase == "imitate"
    stopped = finish(run, stop_after=4).progress()
    assert stopped.phase == "reinforce" and not stopped.finished
    resumed = finish(run)
    assert np.array_equal(weights(resumed), weights(whole))
    assert resumed.progress().updates == whole.progress().updates


def test_the_true_reward_moves_neither_part():
    teacher = finish(create("teacher", **WHOLE)).run.folder
    shared = {"demos": str(bundled_demos(TASKS["cartpole"])), "teacher": str(teacher), **WHOLE}
    shared["variant_of"] = "cartpole"
    plain, scrambled = (
        finish(create(f"run{scramble}", SCRAMBLED, env={"scramble": scramble}, **shared))
        for scramble in (False, True)
    )
    assert scrambled.episode_returns.recent != plain.episode_returns.recent
    assert np.array_equal(weights(scrambled), weights(plain))
    assert len(FirstPart.load(plain.run).rewards["human"]["learned"]) == 8


def test_a_second_part_freezes_d_goes_on_teaching_h_and_needs_its_origin_no_more(first):
    origin = shutil.copytree(first.run.folder, "origin")
    given = {"origin": origin, "steps": 256, "labels": 4, **SECOND}
    runs = [create(f"alpha{alpha}", alpha=alpha, **given) for alpha in (0.5, 1)]
    shutil.rmtree(origin)
    half, whole = map(finish, runs)
    assert (whole.steps, len(Journal(whole.run.journal_path))) == (256, 4)
    assert np.array_equal(scores(whole, "discriminator"), scores(first, "discriminator"))
    assert not np.array_equal(scores(whole, "human"), scores(first, "human"))
    assert not np.array_equal(weights(half), weights(whole))


def test_the_replay_starts_with_play_from_all_of_the_first_part():
    run = create("run", **WHOLE)
    with closing(Training(run, run.load_demos())) as training:
        shown = [
            training.pending_rollout.steps.observations
            for now in training.advance()
            if now.phase == "imitate"
        ]
    kept = np.vstack(shown)[::4]  # of 852 steps, with room for 300
    assert np.array_equal(training.learner.replay[np.arange(len(kept))].observations, kept)


@pytest.mark.parametrize(("task", "method"), [("cartpole", "dqnd"), ("double-pendulum", "td3d")])
def test_the_leash_holds_the_second_part_near_the_first(task, method):
    shared = {"workers": 0, "envs": 4, "hidden": [16], "max_kl": 0.05, "labels": 0}
    before = finish(create("first", task, phase=1, steps=1500, **shared))
    play = before.feedback.recent.steps.observations
    start = (
        {"warm_up_updates": 100}
        if method == "td3d"
        else {"offline_updates": 100, "value_updates": 100}
    )

    def strays(leash):
        values = {"workers": 0, "steps": 400, "rl_leash": leash, "play_average": False, **start}
        after = finish(create(f"leash{leash}", task, method, origin="first", **values))
        return np.abs(after.policy.act(play) - before.policy.act(play)).mean()

    assert strays(100) < strays(0) / 2


def test_a_second_part_reads_endings_as_its_first_part_did():
    earlier = {"absorbing": False, "ending_motion": False}
    finish(create("first", phase=1, steps=200, labels=0, workers=0, envs=4, **earlier))
    second = create("second", origin="first").settings
    assert not (second.absorbing or second.ending_motion)


def test_training_waits_for_a_person_in_both_parts():
    run = create("run", teacher=PERSON, **WHOLE)
    waited = set()
    with closing(Training(run, run.load_demos())) as training:
        query_pool = training.feedback.query_pool
        for now in islice(training.advance(), 100):
            for _ in range(now.labels_awaited):
                waited.add((now.phase, len(training.journal) >= 8))
                query_pool.record("good", query_pool.clips(1), PERSON, "clips")
    assert now.finished and waited == {("imitate", False), ("reinforce", True)}


@pytest.mark.parametrize(("task", "method"), [("cartpole", "dqnd"), ("double-pendulum", "td3d")])
def test_the_hand_over_keeps_the_policy(task, method):
    shared = {"workers": 0, "envs": 4, "hidden": [32], "max_kl": 0.05, "labels": 0}
    before = finish(create("first", task, phase=1, steps=4000, **shared))
    warm_up = (
        {"warm_up_updates": 200}
        if method == "td3d"
        else {"offline_updates": 0, "value_updates": 10}
    )
    run = create("second", task, method, origin="first", workers=0, **warm_up)
    with closing(Training(run, run.load_demos())) as after:
        returns = [
            play_episodes(EnvFactory.of(run.settings), each.policy, 20, 0, 1).returns().mean()
            for each in (before, after)
        ]
    play = before.feedback.recent.steps.observations
    differences = after.policy.act(play) - before.policy.act(play)
    assert np.abs(differences).mean() < 0.15 * before.policy.act(play).std()
    assert returns[1] == approx(returns[0], rel=0.1)


def test_the_parts_run_apart_from_the_command_line(gairl, first):
    given = ["--from", first.run.folder, "--steps=128", "--set=workers=0", "--json"]
    given += ["--set=offline_updates=0", "--set=value_updates=0"]
    outcome = gairl("train", "cartpole", "--method=dqnd", "--phase=2", *given)
    assert (outcome.json["steps"], outcome.json["labels"]) == (128, 0)
    assert "Part 2 alone" in outcome.err
    assert "second part itself" in gairl("train", "cartpole", "--from", outcome.json["run"]).mistake


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"method": "gairl", "phase": 1}, "not in two parts"),
        ({"phase": 3}, "phase cannot be 3"),
        ({"phase": 2}, "needs --from"),
        ({"origin": "nowhere"}, "no run 'nowhere'"),
        ({"origin": "first", "phase": 1}, "starts a second part"),
        ({"origin": "first", "task": "mountaincar"}, "trained on cartpole"),
        ({"origin": "first", "values": {"hidden": [8]}}, "hidden cannot change"),
        ({"origin": "first", "demos": "other.npz"}, "Leave out --demos"),
        ({"origin": "first", "method": "dqnd", "labels": 5}, "takes no labels"),
        ({"origin": "first", "values": {"max_kl": 1}}, "max_kl would have no effect"),
        ({"origin": "first", "method": "td3d"}, "needs continuous actions"),
        ({"origin": "unfinished"}, "has not ended"),
        ({"origin": "damaged"}, "Could not read the first part"),
        ({"phase": 1, "values": {"alpha": 1}}, "alpha would have no effect"),
        ({"method": "dqnh", "values": {"alpha": 1}}, "alpha would have no effect"),
        ({"values": {"target_rate": 0.1}}, "needs td3"),
        ({"values": {"goal_value": 1}}, "goal_value would have no effect"),
        ({"steps": 100, "values": {"rl_steps": 100}}, "Give --steps 132 or more"),
        ({"values": {"rl_steps": 0}}, "Give rl_steps 32 or more"),
        ({"demos": "none"}, "needs demonstrations"),
    ],
)
def test_a_mistake_with_parts_is_named(first, given, cause):
    for name in ("first", "unfinished", "damaged"):
        shutil.copytree(first.run.folder, name)
    Path("unfinished/first-part.safetensors").unlink()
    Path("damaged/first-part.safetensors").write_bytes(b"")
    with pytest.raises(InputError, match=cause):
        plan_run(Options(**{"task": "cartpole", "method": "gairl-paper", **given}))

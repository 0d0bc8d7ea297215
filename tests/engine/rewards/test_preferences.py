import math
from dataclasses import replace
from pathlib import Path
from runpy import run_path

import gymnasium as gym
import numpy as np
import pytest
import torch
from folders import ROOT
from toy_tasks import MATCHING, SCRAMBLED, counted, small, train, trained, weights

from engine.config.pacing import Pacing
from engine.data.rollout import Rollout
from engine.data.spaces import ObservationNormaliser, Spaces
from engine.feedback.clips import Clip
from engine.feedback.credit import even_credit
from engine.feedback.journal import Journal
from engine.feedback.label_feed import LabelFeed
from engine.feedback.labels import Label
from engine.interfaces.setup import Setup
from engine.learners.a2c import A2C
from engine.learners.trpo import TRPO
from engine.nn import losses
from engine.rewards.ensemble.model import (
    EnsembleRewardModel,
    EnsembleSnapshot,
    side_bias,
    steered_l2,
)
from engine.rewards.ensemble.predictor import Predictor
from engine.runs.folder import Run

TEACHERS = ROOT / "examples" / "teachers"
SPACES = Spaces(["x"], 0.05, True, np.array([0]), np.array([1]))


def setup(**changes):
    torch.manual_seed(0)
    torch.set_num_threads(1)
    return Setup(
        small(method="prefs", **changes),
        SPACES,
        ObservationNormaliser(np.zeros(1), np.ones(1)),
        None,
    )


def steady(value, length=5):
    return counted(0, length, observations=np.full((length, 1), value, np.float32))


def label(key, *segments):
    clips = tuple(Clip(x, np.zeros((len(x), 0)), even_credit(len(x))) for x in segments)
    return Label(0, key, clips, "test", "pairs", 0.0, 0, None)


def rollout(steps, num_envs=1):
    return Rollout(num_envs, steps, steps.actions, np.zeros(len(steps)), np.zeros((len(steps), 0)))


def taught(**changes):
    settings = {"labels": 12, "teacher": "simulated", "predictor_updates": 1, "rollout_steps": 16}
    return small(method="prefs", **settings | changes)


def test_the_preference_loss_is_bradley_terry_with_a_tenth_of_answers_at_random():
    differences = torch.tensor([math.log(3), math.log(3), math.log(3), -1000.0])
    found = losses.preference_losses(differences, torch.tensor([1, 0, 0.5, 1]), noise=0.1)
    left, right = -math.log(0.9 * 0.75 + 0.05), -math.log(0.9 * 0.25 + 0.05)
    assert found.tolist() == pytest.approx([left, right, (left + right) / 2, -math.log(0.05)])
    assert losses.preference_losses(differences, torch.ones(4), noise=0)[3] == 1000


def test_the_policy_gradient_loss_weighs_log_probabilities_by_advantage():
    loss = losses.policy_gradient_loss(torch.tensor([-1.0, -2.0]), torch.tensor([3.0, -1.0]))
    assert loss == (3 - 2) / 2


def test_l2_rises_when_held_out_labels_fare_much_worse_and_falls_when_they_do_not():
    assert [steered_l2(0.01, 0.4, held_out) for held_out in (0.7, 0.5, 0.4)] == pytest.approx(
        [0.0125, 0.01, 0.008]
    )


def test_a_quarter_of_the_labels_come_first_and_the_rest_ever_more_slowly():
    pacing = Pacing(steps=100_000, labels=800)
    due = [pacing.labels_due(steps, 0.25) for steps in range(5000, 100_000, 10_000)]
    assert due[0] == pytest.approx(200, abs=4)
    assert due[7:] == [800] * 3
    assert np.all(np.diff(due[:8], n=2) < 0)
    assert pacing.labels_due(5001, 1.0) == 800


def test_a_seamless_rollout_leads_from_each_end_to_the_next_start():
    ended = np.array([0, 1, 0, 0, 0, 1], bool)
    steps = counted(0, 6, next_observations=np.full((6, 1), 9.0), terminations=ended)
    seamless = rollout(steps, num_envs=2).without_ends().steps
    assert seamless.next_observations.ravel().tolist() == [9, 2, 9, 9, 9, 9]
    assert not seamless.terminations.any()
    assert np.flatnonzero(seamless.truncations).tolist() == [5]


def test_a_clip_that_was_cut_short_is_worth_no_more_or_less_for_it():
    totals = Predictor(setup()).totals(
        [label("left", steady(1, 30), steady(1, 4)), label("good", steady(1, 30))]
    )
    assert totals[1] != 0
    assert abs(totals[0]) < 1e-4 * abs(totals[1])


@pytest.mark.parametrize("mode", ["pairs", "clips"])
def test_the_ensemble_learns_the_order_of_clips_and_standardises_its_reward(mode):
    journal, rng = Journal(Path("labels.jsonl")), np.random.default_rng(0)
    journal.add(
        *(
            label("left" if a > b else "right", steady(a), steady(b))
            if mode == "pairs"
            else label("good" if a > 0 else "bad", steady(a))
            for a, b in rng.normal(size=(24, 2))
        )
    )
    ensemble = EnsembleRewardModel(setup(predictor_updates=2), LabelFeed(journal, small()), None)
    play = counted(0, 50, observations=np.linspace(-1, 1, 50, dtype=np.float32)[:, None])
    assert not ensemble.score(play).any()
    assert ensemble.update(rollout(play))["held_out_loss"] < 0.69
    rewards = ensemble.score(play)
    assert np.corrcoef(rewards, play.observations[:, 0])[0, 1] > 0.9
    assert (rewards.mean(), rewards.std()) == pytest.approx((0, 1), abs=0.1)


def test_a_habit_of_pressing_one_key_for_equal_clips_is_not_blamed_on_the_clips():
    def choices(left, right):
        return [label(key, steady(1), steady(1)) for key in ["left"] * left + ["right"] * right]

    assert side_bias(choices(40, 60)) == side_bias(choices(0, 8)) == 0
    habit = choices(9, 89)
    assert side_bias(habit) == pytest.approx(math.log(1 / 9))
    predictor = Predictor(setup())
    assert predictor.loss(habit, side_bias(habit)) < 0.5 * predictor.loss(habit)


def test_the_pair_that_the_predictors_dispute_is_asked_first():
    def believing(sign):
        return lambda steps: sign * torch.tensor(steps.observations[:, 0])

    snapshot = EnsembleSnapshot([believing(1), believing(-1)], np.zeros((2, 2)), True)
    segments = [steady(float(index == 17)) for index in range(40)]
    pairs = list(snapshot.rank_pairs(segments, np.random.default_rng(0)))
    assert 17 in pairs[0]
    assert sorted(np.ravel(pairs)) == list(range(40))
    unguided = replace(snapshot, by_disagreement=False).rank_pairs(
        segments, np.random.default_rng(0)
    )
    assert 17 not in next(unguided)


def test_a_constant_reward_teaches_balancing_only_where_ends_are_shown():
    def length(hide_ends):
        changes = {"steps": 6000, "envs": 8, "rollout_steps": 16, "learning_rate": 0.01}
        settings = small(method="prefs", control="constant", hide_ends=hide_ends, **changes)
        return trained(str(hide_ends), settings).episode_returns.recent

    assert length(hide_ends=False) > 2 * length(hide_ends=True)


def test_choices_alone_teach_the_best_action(gairl):
    sizes = {"envs": 8, "rollout_steps": 16, "learning_rate": 0.02, "predictor_updates": 2}
    options = sizes | {"workers": 0, "clip_steps": 1}
    run = gairl(
        *("train", MATCHING, "--method", "prefs", "--teacher", "simulated:perfect", "--json"),
        *("--labels", 60, "--steps", 2000, *(f"--set={k}={v}" for k, v in options.items())),
    ).json
    # One action for both observations gets -1 at best.
    assert gairl("eval", run["run"], "--episodes", 20, "--json").json["mean"] > -0.75


@pytest.mark.parametrize(("task", "learner"), [("cartpole", A2C), ("Pendulum-v1", TRPO)])
def test_a_stopped_run_resumes_exactly_with_the_learner_for_its_actions(task, learner):
    run = Run.create(Path("stopped"), taught(task=task, steps=600))
    train(run, stop_after=4)
    whole = trained("whole", run.settings)
    assert isinstance(whole.learner, learner)
    assert np.array_equal(weights(train(run)), weights(whole))


def test_the_true_reward_does_not_reach_it():
    Path("wish.py").write_text("def score(before, actions, after):\n    return -abs(after[:, 2])")
    plain, scrambled = (
        trained(str(n), taught(task=SCRAMBLED, teacher="wish.py", env={"scramble": n}, steps=600))
        for n in (False, True)
    )
    assert np.array_equal(weights(plain), weights(scrambled))


@pytest.mark.parametrize(
    ("file", "task", "pitch"),
    [("hopper_backflip", "Hopper-v5", -0.5), ("halfcheetah_handstand", "HalfCheetah-v5", 1.5)],
)
def test_a_teacher_file_likes_the_turn_that_it_is_named_for(file, task, pitch):
    score, env = run_path(str(TEACHERS / f"{file}.py"))["score"], gym.make(task).unwrapped
    level = env.reset(seed=0)[0][None]
    env.set_state(env.data.qpos + pitch * (np.arange(env.model.nq) == 2), env.data.qvel)
    turned = env._get_obs()[None]
    # The torso's own forward direction points up in a backflip, and down in a handstand.
    assert np.sign(env.data.body("torso").xmat[6]) == (1 if "backflip" in file else -1)
    assert score(level, None, turned) > score(level, None, level) + 0.5


def test_a_label_that_replaces_one_with_the_same_key_is_learned():
    journal, chosen = Journal(Path("labels.jsonl")), setup()
    model = EnsembleRewardModel(chosen, LabelFeed(journal, chosen.settings), None)
    play = rollout(counted(0, 8))
    given = journal.add(*[label("left", steady(1), steady(0))] * 4)
    model.update(play)
    before = model.snapshot().outputs(play.steps)
    journal.remove(given[-1].id)
    journal.add(replace(label("left", steady(0), steady(5)), time=1.0))
    model.update(play)
    assert not np.array_equal(model.snapshot().outputs(play.steps), before)

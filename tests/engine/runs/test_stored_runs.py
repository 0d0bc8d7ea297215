"""Runs that the first release wrote still open whole, evaluate and resume."""

import json
import shutil

import gymnasium as gym
import numpy as np
import pytest
from folders import ROOT

from engine import api
from engine.feedback.baseline_clips import BaselineClips
from engine.feedback.journal import Journal
from engine.runs.folder import Run

STORED = ROOT / "tests" / "fixtures" / "format-1"
LABELS = {"gairl-discrete": 4, "gairl-continuous": 8, "gairl-paper": 12, "prefs": 4, "dqfd": 0}


@pytest.fixture(params=LABELS)
def run(request, workplace):
    return Run(shutil.copytree(STORED / request.param, workplace / request.param))


def written_labels(run):
    """The id and key of each label, read without the journal's own code."""
    path = STORED / run.folder.name / "labels.jsonl"
    lines = path.read_text().splitlines() if path.exists() else []
    return [(label["id"], label["key"]) for label in (json.loads(x)["label"] for x in lines)]


def test_every_label_opens_with_its_clips(run):
    labels = Journal(run.journal_path).in_force()
    assert [(label.id, label.key) for label in labels] == written_labels(run)
    assert len(labels) == LABELS[run.folder.name]
    size = run.load_policy().spaces.observation_size
    for label in labels:
        assert BaselineClips(run.baseline_path).load(label.usual)
        for clip in label.clips:
            assert clip.steps.observations.shape == (len(clip.credit), size)


def test_the_policy_evaluates(run):
    returns = api.evaluate(run.folder, episodes=2).true.returns
    assert len(returns) == 2 and min(returns) > 0


def test_training_goes_on_from_the_checkpoint_and_keeps_the_labels(run):
    before, stopped_at = run.load_policy(), run.read_metrics()[-1]["steps"]
    reports, steps = [], run.settings.steps + 200
    api.resume(run.folder, steps=steps, report=reports.append)
    assert reports[0].steps > stopped_at
    assert reports[-1].finished and reports[-1].steps == steps
    assert not np.array_equal(run.load_policy().weights[0], before.weights[0])
    labels = [(label.id, label.key) for label in Journal(run.journal_path).in_force()]
    assert labels[: LABELS[run.folder.name]] == written_labels(run)
    assert len(labels) == run.settings.labels


@pytest.mark.parametrize("name", ["gairl-discrete", "gairl-paper", "prefs"])
def test_the_learned_reward_loads(name):
    env = api.LearnedReward(gym.make("CartPole-v1"), shutil.copytree(STORED / name, name), False)
    env.reset(seed=0)
    rewards = [env.step(action)[1] for action in (0, 1, 1)]
    assert np.isfinite(rewards).all() and len(set(rewards)) > 1

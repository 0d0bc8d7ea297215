"""Every model of the labels earns its confidence, and gets the shuffled control from its feed."""

from pathlib import Path

import numpy as np
import pytest
import torch
from toy_tasks import counted, small

from engine.config.components import REWARD_MODELS
from engine.data.rollout import Rollout
from engine.data.spaces import ObservationNormaliser, Spaces
from engine.feedback.baseline_clips import BaselineClips
from engine.feedback.clips import Clip
from engine.feedback.credit import even_credit
from engine.feedback.journal import Journal
from engine.feedback.label_feed import LabelFeed
from engine.feedback.labels import Label
from engine.interfaces.setup import Setup

NORMALISER = ObservationNormaliser(np.zeros(1, np.float32), np.ones(1, np.float32))
SPACES = Spaces(["height"], 0.05, True, np.array([0]), np.array([1]))
HEIGHTS = np.random.default_rng(0).normal(size=80)


@pytest.fixture(autouse=True)
def one_thread():
    """As in training. On a busy machine, threads slow networks this small a hundredfold."""
    torch.set_num_threads(1)


def at(heights):
    column = np.array(heights, np.float32)[:, None]
    return counted(0, len(column), observations=column, next_observations=column)


def confidence(name, keys, control=None):
    """After learning one key for each of the heights."""
    torch.manual_seed(0)
    settings = small(control=control, predictor_updates=1, human_updates=5)
    journal, usual = Journal(Path("labels.jsonl")), BaselineClips(Path("usual"))
    setup = Setup(settings, SPACES, NORMALISER, at([2.0]))
    model = REWARD_MODELS[name].build(setup, LabelFeed(journal, settings), usual)
    assert model.confidence == model.snapshot().confidence == 0
    sample = usual.keep([at([height] * 5) for height in HEIGHTS])
    clips = [Clip(at([height] * 5), np.zeros((5, 0)), even_credit(5)) for height in HEIGHTS]
    journal.add(
        *(Label(0, key, (clips[n],), "test", "clips", n, 0, sample) for n, key in enumerate(keys))
    )
    play = at(HEIGHTS)
    model.update(Rollout(1, play, play.actions, np.zeros(len(play)), np.zeros((len(play), 0))))
    assert model.confidence == model.snapshot().confidence
    return model.confidence


CONSISTENT = ["good" if height > 0 else "bad" for height in HEIGHTS]


@pytest.mark.parametrize("name", REWARD_MODELS)
def test_there_is_none_without_labels(name):
    assert confidence(name, []) == 0


@pytest.mark.parametrize("name", REWARD_MODELS)
def test_consistent_keys_earn_it(name):
    assert confidence(name, CONSISTENT) > 0.8


@pytest.mark.parametrize("name", REWARD_MODELS)
def test_the_same_keys_earn_none_under_the_shuffled_control(name):
    assert confidence(name, CONSISTENT, "shuffled") < 0.1


@pytest.mark.parametrize("name", ["ensemble", "network"])
def test_a_teacher_who_praises_everything_earns_none(name):
    assert confidence(name, ["good"] * len(HEIGHTS)) == 0

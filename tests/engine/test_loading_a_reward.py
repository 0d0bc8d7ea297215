"""A learned reward loads into another program without disturbing it."""

from functools import partial

import gymnasium as gym
import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

from engine import api
from engine.collection.collector import Collector
from engine.envs.make import EnvFactory


def first_reward(run):
    env = api.LearnedReward(gym.make("CartPole-v1"), run, recentre=False)
    env.reset(seed=0)
    return env.step(0)[1]


def test_it_starts_no_workers_and_makes_no_environment(taught, monkeypatch):
    expected = first_reward(taught)
    monkeypatch.setattr(Collector, "__init__", lambda *_: pytest.fail("started workers"))
    monkeypatch.setattr(EnvFactory, "make", lambda *_: pytest.fail("made an environment"))
    torch.rand(3)
    assert first_reward(taught) == expected != 0


def test_it_leaves_the_callers_generators_and_threads_alone(taught, monkeypatch, request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    with threadpool_limits(2):
        torch.set_num_threads(2)
        torch.manual_seed(7)
        monkeypatch.setattr(torch.cuda, "manual_seed_all", lambda _: pytest.fail("seeded CUDA"))
        state, pools = torch.get_rng_state(), threadpool_info()
        first_reward(taught)
        assert torch.equal(torch.get_rng_state(), state)
        assert torch.get_num_threads() == 2
        assert all(pool in threadpool_info() for pool in pools)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_training_and_loading_leave_a_gpus_generator_alone(taught):
    torch.cuda.manual_seed_all(7)
    state = torch.cuda.get_rng_state()
    first_reward(taught)
    api.resume(taught, steps=2000)
    assert torch.equal(torch.cuda.get_rng_state(), state)

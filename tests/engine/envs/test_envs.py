"""Lanes, workers and the lean Bullet step."""

import os
import signal
from contextlib import closing
from importlib.util import find_spec

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx
from toy_tasks import COUNTING, small

from engine.collection.collector import Collector
from engine.collection.vector_env import VectorEnv
from engine.config.tasks import TASKS
from engine.envs.make import EnvFactory, describe
from engine.errors import RunError
from engine.evaluation.episodes import play_episodes
from engine.policy.frozen import Policy
from engine.training.episode_returns import EpisodeReturns

needs_bullet = pytest.mark.skipif(not find_spec("pybullet"), reason="PyBullet is not installed")
WALKERS = [pytest.param(task, marks=needs_bullet) for task in ("hopper", "halfcheetah")]


def random_policy(settings):
    with closing(EnvFactory.of(settings).make()) as env:
        return Policy.random(describe(env, settings))


def counting(length, rollouts=1, **env):
    settings = small(COUNTING, env=env)
    with closing(VectorEnv(EnvFactory.of(settings), 0, [0, 1])) as envs:
        return [envs.collect(random_policy(settings), length) for _ in range(rollouts)]


def test_a_time_out_is_no_termination_and_no_step_crosses_the_reset():
    steps = counting(7)[0].steps
    assert steps.observations[:, 0].tolist() == [0, 1, 2, 3, 4, 0, 1] * 2
    assert steps.next_observations[:, 0].tolist() == [1, 2, 3, 4, 5, 1, 2] * 2
    assert np.flatnonzero(steps.truncations).tolist() == [4, 11]
    assert not steps.terminations.any()


def test_a_termination_on_the_last_allowed_step_is_no_time_out():
    steps = counting(7, ends_at=5)[0].steps
    assert np.flatnonzero(steps.terminations).tolist() == [4, 11]
    assert not steps.truncations.any()


def test_episodes_and_their_returns_run_on_from_one_rollout_to_the_next():
    rollouts, episode_returns = counting(3, rollouts=4), EpisodeReturns(num_envs=2)
    for rollout in rollouts:
        episode_returns.add(rollout)
    assert rollouts[1].steps.observations[:, 0].tolist() == [3, 4, 0] * 2
    assert episode_returns.returns == [5] * 4


def test_evaluation_plays_whole_episodes_alike_in_any_number_of_processes():
    settings = small()
    alone, shared = (
        play_episodes(EnvFactory.of(settings), random_policy(settings), 11, seed=3, processes=count)
        for count in (1, 2)
    )
    assert len(alone.episodes()) == alone.terminations.sum() == 11
    assert np.array_equal(alone.observations, shared.observations)


@pytest.mark.parametrize(
    "task", ["cartpole", "mountaincar", "lunarlander", "double-pendulum", *WALKERS]
)
def test_a_new_lane_takes_up_exactly_where_another_stood(task):
    settings = small(task, env={"max_episode_steps": 70})
    policy = random_policy(settings)
    with (
        closing(VectorEnv(EnvFactory.of(settings), 5, [0])) as first,
        closing(VectorEnv(EnvFactory.of(settings), 5, [0])) as second,
    ):
        assert first.collect(policy, 163).steps.ends.any()
        second.restore(first.state())
        expected, replayed = (envs.collect(policy, 100) for envs in (first, second))
    for name, column in expected.steps.columns().items():
        assert np.array_equal(getattr(replayed.steps, name), column), name
    assert np.array_equal(replayed.poses, expected.poses)


@pytest.mark.parametrize("task", WALKERS)
def test_the_lean_bullet_step_gives_the_librarys_observations_and_rewards(task):
    rng, terminations = np.random.default_rng(0), 0
    with (
        closing(EnvFactory(TASKS[task]).make()) as lean,
        closing(gym.make(TASKS[task].env_id)) as own,
    ):
        assert "step" in vars(lean.unwrapped) and "step" not in vars(own.unwrapped)
        own.reset(seed=0)
        for seed in range(6):
            assert np.array_equal(lean.reset(seed=seed)[0], own.reset(seed=seed)[0])
            for _ in range(80):
                action = rng.uniform(-1, 1, own.action_space.shape).astype(np.float32)
                got, expected = lean.step(action), own.step(action)
                assert got[0] == approx(expected[0], abs=1e-5)
                assert got[1] == approx(expected[1], abs=1e-4)
                assert got[2:4] == expected[2:4]
                if expected[2]:
                    terminations += 1
                    break
    assert terminations or task == "halfcheetah"


@pytest.mark.parametrize("busy", [False, True])
def test_a_killed_worker_is_an_error_and_not_a_hang(busy):
    settings = small(workers=1)
    policy = random_policy(settings)
    with closing(Collector(settings)) as collector, pytest.raises(RunError, match="status -9"):
        if busy:
            collector.start(policy, 100_000)
        os.kill(collector._workers[0]._process.pid, signal.SIGKILL)
        if not busy:
            collector.start(policy, 1)
        collector.take()

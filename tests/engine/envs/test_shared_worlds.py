"""Instances that share one world are noticed, and every step then follows its own action."""

from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest
from awkward_tasks import Walker

from engine import api
from engine.collection.collector import Collector
from engine.config.settings import Settings
from engine.envs.make import EnvFactory
from engine.envs.sharing import shares_world
from engine.evaluation.episodes import play_episodes
from engine.policy.frozen import Policy
from engine.service.clip_renderer import ClipRenderer


def walking(task="Walker", **env):
    return Settings(task=f"awkward_tasks:{task}-v0", env=env, labels=0, steps=1, envs=2, workers=0)


def follows_its_actions(steps):
    moves = (steps.next_observations - steps.observations)[:, 0]
    return np.array_equal(moves, 2 * steps.actions - 1)


@pytest.mark.parametrize("noise", ["none", "global", "unseeded", "rare", "clock"])
def test_noise_is_not_taken_for_sharing(noise):
    assert not shares_world(EnvFactory.of(walking(noise=noise)))


@pytest.mark.parametrize("noise", ["none", "global", "unseeded"])
@pytest.mark.parametrize("shares", ["place", "closing"])
def test_sharing_is_noticed_through_noise(shares, noise):
    assert shares_world(EnvFactory.of(walking(shares=shares, noise=noise)))


def test_looking_leaves_the_global_generator_as_it_was():
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    shares_world(EnvFactory.of(walking(noise="global", shares="no more")))
    assert np.array_equal(np.random.get_state()[1], before)  # noqa: NPY002


@pytest.mark.parametrize("settings", [walking(shares="place"), walking("Ball")])
def test_training_evaluation_and_watchers_each_follow_their_own_actions(settings):
    with closing(ClipRenderer(settings)) as renderer, closing(Collector(settings)) as collector:
        policy = Policy.random(renderer.spaces)
        watched = [renderer.play(watcher, policy, 3).steps for watcher in "ab"]
        collector.start(policy, 15)
        trained = collector.take().steps
        evaluated = play_episodes(EnvFactory.of(settings), policy, 3, 0, 1)
        shown = renderer.best_effort(policy, 0).steps
        renderer.keep_only("a")
        watched.append(renderer.play("a", policy, 3).steps)
    assert all(map(follows_its_actions, (trained, evaluated, shown, *watched)))


def test_a_shared_world_that_no_other_process_can_make_is_refused(monkeypatch, workplace):
    spec = gym.envs.registration.EnvSpec("Mine-v0", Walker, kwargs={"shares": "place"})
    monkeypatch.setitem(gym.registry, "Mine-v0", spec)
    with pytest.raises(api.InputError, match="share one world"):
        api.train("Mine-v0", method="ppo", steps=100)
    assert not (workplace / "runs").exists()

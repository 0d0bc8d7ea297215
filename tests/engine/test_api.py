import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium as gym
import numpy as np
import onnxruntime
import pytest
import torch
from conftest import BRIEF
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray

from engine import api
from engine.data.spaces import ObservationNormaliser, Spaces
from engine.feedback.clips import Clip
from engine.feedback.credit import even_credit
from engine.feedback.journal import Journal
from engine.feedback.labels import Label
from engine.policy.frozen import Policy
from engine.policy.onnx_export import to_onnx
from engine.runs.address import is_live
from engine.runs.folder import Run


def test_an_agent_acts_as_in_evaluation(taught):
    played, agent = api.evaluate(taught, episodes=1).played, api.Agent(taught)
    assert [agent.act(seen) for seen in played.observations] == played.actions.tolist()
    with pytest.raises(api.InputError, match="takes 4 numbers"):
        agent.act([0.0])
    with pytest.raises(api.InputError, match="observes 4 numbers"):
        api.Agent(taught, gym.make("MountainCar-v0"))


def test_onnx_holds_the_scaling_of_a_hand_worked_policy():
    def array(*rows):
        return np.array(rows, np.float32)

    spaces = Spaces(["x"], 0.1, False, array(10), array(30))
    layers = [array([1]), array([0.5])], [array(0), array(-0.5)]
    policy = Policy(spaces, ObservationNormaliser(array(1), array(2)), *layers, "relu", squash=True)
    session = onnxruntime.InferenceSession(to_onnx(policy, "task"))
    (actions,) = session.run(None, {"observation": array([-5], [3], [1000])})
    np.testing.assert_allclose(actions[:, 0], 20 + 10 * np.tanh([-0.5, 0, 4.5]), rtol=1e-5)


def test_the_learned_reward_follows_the_labels_and_not_the_environment(taught):
    def last_reward(env):
        env = api.LearnedReward(env, taught)
        env.reset(seed=0)
        while not (step := env.step(0))[2]:
            pass
        return step[1], step[4]["true_reward"]

    torch.manual_seed(5)
    before = torch.get_rng_state()
    fall, true_reward = last_reward(gym.make("CartPole-v1"))
    assert torch.equal(torch.get_rng_state(), before)
    negated = gym.wrappers.TransformReward(gym.make("CartPole-v1"), lambda reward: -reward)
    assert last_reward(negated) == (fall, -true_reward)

    journal, fallen = (
        Journal(Run(taught).journal_path),
        Run(taught).load_demos().without_true_reward(),
    )
    fallen = fallen[: fallen.terminations.argmax() + 1][-10:]
    clip = Clip(fallen, np.empty((10, 0)), even_credit(10))
    journal.remove(*(label.id for label in journal.in_force()))
    paid = {}
    for key in ("goal", "failed"):
        added = journal.add(*[Label(0, key, (clip,), "script", "clips", 0.0, 0, None)] * 5)
        paid[key] = last_reward(gym.make("CartPole-v1"))[0]
        journal.remove(*(label.id for label in added))
    assert paid["goal"] > paid["failed"]


def test_recentred_a_beginners_usual_play_earns_nothing(taught):
    def rewards(**keywords):
        env = api.LearnedReward(gym.make("CartPole-v1"), taught, **keywords)
        env.reset(seed=0)
        return np.array([env.step(action)[1] for action in (0, 0, 0, 1, 1)])

    fixed = rewards(recentre=False)
    np.testing.assert_allclose(rewards(), fixed - fixed.cumsum() / np.arange(1, 6), atol=1e-6)


def test_a_script_labels_a_live_run_to_its_end():
    folder, settings = Path("live"), BRIEF | {"steps": 600, "clone_updates": 5, "labels": 8}
    with ThreadPoolExecutor() as pool:
        training = pool.submit(
            api.train, "cartpole", out=folder, teacher="person", idle_minutes=0.5, **settings
        )
        while not (is_live(folder) or training.done()):
            time.sleep(0.05)
        with api.Labeller(folder) as teacher:
            (pair,) = teacher.pairs(1)
            with pytest.raises(api.InputError):
                teacher.label("good", *pair)
            teacher.undo(teacher.label("left", *pair))
            while count := teacher.wanted():
                for clip in teacher.clips(count):
                    teacher.label("failed" if clip.terminated else "good", clip)
        training.result()
    labels = Journal(Run(folder).journal_path).in_force()
    assert len(labels) == 8
    assert {(label.by, label.mode) for label in labels} == {("script", "clips")}
    assert Run(folder).read_metrics()[-1]["finished"]


def test_metrics_reach_tensorboard():
    run = api.train("cartpole", method="ppo", tensorboard=True, **BRIEF | {"steps": 600})
    events = EventAccumulator(str(run / "tensorboard"), {"tensors": 0}).Reload()
    found = [(e.step, make_ndarray(e.tensor_proto)) for e in events.Tensors("run/updates")]
    assert found == [(row["steps"], row["updates"]) for row in Run(run).read_metrics()]

"""Policies from other people's files act as they did there, and nothing in a file is run."""

import io
import json
import zipfile
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import torch
from foreign_models import onnx_model

from engine.data.parts import Part
from engine.data.relations import ORIGIN, Relations
from engine.data.spaces import ObservationNormaliser, Spaces
from engine.errors import InputError
from engine.policy.frozen import Policy
from engine.policy.importing import rescaled
from engine.policy.onnx_export import to_onnx
from engine.policy.onnx_import import OnnxPolicy, read_onnx
from engine.policy.sb3_import import policy_from_sb3, read_sb3

NAMES = list("abcdef")
BOX = Spaces(NAMES, 0.05, False, np.float32([0, -2]), np.float32([1, 4]))
CHOICE = Spaces(NAMES, 0.05, True, np.array([0]), np.array([1]))
SEEN = np.random.default_rng(1).normal(0, 8, (200, 6)).astype(np.float32)
ACTORS = {
    "common": ["mlp_extractor.policy_net.0", "mlp_extractor.policy_net.2", "action_net"],
    "sac": ["actor.latent_pi.0", "actor.latent_pi.2", "actor.mu"],
    "td3": ["actor.mu.0", "actor.mu.2", "actor.mu.10"],
    "dqn": ["q_net.q_net.0", "q_net.q_net.2", "q_net.q_net.4"],
}


def layers(*sizes):
    rng = np.random.default_rng(0)
    shapes = [((ins, outs), outs) for ins, outs in pairwise(sizes)]
    return [[rng.normal(0, 0.2, each).astype(np.float32) for each in pair] for pair in shapes]


def forward(network, activation, x=SEEN):
    for weight, bias in network[:-1]:
        x = activation(x @ weight + bias)
    return x @ network[-1][0] + network[-1][1]


def relu(x):
    return np.maximum(x, 0)


def sb3(kind, spaces, **options):
    """The JSON and the tensors, as Stable-Baselines3 2 names them."""
    data = {
        "policy_class": {"__module__": f"stable_baselines3.{kind}.policies", ":serialized:": "?"},
        "action_space": {":type:": "Discrete" if spaces.discrete else "Box"},
        "policy_kwargs": options,
    }
    arrays = {"value_net.weight": np.ones((1, 5), np.float32)}
    for name, (weight, bias) in zip(ACTORS[kind], layers(6, 7, 5, 2), strict=True):
        arrays |= {f"{name}.weight": weight.T, f"{name}.bias": bias}
    return data, arrays


def zipped(data, tensors):
    torch.save(tensors, content := io.BytesIO())
    with zipfile.ZipFile("model.zip", "w") as archive:
        archive.writestr("data", json.dumps(data))
        archive.writestr("policy.pth", content.getvalue())
    return Path("model.zip")


def within(actions):
    return actions.clip(BOX.low, BOX.high)


def stretched(outputs):
    return BOX.low + (BOX.high - BOX.low) * (np.tanh(outputs) + 1) / 2


def best(outputs):
    return outputs.argmax(axis=1)


@pytest.mark.parametrize(
    ("kind", "spaces", "options", "activation", "head"),
    [
        ("common", CHOICE, {}, np.tanh, best),
        ("common", BOX, {"activation_fn": "<class 'torch.nn.activation.ReLU'>"}, relu, within),
        ("sac", BOX, {}, relu, stretched),
        ("td3", BOX, {}, relu, stretched),
        ("dqn", CHOICE, {}, relu, best),
    ],
)
def test_an_sb3_actor_acts_the_same_on_any_scale(kind, spaces, options, activation, head):
    policy, notes = policy_from_sb3(*sb3(kind, spaces, **options), spaces)
    expected = head(forward(layers(6, 7, 5, 2), activation))
    assert policy.act(SEEN) == pytest.approx(expected, abs=1e-5) and not notes
    relations = Relations.over(np.array([[0, 3, 3]]), SEEN)
    normaliser = replace(ObservationNormaliser.fit(SEEN + 1), relations=relations)
    moved = rescaled(policy, replace(spaces, relation_inputs=relations.input_size), normaliser)
    assert moved.act(SEEN) == pytest.approx(expected, abs=1e-4)


def test_sb3_models_that_cannot_be_copied_are_refused_or_flagged():
    with pytest.raises(InputError, match=r"activation is elu.*ONNX"):
        policy_from_sb3(*sb3("common", BOX, activation_fn="<class 'torch.nn.ELU'>"), BOX)
    with pytest.raises(InputError, match="actions are discrete"):
        policy_from_sb3(*sb3("sac", BOX), CHOICE)
    with pytest.raises(InputError, match="observes 6 numbers"):
        policy_from_sb3(*sb3("sac", BOX), replace(BOX, observation_names=["a"]))
    data, arrays = sb3("common", BOX)
    data["_last_original_obs"] = {":serialized:": "?"}
    assert "VecNormalize" in policy_from_sb3(data, arrays, BOX)[1][0]


class Trap:
    def __reduce__(self):
        return open, (str(Path("sprung").absolute()), "w")


def test_a_zip_is_read_for_its_tensors_and_a_pickle_in_it_is_not_run():
    data, arrays = sb3("dqn", CHOICE)
    tensors = {name: torch.tensor(each) for name, each in arrays.items()}
    policy, _ = read_sb3(zipped(data, tensors), CHOICE)
    assert (policy.act(SEEN) == best(forward(layers(6, 7, 5, 2), relu))).all()
    with pytest.raises(InputError, match="other than tensors"):
        read_sb3(zipped(data, tensors | {"trap": Trap()}), CHOICE)
    assert not Path("sprung").exists()


IN_PARTS = replace(
    BOX,
    parts=[Part(["a"], "a", [3], "float32"), Part(["b"], "b", [3], "float32")],
    unseen=["camera"],
)


@pytest.mark.parametrize("task_spaces", [BOX, IN_PARTS])
def test_an_export_comes_back_with_its_weights_and_relations(task_spaces):
    relations = Relations.over(np.array([[0, 3, 2], [3, ORIGIN, 3]]), SEEN)
    normaliser = replace(ObservationNormaliser.fit(SEEN), relations=relations)
    spaces = replace(task_spaces, relation_inputs=relations.input_size)
    weights, biases = map(list, zip(*layers(spaces.input_size, 8, 2), strict=True))
    policy = Policy(spaces, normaliser, weights, biases, "relu", squash=True)
    Path("own.onnx").write_bytes(to_onnx(policy, "Reach-v0"))
    found, task = read_onnx(Path("own.onnx"), task_spaces)
    assert (found.fingerprint, task) == (policy.fingerprint, "Reach-v0")
    assert (found.act(SEEN) == policy.act(SEEN)).all()


@pytest.mark.parametrize(
    ("spaces", "last", "head"),
    [(BOX, None, within), (BOX, "Tanh", stretched), (CHOICE, None, best)],
)
def test_a_plain_onnx_network_gives_up_its_weights(spaces, last, head):
    network = layers(6, 7, 2)
    policy, task = read_onnx(onnx_model(network, "Tanh", last, shift=0.5), spaces)
    assert not isinstance(policy, OnnxPolicy) and task is None
    expected = head(forward(network, np.tanh, SEEN - 0.5))
    assert policy.act(SEEN) == pytest.approx(expected, abs=1e-4)


def test_any_other_onnx_model_is_asked_for_its_actions():
    network = layers(6, 7, 2)
    policy, _ = read_onnx(onnx_model(network, "Abs"), BOX)
    assert isinstance(policy, OnnxPolicy)
    assert policy.act(SEEN) == pytest.approx(within(forward(network, np.abs)), abs=1e-4)
    with pytest.raises(InputError, match=r"observes shape \[5\]"):
        read_onnx(onnx_model(layers(5, 2), "Abs"), BOX)
    with pytest.raises(InputError, match="has 3 outputs"):
        read_onnx(onnx_model(layers(6, 3), "Abs"), BOX)

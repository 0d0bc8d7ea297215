"""`--from`: a run starts with the policy that it is given, and needs the original no more."""

import shutil
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from conftest import BRIEF, brief
from foreign_models import onnx_model

from engine import api
from engine.launch.options import Options
from engine.launch.plan import plan_run
from engine.runs.folder import find_run
from engine.training.loop import Training

SEEN = np.random.default_rng(0).normal(0, 0.1, (300, 4)).astype(np.float32)
LEANING = np.array([[0, 0], [0, 0], [-9, 9], [-9, 9]])  # pushes the way that the pole falls


def actions(name, seen=SEEN):
    return find_run(name).load_policy().act(seen)


def test_a_run_starts_as_its_origin_acts_and_resumes_exactly_without_it(taught):
    values = BRIEF | {"steps": 800, "labels": 4}
    plan = plan_run(Options("cartpole", origin="taught@last", values=values))
    whole, halved, expected = plan.create(), plan.create(), actions("taught@last")
    shutil.rmtree(taught)
    api.resume(whole.folder)
    with closing(Training(halved, halved.load_demos())) as training:
        assert list(islice(training.advance(), 2))[-1].steps < 800
        training.save()
    api.resume(halved.folder)
    assert whole.at("last").load_policy().fingerprint == halved.at("last").load_policy().fingerprint
    assert (actions(f"{whole.folder}@first") == expected).all()
    demos = whole.load_demos()
    assert (demos.actions == actions(f"{whole.folder}@first", demos.observations)).all()


def test_a_squashed_actor_is_copied_whatever_its_shape_and_scale():
    rng = np.random.default_rng(0)
    layers = [(rng.normal(size=(3, 9)), np.ones(9)), (rng.normal(0, 0.1, (9, 1)), np.zeros(1))]
    origin = onnx_model(layers, "Relu", "Tanh")
    run = plan_run(Options("Pendulum-v1", origin=origin, teacher="none", values=BRIEF)).create()
    seen = run.load_demos().observations
    expected = 2 * np.tanh(np.maximum(seen @ layers[0][0] + 1, 0) @ layers[1][0])
    with closing(Training(run, run.load_demos())) as training:
        assert training.policy.act(seen) == pytest.approx(expected, abs=1e-4)
        next(training.advance())
        assert training.schedule.phase.name == "improve"
        assert training.policy.act(seen) == pytest.approx(expected, abs=1e-4)


def test_a_model_that_cannot_be_copied_is_imitated(gairl):
    onnx_model([(LEANING, np.zeros(2)), (np.eye(2), np.zeros(2))], "Sigmoid")
    given = ["--from=model.onnx", "--method=bc", *brief(clone_updates=50, steps=2000)]
    done = gairl("train", "cartpole", *given)
    assert done.status == 0 and "an imitation of it" in done.err
    assert (actions("cartpole-1") == (SEEN @ LEANING).argmax(axis=1)).mean() > 0.95


def test_what_cannot_be_started_from_is_refused_before_a_run_is_made(gairl, taught):
    for name in ("bad.onnx", "bad.zip", "model.pkl"):
        Path(name).write_text("no model")
    for arguments, words in [
        (["cartpole", "--from=bad.onnx"], "not an ONNX model"),
        (["cartpole", "--from=bad.zip"], "not a zip"),
        (["cartpole", "--from=model.pkl"], "Give a run, FILE.onnx"),
        (["cartpole", "--from=nothing.zip"], "no run 'nothing.zip'"),
        (["cartpole", "--from=taught@7"], "gairl snapshots"),
        (["mountaincar", "--from=taught"], "trained on cartpole"),
        (["cartpole", "--from=bad.zip", "--method=gairl-paper"], "first part, not a file"),
    ]:
        assert words in gairl("train", *arguments).mistake
    assert list(Path("runs").iterdir()) == [Path("runs/taught")]


def test_only_a_policy_that_ends_its_episodes_stays_anchored():
    def lasting_leash(task, layer):
        origin = onnx_model([layer], "Relu", "Tanh")
        return plan_run(Options(task, origin=origin, teacher="none")).settings.lasting_leash

    swinging = np.array([[0], [999]]), np.zeros(1)  # It reaches the flag.
    assert lasting_leash("MountainCarContinuous-v0", swinging) == 0.75
    assert lasting_leash("Pendulum-v1", (np.zeros((3, 1)), np.zeros(1))) == 0

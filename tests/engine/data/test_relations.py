"""Relations are found in demonstrations, and the clone, its export and its file all use them."""

from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
from pytest import approx
from reaching import HAND, REACHING, RELATION, TARGET, demonstrate

import gairl
from engine.data.relation_search import Demonstrated, informative_columns
from engine.data.relations import ORIGIN, Relations
from engine.demos.formats.native import write_native
from engine.runs.folder import Run


def test_distances_are_between_runs_or_from_the_origin():
    relations = Relations(np.array([[0, 2, 2], [2, ORIGIN, 3], [0, 4, 1]]), np.float32([1, 1, 2]))
    assert relations.distances(np.float32([[5, 7, 2, 3, 6]]))[0] == approx([5, 7, 0.5])


@pytest.mark.parametrize("size", [14, 300])
@pytest.mark.parametrize("seed", range(3))
def test_the_demonstrated_relation_comes_first(size, seed):
    found = Demonstrated.find(demonstrate(size=size, seed=seed)).for_policy()
    assert found.runs[0].tolist() == RELATION


def test_copies_and_last_values_of_other_observations_are_left_out():
    steps = demonstrate()
    now, then = steps.observations, steps.next_observations
    wider = replace(
        steps,
        observations=np.hstack([now, now[:, TARGET], np.roll(now[:, HAND], 1, 0), 0 * now[:, :1]]),
        next_observations=np.hstack([then, then[:, TARGET], now[:, HAND], 0 * now[:, :1]]),
    )
    assert informative_columns(wider).tolist() == [True] * 14 + [False] * 5


@pytest.mark.parametrize("demos", [None, demonstrate(episodes=1)])
def test_too_few_episodes_show_no_relation(demos):
    assert not Demonstrated.find(demos).for_policy()


def test_a_clone_of_ten_episodes_does_about_as_well_and_exports(workplace):
    demos = demonstrate()
    write_native(workplace / "demos.npz", demos, {"task": REACHING})
    run = gairl.train(REACHING, method="bc", demos="demos.npz", workers=0)
    assert gairl.evaluate(run, episodes=200).success_rate >= demos.terminations.sum() / 10 - 0.2

    gairl.export(run, "policy.onnx")
    seen = demonstrate(seed=1).observations
    (actions,) = onnxruntime.InferenceSession("policy.onnx").run(None, {"observation": seen})
    policy = Run(run).load_policy()
    assert policy.normaliser.relations.runs[0].tolist() == RELATION
    assert actions == approx(policy.act(seen), abs=1e-4)
    assert gairl.Agent(run).act(seen[0]) == approx(actions[0], abs=1e-4)

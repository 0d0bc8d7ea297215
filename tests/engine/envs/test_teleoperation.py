"""What each key does to an action."""

from contextlib import closing

import numpy as np
import pytest
from choice_tasks import SLIDER
from toy_tasks import small

from engine.data.spaces import Spaces
from engine.envs.teleoperation import LET_GO, controls_for
from engine.ipc.showing import Act
from engine.policy.frozen import Policy
from engine.service.clip_renderer import ClipRenderer


def holding(controls, *keys, bank=0):
    held = controls.free
    for key in keys:
        held = controls.press(key, held, bank)
    return held


def test_a_nudge_adds_half_a_half_range_and_leaves_the_rest_to_the_agent():
    low, high = np.zeros(10, np.float32), np.full(10, 4, np.float32)
    controls, own = controls_for("arm", Spaces(["x"], 0.05, False, low, high)), low + 1.3
    held = holding(controls, "right", "down", "down", "2", "1", "equals_sign")
    expected = [2.3, 0, 1.3, 1.3, 1.3, 1.3, 1.3, 2.3, 1.3, 1.3]
    assert controls.steered(own, held) == pytest.approx(expected)
    assert controls.banks == 2
    assert controls.steered(own, holding(controls, "up", bank=1))[9] == pytest.approx(2.3)
    assert controls.press(LET_GO, held) == controls.free
    assert controls.press("1", held, bank=1) is None


def test_every_one_of_many_discrete_actions_has_a_key():
    controls = controls_for("keys", Spaces(["x"], 0.05, True, np.array([3]), np.array([22])))
    reached = [
        controls.steered(3, holding(controls, legend.keys[0], bank=bank))
        for bank in range(controls.banks)
        for legend in controls.legends(controls.free, bank)
    ]
    assert reached == list(range(3, 23))


@pytest.mark.parametrize(
    ("acts", "keys", "position"),
    [
        ("levers", ["right"], 1),
        ("levers", ["right", "left"], 0),
        ("buttons", ["right"], 1),
        ("many levers", ["left", "left"], -2),
        ("many buttons", ["right"], 1),
    ],
)
def test_a_lever_is_held_while_the_agent_works_the_others(acts, keys, position):
    with closing(ClipRenderer(small(SLIDER, env={"acts": acts}))) as renderer:
        controls, agent = renderer.controls(), Policy.random(renderer.spaces)
        own = renderer.drive("", Act(controls.free), agent)
        changed = renderer.drive("", Act(holding(controls, *keys)), agent)
    before, after = (renderer.spaces.levers.positions(x.steps.actions)[0] for x in (own, changed))
    assert after.tolist() == [position, *before[1:]]
    assert (own.corrected, changed.corrected) == ([False], [True])

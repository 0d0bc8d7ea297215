"""A correction changes what the agent does in like states, however sure the reward is."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from toy_tasks import MATCHING, counted, small

from engine.runs.folder import Run
from engine.training.loop import Training

DDPG = {"method": "ddpg", "learning_starts": 0, "updates_per_step": 0.5, "discount": 0.9}


def correction(continuous):
    """At 5 the task pays for the action 5, and the trainer does 3."""
    actions = np.full((8, 1), 3, "f") if continuous else np.full(8, 3)
    return replace(counted(0, 8), observations=np.full((8, 1), 5, "f"), actions=actions)


@pytest.mark.parametrize(("continuous", "changes"), [(False, {"method": "ppo"}), (True, DDPG)])
def test_a_correction_takes_at_once_and_lasts_against_a_sure_reward(tmp_path, continuous, changes):
    settings = small(MATCHING, env={"continuous": continuous}, steps=2400, **changes)
    with closing(Training(Run.create(tmp_path / "run", settings), None)) as training:
        updates = training.advance()
        while next(updates).steps < 1000:
            pass
        like = np.float32([[4.95]])
        assert training.policy.act(like).item() > 4
        assert training.add_demonstrations(correction(continuous))
        next(updates)
        assert training.policy.act(like).item() < 3.7
        list(updates)
    assert training.reward.confidence == 1
    assert training.policy.act(like).item() < 4

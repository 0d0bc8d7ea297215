"""What a checkpoint of training holds, and how often one is written."""

import time
from typing import TYPE_CHECKING

import torch

from engine.data.rollout import Rollout
from engine.data.serialisation import State, Stateful
from engine.policy.frozen import Policy
from engine.runs.checkpoints import save_checkpoint

if TYPE_CHECKING:
    from engine.training.loop import Training

CHECKPOINT_SECONDS = 20.0
SAVING_SHARE = 0.05  # the most of the time to spend saving; a buffer of images takes seconds


class Autosave:
    """Saves a checkpoint at intervals, and at once if the run has none yet."""

    def __init__(self, training: "Training") -> None:
        self._training = training
        if not training.run.checkpoints_path.exists():
            training.save()
        self._due = time.monotonic() + CHECKPOINT_SECONDS

    def save_if_due(self) -> None:
        if (began := time.monotonic()) > self._due:
            self._training.save()
            now = time.monotonic()
            self._due = now + max(CHECKPOINT_SECONDS, (now - began) / SAVING_SHARE)


def save_training(training: "Training") -> None:
    updates = [training.earlier_updates, training.learner.updates]
    state = {
        **training.schedule.state(),
        "counts": [training.steps, training.seconds, *updates],
        "metrics": training.metrics,
        "policy": training.policy.state(),
        "start": training.start and training.start.state(),
        "in_hand": training.pending_rollout and training.pending_rollout.state(),
        "went_back": training.went_back,
        "checks": training.checks.state(),
        "torch": torch.get_rng_state().numpy(),
        **{name: each.state() for name, each in _stateful(training).items()},
    }
    save_checkpoint(training.run.checkpoints_path, training.steps, state)
    verdict, result = training.result()
    training.checks.snapshots.save_result(result, training.policy)
    verdict.save(training.run)


def restore_training(training: "Training", state: State) -> None:
    training.schedule.restore(state)
    training.went_back = [tuple(each) for each in state.get("went_back", [])]
    if "checks" in state:
        training.checks.restore(state["checks"])
    training.enter_phase(state["start"] and Policy.from_state(state["start"]))
    training.schedule.steps, training.seconds, *updates = state["counts"]
    training.earlier_updates, training.learner.updates = updates
    training.metrics, training.policy = state["metrics"], Policy.from_state(state["policy"])
    training.pending_rollout = state["in_hand"] and Rollout.from_state(state["in_hand"])
    for name, each in _stateful(training).items():
        each.restore(state[name])
    torch.set_rng_state(torch.tensor(state["torch"]))


def _stateful(training: "Training") -> dict[str, Stateful]:
    return {
        "learner": training.learner,
        "reward": training.reward,
        "collector": training.collector,
        "scoreboard": training.episode_returns,
        "teaching": training.feedback,
    }

"""Deep Q-learning from Demonstrations (Hester et al., 2018), on the environment's own reward."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from msgspec import structs
from torch import Tensor

from engine.data.rollout import Rollout
from engine.data.serialisation import State
from engine.data.transitions import Transitions
from engine.interfaces.reward import Metrics, Reward
from engine.interfaces.setup import Setup
from engine.learners.cloning import Cloning
from engine.learners.dqn import DQN
from engine.learners.prioritised_replay import PrioritisedReplayBuffer
from engine.nn import losses
from engine.policy.frozen import Policy

FIRST_IMPORTANCE = 0.6  # the exponent that corrects for priorities; it is 1 by the end
DRAWN_AT_ONCE = 32  # batches, by the priorities as they stood before the first


class Drawn(NamedTuple):
    places: Tensor
    importance: Tensor
    inputs: Tensor
    samples: Tensor
    # Each [2, batch, ...]: what follows after one step, and after n.
    rewards: Tensor
    discounts: Tensor
    reached: Tensor


class DQfD(DQN):
    replay: PrioritisedReplayBuffer

    def __init__(self, setup: Setup, start: Policy | None) -> None:
        super().__init__(setup, start)
        settings = self.settings
        capacity = max(settings.replay_size, settings.envs * settings.rollout_steps)
        self.replay = PrioritisedReplayBuffer(capacity, setup.demos)
        self.optimiser.weight_decay = 2 * settings.l2  # the gradient of l2 ‖weights‖²
        # The margin is in units of reward, and large rewards would drown it.
        paid = None if setup.demos is None else setup.demos.rewards
        self.reward_unit = 1.0 if paid is None else max(1.0, float(np.sqrt(np.mean(paid**2))))

    def prepare(self, play: Transitions | None, reward: Reward) -> Metrics:
        start = self.start
        if start is None and self.spaces.frame and self.settings.pretrain_updates:
            start, self.values_due = self._clone(reward), True
        metrics = self.take_over(start, play) if start else {}
        self.values_due = False  # Pre-training fits them.
        return metrics | (self.train(self.settings.pretrain_updates) if self.replay.kept else {})

    def _clone(self, reward: Reward) -> Policy:
        """Its encoder finds what the demonstrator looks at far sooner than these losses would."""
        settings = structs.replace(self.settings, clone_updates=self.settings.pretrain_updates)
        cloning = Cloning(replace(self.setup, settings=settings), None)
        cloning.prepare(None, reward)
        return cloning.policy()

    def remember(self, rollout: Rollout) -> None:
        self.replay.add_play(rollout)

    def train(self, count: int, reward: Reward | None = None) -> Metrics:
        figures: dict[str, Tensor] = {}
        for drawn in self._draws(count):
            self.updates += 1
            figures = self._update(drawn)
        metrics = {name: figure.mean().item() for name, figure in figures.items()}
        return metrics | ({"up_sampling": self.replay.up_sampling} if self.replay.kept else {})

    def _update(self, drawn: Drawn) -> dict[str, Tensor]:
        settings = self.settings
        ahead = (each.flatten(0, 1) for each in (drawn.rewards, drawn.discounts, drawn.reached))
        targets = self.targets(*ahead).view(2, -1)
        values = self.network(drawn.inputs)
        errors = losses.taken_values(values, drawn.samples, settings.advantage_rate) - targets
        one_step, n_step = errors.square()
        shown = drawn.places < self.replay.kept
        margin = losses.large_margin(values, drawn.samples, settings.margin, settings.soft_margin)
        margin = margin * shown
        each = (
            settings.one_step_weight * one_step
            + settings.n_step_weight * n_step
            + settings.margin_weight * margin
        )
        self.optimiser.minimise((drawn.importance * each).mean())
        self.replay.reprioritise(drawn.places.numpy(), errors.detach()[0].numpy())
        self.update_targets()
        return {"value_loss": one_step, "n_step_loss": n_step, "margin_loss": margin}

    def _draws(self, count: int) -> Iterator[Drawn]:
        settings, size = self.settings, self.settings.batch_size
        exponent = FIRST_IMPORTANCE + (1 - FIRST_IMPORTANCE) * self.progress
        for done in range(0, count, DRAWN_AT_ONCE):
            places, odds = self.replay.draw(min(DRAWN_AT_ONCE, count - done) * size)
            steps = self.replay[places]
            samples = self.spaces.samples(steps.actions)
            spans = (self.replay.ahead(places, n, settings.discount) for n in (1, settings.n_step))
            rewards, discounts, reached = map(np.stack, zip(*spans, strict=True))
            for rows in (slice(first, first + size) for first in range(0, len(places), size)):
                yield Drawn(
                    torch.from_numpy(places[rows]),
                    torch.from_numpy((odds[rows].min() / odds[rows]) ** exponent),
                    self.inputs(steps.observations[rows], shifted=True),
                    torch.from_numpy(samples[rows]),
                    torch.from_numpy(rewards[:, rows] / self.reward_unit),
                    torch.from_numpy(discounts[:, rows]),
                    self.inputs(reached[:, rows]),
                )

    def state(self) -> State:
        return super().state() | {"shift": self.inputs.shift}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.inputs.shift = state.get("shift", 0)  # A run that began unshifted stays so.

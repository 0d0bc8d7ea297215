"""The GAIRL paper's human reward network: H(s, a) = N tanh(MLP), regressed on the keys."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from engine import losses
from engine.journal import Journal
from engine.labels import Label
from engine.lesson import Metrics, Setup
from engine.methods import method_of
from engine.mlp import Mlp
from engine.networks import restore_torch_state, torch_state
from engine.opinion import Effect, Opinion
from engine.optimiser import RMSprop
from engine.parts import reserved
from engine.rewards.human import shuffled
from engine.rollout import Rollout
from engine.storage import State
from engine.transitions import Array, Transitions
from engine.usual import UsualPlay


@dataclass(frozen=True)
class NetworkOpinion(Opinion):
    setup: Setup
    network: Mlp
    trained: bool

    @torch.no_grad()
    def rewards(self, steps: Transitions) -> Array:
        outputs = self.network(torch.from_numpy(self.setup.pairs(steps)))
        return human_reward(outputs, self.setup.settings.outcome_reward).numpy()

    def effects(self, steps: Transitions) -> list[Effect]:
        return super().effects(steps) if self.trained else []


class HumanNetwork:
    """Its buffer is the demonstrations and the labels of the present part: B1, then B2."""

    trust = 1.0

    def __init__(self, setup: Setup, journal: Journal, usual_play: UsualPlay) -> None:
        self.setup, self.settings, self.journal = setup, setup.settings, journal
        inputs = setup.spaces.observation_size + setup.spaces.action_size
        self.network = Mlp([inputs, *self.settings.hidden, 1], "relu", output_gain=0.01)
        self.optimiser = RMSprop(self.network.parameters(), self.settings.learning_rate)
        # Labels are known by their times, which unlike ids survive being copied to another run.
        self._learned: set[tuple[float, str]] = set()
        self._earlier: list[float] | None = None  # those of B1, once B2 has taken its place
        self._publish()

    def opinion(self) -> Opinion:
        return self._opinion

    def change_buffer(self) -> None:
        self._earlier, self._learned = sorted(time for time, _ in self._learned), set()

    def update(self, rollout: Rollout) -> Metrics:
        """Lines 7 to 9 and 20 to 22 of Algorithm 1. An undone or changed key is feedback too."""
        labels = self._labels()
        in_force = {(label.time, str(label.key)) for label in labels}
        received, self._learned = len(in_force ^ self._learned), in_force
        if not received:
            return {}
        if self.settings.control == "shuffled":
            labels = shuffled(labels, self.settings.seed)
        pairs, targets, weights = self._buffer(labels)
        for _ in range(received * self.settings.human_updates):
            rows = torch.multinomial(weights, self.settings.batch_size, replacement=True)
            predicted = human_reward(self.network(pairs[rows]), self.settings.outcome_reward)
            loss = losses.human_reward_loss(predicted, targets[rows])
            self.optimiser.descend(loss)
        self._publish()
        return {"human_loss": loss.item()}

    def score(self, steps: Transitions) -> Array:
        return self._opinion.rewards(steps)

    def _labels(self) -> list[Label]:
        labels = self.journal.in_force()
        if self._earlier is not None:
            return [label for label in labels if label.time not in self._earlier]
        if self.settings.reuses_labels:  # All are there from the start, B2's too.
            _, later = reserved(method_of(self.settings).phases[1:], self.settings)
            return labels[: self.settings.labels - later]
        return labels

    def _buffer(self, labels: Sequence[Label]) -> tuple[Tensor, Tensor, Tensor]:
        """Every pair, its R_h, and how often it is drawn. Lines 2 and 3: demonstrations get +1."""
        demos = self.setup.demos
        assert demos is not None
        parts = [(demos, 1.0, np.ones(len(demos)))]
        for label in labels:
            parts += feedback(label, self.settings.outcome_reward)
        steps, rewards, weights = zip(*parts, strict=True)
        return (
            torch.from_numpy(self.setup.pairs(Transitions.join(steps))),
            torch.tensor(np.repeat(rewards, list(map(len, steps))), dtype=torch.float32),
            torch.tensor(np.concatenate(weights), dtype=torch.float64),
        )

    def _publish(self) -> None:
        trained = bool(self._learned or self._earlier)
        self._opinion = NetworkOpinion(self.setup, copy.deepcopy(self.network), trained)

    def state(self) -> State:
        labels = {"learned": sorted(self._learned), "earlier": self._earlier}
        return torch_state(network=self.network, optimiser=self.optimiser) | labels

    def restore(self, state: State) -> None:
        restore_torch_state(state, network=self.network, optimiser=self.optimiser)
        self._learned, self._earlier = set(map(tuple, state["learned"])), state["earlier"]
        self._publish()


def human_reward(outputs: Tensor, outcome_reward: float) -> Tensor:
    return outcome_reward * outputs[:, 0].tanh()


def feedback(label: Label, outcome_reward: float) -> Iterator[tuple[Transitions, float, Array]]:
    """Equation 6: the steps that a key is about, their R_h, and a weight of up to 1 for each.

    A goal or failure that ends an episode belongs to the last step, with the weight of them all.
    The paper has no choices: one is taken for +1 on the better clip and -1 on the other.
    """
    reward = label.verdict * (outcome_reward if label.kind == "outcome" else 1.0)
    for clip, sign in zip(label.clips, (1, -1), strict=False):
        weights = clip.credit / clip.credit.max()
        if label.kind == "outcome" and clip.terminated:
            yield clip.steps[-1:], reward, weights.sum(keepdims=True)
        elif reward:
            yield clip.steps, sign * reward, weights

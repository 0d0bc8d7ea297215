"""The GAIRL paper's human reward network: H(s, a) = N tanh(MLP), regressed on the keys."""

import copy
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from engine.config.budget import reserved
from engine.config.methods import method_of
from engine.data.rollout import Rollout
from engine.data.serialisation import State
from engine.data.transitions import Array, Transitions
from engine.feedback.baseline_clips import BaselineClips
from engine.feedback.label_feed import LabelFeed, LabelSet
from engine.feedback.labels import Label
from engine.interfaces.reward import Metrics
from engine.interfaces.reward_model import Effect, RewardSnapshot
from engine.interfaces.setup import Setup
from engine.nn import losses
from engine.nn.mlp import Mlp
from engine.nn.networks import restore_torch_state, torch_state
from engine.nn.optimiser import RMSprop
from engine.rewards.absorbing_states import ending_motion, paper_inputs, with_endings
from engine.rewards.confidence import HeldOutRecord
from engine.seeds import Stream, generator


@dataclass(frozen=True)
class RegressionSnapshot(RewardSnapshot):
    setup: Setup
    network: nn.Module
    trained: bool
    confidence: float = 0.0

    @torch.no_grad()
    def predict(self, steps: Transitions) -> list[Array]:
        """H of each step, and H of each absorbing state if the run has those."""
        outputs = self.network(human_inputs(self.setup, steps))
        predicted = human_reward(outputs, self.setup.settings.outcome_reward).numpy()
        return np.split(predicted, [len(steps)])

    def rewards(self, steps: Transitions) -> Array:
        return self.predict(steps)[0]

    def endings(self, steps: Transitions) -> Array:
        absorbing = self.predict(steps)[1] if self.trained else np.zeros(0)
        return absorbing / self.setup.settings.outcome_reward

    def rank_clips(self, segments: list[Transitions], rng: np.random.Generator) -> Iterator[int]:
        """At random, except that clips of terminations fill `ending_share` of the first places."""
        order = rng.permutation(len(segments))
        if share := self.setup.settings.ending_share:
            ended = np.array([segments[index].terminations[-1] for index in order], bool)
            places = np.where(ended, ended.cumsum() / share, (~ended).cumsum() / (1 - share))
            order = order[places.argsort(kind="stable")]
        return iter(order.tolist())

    def effects(self, steps: Transitions) -> list[Effect]:
        return super().effects(steps) if self.trained else []


class RegressionRewardModel:
    """Regresses H on the demonstrations and the current part's labels (the paper's B1, then B2).

    It does one round of updates for each key, with its own random stream. So the console can bring
    it up to date at any moment, without changing the weights that training gets.
    """

    def __init__(self, setup: Setup, feed: LabelFeed, baseline_clips: BaselineClips) -> None:
        self.setup, self.settings, self.feed = setup, setup.settings, feed
        assert setup.demos is not None
        self._demonstrated = human_inputs(setup, setup.demos)[: len(setup.demos)]
        inputs = self._demonstrated.shape[1]
        self.network = Mlp([inputs, *self.settings.hidden, 1], "relu", output_gain=0.01)
        self.optimiser = RMSprop(self.network.parameters(), self.settings.learning_rate)
        # Labels are identified by time, which, unlike an id, survives copying to another run.
        self._learned: set[tuple[float, str]] = set()
        self._earlier: list[float] | None = None  # the times of B1's labels, once B2 is in use
        self._rounds, self._metrics = 0, Metrics()
        self._record, self._confidence = HeldOutRecord(), 0.0
        self._lock = threading.Lock()
        self._newest = self._in_use = self._snapshot()

    def snapshot(self) -> RegressionSnapshot:
        """Learn from any new or changed labels, and return a frozen copy of the network."""
        with self._lock:
            labels = self._labels()
            marks = labels.marks
            # The number of labels to use in each round. A change or an undo also causes a round.
            known = len(self._learned)
            sizes = [max(known, n) for n, x in enumerate(marks, start=1) if x not in self._learned]
            if set(marks) != self._learned:
                for size in sizes or [len(labels)]:
                    self._learn(labels.subset(range(size)).labels())
                self._learned = set(marks)
                self._newest = self._snapshot()
            return self._newest

    @property
    def confidence(self) -> float:
        return self._in_use.confidence

    def update(self, rollout: Rollout) -> Metrics:
        self._in_use = self.snapshot()
        return self._metrics

    def score(self, steps: Transitions) -> Array:
        rewards, absorbing = self._in_use.predict(steps)
        return with_endings(rewards, absorbing, steps, self.settings.discount)

    def on_phase_start(self) -> None:
        """Switch from buffer B1 to B2, which leaves out the labels learned so far."""
        with self._lock:
            self._earlier, self._learned = sorted(time for time, _ in self._learned), set()

    def _learn(self, labels: Sequence[Label]) -> None:
        """Do one round of updates (the paper's Algorithm 1, lines 8 and 9, or 21 and 22)."""
        settings = self.settings
        self._test_unlearned(labels)
        pairs, targets, weights = self._buffer(labels)
        rng = generator(settings.seed, Stream.HUMAN_NETWORK, self._rounds)
        shape = settings.human_updates, settings.batch_size
        rows = torch.from_numpy(rng.choice(len(pairs), shape, p=weights / weights.sum()))
        for batch, wanted in zip(self._jittered(pairs[rows], rng), targets[rows], strict=True):
            predicted = human_reward(self.network(batch), settings.outcome_reward)
            loss = losses.human_reward_loss(predicted, wanted)
            self.optimiser.minimise(loss)
        self._rounds, self._metrics = self._rounds + 1, {"human_loss": loss.item()}

    def _jittered(self, batches: Tensor, rng: np.random.Generator) -> Tensor:
        """Blur the pairs in place, or H would learn the few clips by heart. Endings stay sharp."""
        if jitter := self.settings.human_jitter:
            width = self.setup.spaces.input_size + self.setup.spaces.action_size
            pairs, marks = batches[..., :width], batches[..., width:]
            noise = torch.from_numpy(rng.standard_normal(pairs.shape, np.float32))
            pairs += jitter * noise * ~marks.any(dim=-1, keepdim=True)
        return batches

    def _test_unlearned(self, labels: Sequence[Label]) -> None:
        """Predict each label before it is first learned, so that it counts as held out."""
        so_far = RegressionSnapshot(self.setup, self.network, trained=True)
        for label in filter(self._record.lacks, labels):
            means = [float(so_far.rewards(clip.steps) @ clip.credit) for clip in label.clips]
            if self.settings.absorbing and is_ending(label):
                means = [float(so_far.endings(label.clips[0].steps)[-1])]
            self._record.note(label, means[0] - sum(means[1:]))
        self._confidence = self._record.confidence(labels)

    def _labels(self) -> LabelSet:
        """The labels that belong in the current buffer."""
        labels = self.feed.now()
        if self._earlier is not None:
            marks = enumerate(labels.marks)
            return labels.subset(n for n, (time, _) in marks if time not in self._earlier)
        if self.settings.reuses_labels:  # B2's labels are already there, so leave them out.
            _, later = reserved(method_of(self.settings).phases[1:], self.settings)
            return labels.subset(range(len(labels))[: self.settings.labels - later])
        return labels

    def _buffer(self, labels: Sequence[Label]) -> tuple[Tensor, Tensor, Array]:
        """The buffer's observation-action pairs, their targets R_h, and their sampling weights.

        Demonstrations have a target of +1 (Algorithm 1, lines 2 and 3).
        """
        parts = [(self._demonstrated, 1.0, np.ones(len(self._demonstrated)))]
        for label in labels:
            for steps, reward, credit in feedback(label, self.settings.outcome_reward):
                inputs = human_inputs(self.setup, steps)  # An absorbing state is the last row.
                rows = inputs[-1:] if is_ending(label) else inputs[: len(steps)]
                parts.append((rows, reward, credit))
        pairs, rewards, weights = zip(*parts, strict=True)
        return (
            torch.cat(pairs),
            torch.tensor(np.repeat(rewards, list(map(len, pairs))), dtype=torch.float32),
            np.concatenate(weights),
        )

    def _snapshot(self) -> RegressionSnapshot:
        network = copy.deepcopy(self.network)
        return RegressionSnapshot(self.setup, network, self._rounds > 0, self._confidence)

    def state(self) -> State:
        with self._lock:
            return torch_state(network=self.network, optimiser=self.optimiser) | {
                "learned": sorted(self._learned),
                "earlier": self._earlier,
                "rounds": self._rounds,
                "confidence": self._confidence,
                **self._record.state(),
            }

    def restore(self, state: State) -> None:
        restore_torch_state(state, network=self.network, optimiser=self.optimiser)
        self._learned, self._earlier = set(map(tuple, state["learned"])), state["earlier"]
        self._rounds, self._confidence = state["rounds"], state.get("confidence", 0.0)
        self._record.restore(state)
        self._newest = self._in_use = self._snapshot()


def human_inputs(setup: Setup, steps: Transitions) -> Tensor:
    """What H is given: a row for each step, then one for each absorbing state."""
    inputs = paper_inputs(setup, steps)
    if not (setup.settings.absorbing and setup.settings.ending_motion):
        return inputs
    motion = torch.from_numpy(ending_motion(setup, steps))
    return torch.cat([inputs, pad(motion, (0, 0, len(steps), 0))], dim=1)


def human_reward(outputs: Tensor, outcome_reward: float) -> Tensor:
    """H = N tanh(output), where N is `outcome_reward`. `outputs` is [batch, 1]."""
    return outcome_reward * outputs[:, 0].tanh()


def is_ending(label: Label) -> bool:
    """Whether it says how an episode terminated."""
    return label.kind == "outcome" and label.clips[0].terminated


def feedback(label: Label, outcome_reward: float) -> Iterator[tuple[Transitions, float, Array]]:
    """The paper's Equation 6: yield each clip's steps, their target R_h, and sampling weights.

    A step's weight is its credit, scaled so that the largest is 1. A goal or failure that ends an
    episode goes to the last step alone (or its absorbing state), with the whole clip's weight. The
    paper has no choices, so a choice counts as +1 on the better clip and -1 on the other.
    """
    reward = label.verdict * (outcome_reward if label.kind == "outcome" else 1.0)
    for clip, sign in zip(label.clips, (1, -1), strict=False):
        weights = clip.credit / clip.credit.max()
        if is_ending(label):
            yield clip.steps[-1:], reward, weights.sum(keepdims=True)
        elif reward:
            yield clip.steps, sign * reward, weights

"""The reward model of Christiano et al. (2017): a bootstrapped ensemble of reward predictors."""

import copy
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, zip_longest

import numpy as np
import torch
from scipy.special import expit

from engine.config.pacing import ROUND
from engine.data.rollout import Rollout
from engine.data.serialisation import State
from engine.data.transitions import Array, Transitions
from engine.feedback.baseline_clips import BaselineClips
from engine.feedback.label_feed import LabelFeed
from engine.feedback.labels import Label
from engine.interfaces.reward import Metrics
from engine.interfaces.reward_model import Effect, RewardSnapshot
from engine.interfaces.setup import Setup
from engine.nn.networks import restore_torch_state, torch_state
from engine.nn.optimiser import Adam
from engine.rewards.confidence import HeldOutRecord
from engine.rewards.ensemble.predictor import Predictor, glimpses
from engine.seeds import Stream, generator

RATE, IMAGE_RATE = 1e-3, 3e-4  # each predictor's learning rate
BATCH, IMAGE_BATCH = 16, 8  # labels per minibatch
CHECKED = 4  # minibatches over which the training and held-out losses are measured, to adapt L2
HELD_OUT_RATIO = (1.1, 1.5)  # L2 adapts to keep held-out loss / training loss in this range
L2_START, L2_FACTOR, L2_RANGE = 1e-3, 1.25, (1e-6, 0.3)
CANDIDATES = 10  # random questions that are considered for each one asked
LOPSIDED = 4  # standard errors from an even split of left and right, which chance does not reach
SCALED_OVER = 2048  # Each predictor's output is standardised over about this many recent steps.


@dataclass(frozen=True)
class EnsembleSnapshot(RewardSnapshot):
    """A frozen copy of the ensemble. Its reward is the mean of the standardised predictors."""

    predictors: Sequence[Predictor]  # none before the first label
    moments: Array  # [2, predictors]: the mean and the mean square of each over recent play
    by_disagreement: bool
    confidence: float = 0.0

    @torch.no_grad()
    def outputs(self, steps: Transitions) -> Array:
        """Each predictor's raw reward for each step, [steps, predictors]."""
        return np.stack([each(steps).numpy() for each in self.predictors], axis=1)

    def rewards(self, steps: Transitions) -> Array:
        if not self.predictors:
            return np.zeros(len(steps), np.float32)
        return self.combined(self.outputs(steps))

    def combined(self, outputs: Array) -> Array:
        mean, square = self.moments
        standardised = (outputs - mean) / np.sqrt(np.maximum(square - mean**2, 1e-12))
        return standardised.mean(axis=1, dtype=np.float32)

    def rank_clips(self, segments: list[Transitions], rng: np.random.Generator) -> Iterator[int]:
        return (index for (index,) in self._questions(segments, rng, 1))

    def rank_pairs(
        self, segments: list[Transitions], rng: np.random.Generator
    ) -> Iterator[tuple[int, int]]:
        return ((left, right) for left, right in self._questions(segments, rng, 2))

    def _questions(
        self, segments: list[Transitions], rng: np.random.Generator, size: int
    ) -> Iterator[list[int]]:
        """Yield random questions, each the indices of `size` segments.

        They are drawn `CANDIDATES * ROUND` at a time. With `by_disagreement`, each draw is sorted
        so that those on which the predictors disagree most come first.
        """
        order = rng.permutation(len(segments))
        questions = order[: len(order) // size * size].reshape(-1, size)
        for start in range(0, len(questions), CANDIDATES * ROUND):
            candidates = questions[start : start + CANDIDATES * ROUND]
            if self.by_disagreement and len(self.predictors) > 1:
                doubts = self.doubts([[segments[i] for i in each] for each in candidates])
                candidates = candidates[np.argsort(-doubts, kind="stable")]
            yield from candidates.tolist()

    def doubts(self, questions: Sequence[Sequence[Transitions]]) -> Array:
        """The ensemble's disagreement on each question, [questions].

        It is the variance across predictors of P(left wins) for a pair, or of a single clip's
        score.
        """
        clips = [clip for question in questions for clip in question]
        seen = [clip[glimpses(clip)] for clip in clips]
        lengths, counts = (np.array(list(map(len, each))) for each in (clips, seen))
        sums = np.add.reduceat(self.outputs(Transitions.join(seen)), counts.cumsum() - counts)
        lengths, counts = (each.reshape(len(questions), -1, 1) for each in (lengths, counts))
        totals = sums.reshape(*lengths.shape[:2], -1) * lengths.max(1, keepdims=True) / counts
        answers = totals[:, 0] if totals.shape[1] == 1 else expit(totals[:, 0] - totals[:, 1])
        return answers.var(axis=1)

    def effects(self, steps: Transitions) -> list[Effect]:
        return super().effects(steps) if self.predictors else []


class EnsembleRewardModel:
    """Trains the ensemble by the online (Poisson) bootstrap, which suits a growing set of labels.

    Each predictor weights each label by a Poisson(1) count. That leaves about 1/e of the labels out
    of its training, and its loss on those is used to adapt its L2 regularisation.
    """

    _snapshot: EnsembleSnapshot
    _scored: tuple[Transitions, Array] | None  # the newest rollout, which the learner asks about

    def __init__(self, setup: Setup, feed: LabelFeed, baseline_clips: BaselineClips) -> None:
        self.settings, self.feed = setup.settings, feed
        self._batch, rate = (IMAGE_BATCH, IMAGE_RATE) if setup.spaces.frame else (BATCH, RATE)
        self.predictors = [Predictor(setup) for _ in range(self.settings.predictors)]
        self.optimisers = [
            Adam(each.parameters(), rate, weight_decay=L2_START) for each in self.predictors
        ]
        self._learned: list[str] = []  # the keys in force at the last fit
        self._times: list[float] = []  # and when each was given
        self._record, self._confidence = HeldOutRecord(), 0.0
        self._publish(np.zeros((2, len(self.predictors))))

    def snapshot(self) -> RewardSnapshot:
        return self._snapshot

    @property
    def confidence(self) -> float:
        return self._snapshot.confidence

    def update(self, rollout: Rollout) -> Metrics:
        labels, metrics = self.feed.now(), {}
        times, keys = [time for time, _ in labels.marks], [key for _, key in labels.marks]
        changed = sum(now != then for now, then in zip_longest(keys, self._learned))
        # A label that was undone may have been replaced by another with the same key.
        if changed := changed or sum(x != y for x, y in zip(times, self._times, strict=False)):
            self._learned, self._times = keys, times
            metrics = self._fit(labels.labels(), changed * self.settings.predictor_updates)
            self._publish(self._snapshot.moments)
        if labels:
            raw = self._snapshot.outputs(rollout.steps)
            outputs = raw.astype(np.float64)
            newest, moments = (
                np.array([outputs.mean(0), (outputs**2).mean(0)]),
                self._snapshot.moments,
            )
            share = min(1.0, len(rollout) / SCALED_OVER) if moments.any() else 1.0
            self._snapshot = replace(self._snapshot, moments=moments + share * (newest - moments))
            self._scored = rollout.steps, self._snapshot.combined(raw)
        return metrics

    def score(self, steps: Transitions) -> Array:
        if self._scored and self._scored[0] is steps:
            return self._scored[1].copy()
        return self._snapshot.rewards(steps)

    def _fit(self, labels: Sequence[Label], updates: int) -> Metrics:
        """Take `updates` gradient steps for each predictor, then adapt its L2 weight."""
        rng = generator(self.settings.seed, Stream.BOOTSTRAP)
        draws = torch.tensor(rng.poisson(size=(len(labels), len(self.predictors))).T).double()
        bias, found = side_bias(labels), []
        for predictor, optimiser, counts in zip(
            self.predictors, self.optimisers, draws, strict=True
        ):
            if not counts.any():
                continue
            for _ in range(updates):
                optimiser.minimise(predictor.loss(_sample(labels, counts, self._batch), bias))
            if not counts.all():
                with torch.no_grad():
                    drawn, held_out = (
                        predictor.loss(_sample(labels, weights, CHECKED * self._batch), bias).item()
                        for weights in (counts, (counts == 0).double())
                    )
                optimiser.weight_decay = steered_l2(optimiser.weight_decay, drawn, held_out)
                found.append((drawn, held_out, optimiser.weight_decay))
        self._test_out_of_bag(labels, draws)
        names = ("preference_loss", "held_out_loss", "l2")
        return dict(zip(names, np.mean(found, axis=0).tolist(), strict=True)) if found else {}

    @torch.no_grad()
    def _test_out_of_bag(self, labels: Sequence[Label], draws: torch.Tensor) -> None:
        """Update confidence from out-of-bag predictions: by predictors that never saw the label."""
        for label, judges in zip(
            labels, ((draws == 0) & draws.any(1, True)).T.numpy(), strict=True
        ):
            if self._record.lacks(label) and judges.any():
                totals = [each.totals([label]) for each in compress(self.predictors, judges)]
                self._record.note(label, torch.cat(totals).tanh().mean().item())
        self._confidence = self._record.confidence(labels)

    def _publish(self, moments: Array) -> None:
        """Replace the snapshot with a copy of the predictors as they are now."""
        copies = copy.deepcopy(self.predictors) if self._learned else []
        by_disagreement = self.settings.queries == "disagreement"
        self._snapshot = EnsembleSnapshot(copies, moments, by_disagreement, self._confidence)
        self._scored = None

    def state(self) -> State:
        return {
            "members": [
                torch_state(predictor=predictor, optimiser=optimiser)
                | {"l2": optimiser.weight_decay, "action_gain": predictor.inputs.action_gain}
                for predictor, optimiser in zip(self.predictors, self.optimisers, strict=True)
            ],
            "learned": self._learned,
            "times": self._times,
            "moments": self._snapshot.moments,
            "confidence": self._confidence,
            **self._record.state(),
        }

    def restore(self, state: State) -> None:
        for saved, predictor, optimiser in zip(
            state["members"], self.predictors, self.optimisers, strict=True
        ):
            restore_torch_state(saved, predictor=predictor, optimiser=optimiser)
            optimiser.weight_decay = saved["l2"]
            predictor.inputs.action_gain = saved.get("action_gain", 1.0)
        self._learned, self._confidence = state["learned"], state.get("confidence", 0.0)
        self._times = state.get("times", [])
        self._record.restore(state)
        self._publish(state["moments"])


def side_bias(labels: Sequence[Label]) -> float:
    """The log-odds that the left clip is chosen, or 0 unless the choices are clearly lopsided.

    Clips get their sides at random. So a lopsided count shows a trainer who presses one key when
    the clips look alike, and without this term the predictors would learn those pairs by heart.
    """
    keys = [label.key for label in labels]
    left, right = keys.count("left"), keys.count("right")
    lopsided = abs(left - right) > LOPSIDED * math.sqrt(left + right)
    return math.log((left + 1) / (right + 1)) if lopsided else 0.0


def steered_l2(l2: float, drawn_loss: float, held_out_loss: float) -> float:
    """The next L2 weight: higher if held-out / training loss is above its range, lower if below."""
    low, high = (ratio * drawn_loss for ratio in HELD_OUT_RATIO)
    direction = (held_out_loss > high) - (held_out_loss < low)
    return float(np.clip(l2 * L2_FACTOR**direction, *L2_RANGE))


def _sample(labels: Sequence[Label], weights: torch.Tensor, count: int) -> list[Label]:
    return [labels[i] for i in torch.multinomial(weights, count, replacement=True).tolist()]

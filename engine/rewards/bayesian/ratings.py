"""The reward for each step, from ratings and choices.

A rating says whether a clip beat the median of the agent's play at that time. A choice says
which of two clips was better. Both are answers about a difference of mean features.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.data.relation_search import Demonstrated
from engine.data.spaces import Spaces
from engine.data.transitions import Array, Transitions
from engine.feedback.baseline_clips import BaselineClips
from engine.feedback.labels import Label
from engine.rewards.bayesian.candidates import choose_candidates
from engine.rewards.bayesian.change_of_wish import change_of_wish
from engine.rewards.bayesian.features import StepFeatures
from engine.rewards.bayesian.probit import Posterior, Regression, answer_chance
from engine.rewards.bayesian.reliability import concord, first_slips, slips
from engine.rewards.bayesian.told import Told

ROUNDS, SWEEPS = 4, 6  # The median moves with the weights, so it is found anew each round.
REACH = 0.25  # how far the reward is extrapolated, as a share of the labelled range
GROWTH = 1.15  # of the labels, after which the features are chosen anew
SAME = 0.99  # the correlation at which two features are one
MOST_REASONS = 32  # features that the reward keeps: the rest are noise, and slow to score
LENIENCY_PRIOR = 0.1  # that a trainer's "good" starts somewhere other than at the median
SHIFT_PRIOR = 0.03  # that it moves, at each of the labels where it may
SHIFT_SPACING, MOST_SHIFTS = 12, 12  # the fewest labels between those, and how many there are


@dataclass(frozen=True)
class RatingModel:
    features: StepFeatures
    bounds: tuple[Array, Array]  # of observations, past which the reward is held level
    scale: Array  # of each feature's mean over a segment; see `_scale`
    posterior: Posterior  # over the scaled features, then the trainer's `_standards`
    standard: Array  # the row of `_standards` for the next rating
    spread: float  # the expected deviation of the reward between segments of the same time
    evidence: float  # in nats: how much the clips help to predict each key from the others
    usual: float  # the unscaled reward of the latest play that was labelled
    rated: float  # the mean reward of the labelled clips
    praised: float  # the highest reward that two clips rated good have reached
    agreement: dict[int, float]  # for each label's id, the chance that the others gave its key
    slips: dict[str, float]  # each trainer's chance of one. Empty for a lone trainer, as is:
    concord: dict[str, float]  # the share of each trainer's keys that the others' predict
    changed_at: int  # the id of the first label that follows another wish, or 0

    @property
    def weights(self) -> Array:
        return _weights(self.posterior, self.scale)

    @cached_property
    def reasons(self) -> tuple[StepFeatures, Array]:
        """The features that have a weight, and their weights."""
        kept = np.flatnonzero(self.weights) if self.weights.any() else np.zeros(1, int)
        return self.features.only(kept), self.weights[kept].astype(np.float32)

    def support(self, reasons: list[int]) -> float:
        """In posterior deviations, how far from nothing the sum of some of the `reasons` is."""
        if not self.weights.any():
            return 0.0
        places = (np.cumsum(np.isfinite(self.scale)) - 1)[np.flatnonzero(self.weights)[reasons]]
        along = np.zeros(len(self.posterior.mean))
        along[places] = self.posterior.mean[places]
        mean, variance = self.posterior.predict(along[None])
        return float(mean[0] / np.sqrt(variance[0]))

    def rewards(self, steps: Transitions) -> Array:
        """In deviations between segments; nearer zero, the less sure the model is."""
        steps = replace(
            steps,
            observations=steps.observations.clip(*self.bounds),
            next_observations=steps.next_observations.clip(*self.bounds),
        )
        features, weights = self.reasons
        return (features(steps) @ weights - self.usual) / self.spread

    def questions(self, segments: list[Transitions]) -> Array:
        """The row that a rating of each segment would add, were these the play of its time."""
        means = self.features.of_segments(segments)
        standards = np.tile(self.standard, (len(means), 1))
        return _rows(means - _typical(means, self.weights), self.scale, standards)


class RatingFitter:
    """Fits from scratch each time, so a removed label leaves no trace. Features are cached."""

    def __init__(
        self, spaces: Spaces, baseline_clips: BaselineClips, demonstrated: Demonstrated
    ) -> None:
        self.spaces, self.baseline_clips, self.demonstrated = spaces, baseline_clips, demonstrated
        self._basis: object = None

    def fit(self, labels: Sequence[Label], told: Told) -> RatingModel:
        self._choose_features(labels, told)
        means = np.array([self._label_means(label) for label in labels])
        rated = np.array([len(label.clips) == 1 for label in labels])
        times = np.array([label.usual or "" for label in labels])
        members = {name: times == name for name in dict.fromkeys(times.tolist())}
        plays = {name: self._play_means(name, own, labels) for name, own in members.items()}
        deviations = np.vstack([play - play.mean(axis=0) for play in plays.values()])
        scale = _scale(deviations, means)
        standards, standard_prior = _standards(len(labels))
        standard, standards = standards[-1], standards * rated[:, None]
        used = np.append(np.isfinite(scale), np.ones(len(standard), bool))

        # "Equal" counts as one answer each way.
        verdicts = np.array([label.verdict for label in labels])
        asked = np.concatenate([np.arange(len(labels)), np.flatnonzero(verdicts == 0)])
        answers = np.concatenate([np.where(verdicts < 0, -1, 1), -np.ones((verdicts == 0).sum())])
        prior = np.append(self._features.prior, standard_prior)
        screened = np.pad(self._features.screened, (0, len(standard)))
        as_told = np.pad(self._features.told, (0, len(standard)))
        regression = Regression(answers, prior[used], screened[used], as_told[used])
        givers = np.array([label.by for label in labels])[asked]
        several = len(set(givers)) > 1
        reliability: dict[str, float] = {}
        weights, inclusion = np.zeros(len(scale)), np.zeros(len(used))
        for turn in range(ROUNDS):
            differences = means.copy()
            for name, play in plays.items():
                differences[members[name] & rated] -= _typical(play, weights)
            rows = _rows(differences, scale, standards)[asked]
            if several:
                reliability = reliability or first_slips(givers, regression, rows)
                regression.lapses = np.array([reliability[name] for name in givers])
            posterior = regression.refine(rows, SWEEPS)
            if several and turn:  # After one round the fit has not settled.
                reliability = slips(givers, posterior)
            weights, inclusion[used] = _weights(posterior, scale), posterior.inclusion
            prior = self._features.prior_given(inclusion[: len(scale)])
            regression.prior_inclusion = np.append(prior, standard_prior)[used]

        sample = deviations[:: 1 + len(deviations) // 1000]
        no_standard = np.zeros((len(sample), len(standard)))
        mean, variance = posterior.predict(_rows(sample, scale, no_standard))
        leniency = standards[asked] @ posterior.mean[-len(standard) :]
        unseen = answer_chance(answers * leniency, regression.lapses)
        seen = _observations(labels)
        low, high = seen.min(axis=0), seen.max(axis=0)
        spread = float(np.sqrt(np.mean(mean**2 + variance) + 1e-9))
        usual = float(plays[times[-1]].mean(axis=0) @ weights)
        praised = np.sort([-np.inf, -np.inf, *means[rated & (verdicts > 0)] @ weights])[-2]
        # The best over any first part of the labels: later keys that say nothing take none away.
        evidence = float(np.log(posterior.held_out / unseen).cumsum().max())
        older = change_of_wish(regression, rows, posterior, asked)
        return RatingModel(
            self._features,
            (low - REACH * (high - low), high + REACH * (high - low)),
            scale,
            posterior,
            standard,
            spread,
            evidence - posterior.screening_cost,
            usual,
            float(means[rated].sum(axis=0) @ weights - rated.sum() * usual)
            / (spread * max(1, rated.sum())),
            float(praised - usual) / spread,
            {label.id: float(p) for label, p in zip(labels, posterior.held_out, strict=False)},
            reliability,
            concord(givers, regression, rows) if several else {},
            older and labels[older].id,
        )

    def _choose_features(self, labels: Sequence[Label], told: Told) -> None:
        """Landmarks follow the labelled play, and move whenever the labels have grown a little."""
        count = 1
        while (grown := int(count * GROWTH) + 1) <= len(labels):
            count = grown
        basis = [(label.id, str(label.key)) for label in labels[:count]], list(told.items())
        if basis != self._basis:
            self._basis = basis
            clips = [[clip.steps for clip in label.clips] for label in labels[:count]]
            verdicts = np.array([label.verdict for label in labels[:count]], np.float32)
            candidates = choose_candidates(clips, verdicts, self.demonstrated, told)
            seen = _observations(labels[:count])
            self._features = StepFeatures.over(self.spaces, seen, candidates, told)
            self._of_labels: dict[int, Array] = {}
            self._of_plays: dict[str, Array] = {}

    def _label_means(self, label: Label) -> Array:
        if label.id not in self._of_labels:
            first, *others = (clip.credit @ self._features(clip.steps) for clip in label.clips)
            self._of_labels[label.id] = (first - sum(others)).astype(np.float64)
        return self._of_labels[label.id]

    def _play_means(self, name: str, members: Array, labels: Sequence[Label]) -> Array:
        """The play of a label's time. Failing a sample, the labelled clips stand in for it."""
        if name and name not in self._of_plays and (segments := self.baseline_clips.load(name)):
            self._of_plays[name] = self._features.of_segments(segments)
        if name in self._of_plays:
            return self._of_plays[name]
        first, last = np.flatnonzero(members)[[0, -1]]
        near = labels[max(0, first - 8) : last + 9]
        return self._features.of_segments([clip.steps for label in near for clip in label.clips])


def _observations(labels: Sequence[Label]) -> Array:
    return np.vstack([clip.steps.next_observations for label in labels for clip in label.clips])


def _typical(means: Array, weights: Array) -> Array:
    """The features of a median segment, smoothed over the segments that rank near it."""
    if not weights.any():
        return means.mean(axis=0)
    ranks = (np.argsort(np.argsort(means @ weights)) + 0.5) / len(means)
    nearness = np.exp(-0.5 * ((ranks - 0.5) / 0.15) ** 2)
    return nearness @ means / nearness.sum()


def _standards(count: int) -> tuple[Array, Array]:
    """Columns for how readily the trainer praises, a row for each label, and their priors.

    The first holds throughout, and each other from some label on. Once nearly all play is
    perfect, none is better than usual: the blame that follows must not be laid on the features.
    """
    spacing = SHIFT_SPACING * (1 + count // (SHIFT_SPACING * MOST_SHIFTS))
    shifts = np.arange(count)[:, None] >= np.arange(spacing, count, spacing)
    priors = np.append(LENIENCY_PRIOR, np.full(shifts.shape[1], SHIFT_PRIOR))
    return np.column_stack([np.full(count, 1 / 3), shifts / 2]), priors


def _rows(differences: Array, scale: Array, standards: Array) -> Array:
    return np.column_stack([(differences / scale)[:, np.isfinite(scale)], standards])


def _weights(posterior: Posterior, scale: Array) -> Array:
    weights = np.zeros(len(scale))
    weights[np.isfinite(scale)] = posterior.mean[: np.isfinite(scale).sum()]
    weights[np.argsort(-abs(weights), kind="stable")[MOST_REASONS:]] = 0
    return weights / scale


def _scale(deviations: Array, means: Array) -> Array:
    """Each feature's deviation between segments; infinite for one that is left out."""
    scale = deviations.std(axis=0)
    scale[scale <= 1e-6 * (np.abs(means).max(axis=0) + 1e-6)] = np.inf
    scale[_redundant(deviations / scale)] = np.inf
    return scale


def _redundant(standardised: Array) -> Array:
    """The features that say the same as a plainer one, such as the size of what is positive."""
    sample = standardised[:: 1 + len(standardised) // 1000]
    sample = sample / (np.linalg.norm(sample, axis=0) + 1e-12)
    alike = np.triu(np.abs(sample.T @ sample) > SAME, 1)
    redundant = np.zeros(len(alike), bool)
    for feature in np.flatnonzero(alike.any(axis=1)):
        if not redundant[feature]:
            redundant |= alike[feature]
    return redundant

"""The reward for each step, from ratings and choices.

A rating says whether a clip beat the trainer's standard. A choice says which of two was better.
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
from engine.rewards.bayesian.probit import Posterior, answer_chance
from engine.rewards.bayesian.rating_regression import RatingRegression, as_rows, as_weights
from engine.rewards.bayesian.reliability import concord
from engine.rewards.bayesian.standards import REMEMBERED, Standard, remembered, typical
from engine.rewards.bayesian.told import Told

REACH = 0.25  # how far the reward is extrapolated, as a share of the labelled range
GROWTH = 1.15  # of the labels, after which the features and the standard are chosen anew
FEWEST_RATINGS = 12  # from which standards can be told apart
# Nats by which another standard must predict the keys better than the expected one. That much of
# its evidence may be luck.
HEAD_START = 2.0


@dataclass(frozen=True)
class RatingModel:
    features: StepFeatures
    bounds: tuple[Array, Array]  # of observations, past which the reward is held level
    scale: Array  # of each feature's mean over a segment; infinite if it is left out
    posterior: Posterior  # over the scaled features, then the trainer's `leniency`
    leniency: Array  # its row for the next rating
    standard: Standard
    remembered: Array  # the mean features of the clips that the next one will be rated against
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
        return as_weights(self.posterior, self.scale)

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
        standard = typical(self.remembered if len(self.remembered) else means, self.weights)
        return as_rows(means - standard, self.scale, np.tile(self.leniency, (len(means), 1)))


class RatingFitter:
    """Fits from scratch each time, so a removed label leaves no trace. Features are cached."""

    def __init__(
        self, spaces: Spaces, baseline_clips: BaselineClips, demonstrated: Demonstrated
    ) -> None:
        self.spaces, self.baseline_clips, self.demonstrated = spaces, baseline_clips, demonstrated
        self._basis: object = None

    def fit(self, labels: Sequence[Label], told: Told, expected: Standard) -> RatingModel:
        self._choose_basis(labels, told, expected)
        problem = self._regression(labels)
        solution = problem.solve(self._standard)
        regression, posterior, weights = solution.regression, solution.posterior, solution.weights
        means, rated, scale, asked = problem.means, problem.rated, problem.scale, problem.asked

        sample = problem.deviations[:: 1 + len(problem.deviations) // 1000]
        columns = len(problem.next_leniency)
        mean, variance = posterior.predict(as_rows(sample, scale, np.zeros((len(sample), columns))))
        leniency = problem.leniency[asked] @ posterior.mean[-columns:]
        unseen = answer_chance(problem.answers * leniency, regression.lapses)
        seen = _observations(labels)
        low, high = seen.min(axis=0), seen.max(axis=0)
        spread = float(np.sqrt(np.mean(mean**2 + variance) + 1e-9))
        usual = float(problem.plays[problem.times[-1]].mean(axis=0) @ weights)
        praised = np.sort([-np.inf, -np.inf, *means[rated & (problem.verdicts > 0)] @ weights])[-2]
        # The best over any first part of the labels: later keys that say nothing take none away.
        evidence = float(np.log(posterior.held_out / unseen).cumsum().max())
        older = change_of_wish(regression, solution.rows, posterior, asked)
        return RatingModel(
            self._features,
            (low - REACH * (high - low), high + REACH * (high - low)),
            scale,
            posterior,
            problem.next_leniency,
            self._standard,
            means[remembered(self._standard, labels)[-1]],
            spread,
            evidence - posterior.screening_cost - HEAD_START * (self._standard != expected),
            usual,
            float(means[rated].sum(axis=0) @ weights - rated.sum() * usual)
            / (spread * max(1, rated.sum())),
            float(praised - usual) / spread,
            {label.id: float(p) for label, p in zip(labels, posterior.held_out, strict=False)},
            solution.slips,
            concord(problem.givers, regression, solution.rows) if problem.several else {},
            older and labels[older].id,
        )

    def _choose_basis(self, labels: Sequence[Label], told: Told, expected: Standard) -> None:
        """Landmarks follow the labelled play, and move whenever the labels have grown a little."""
        count = 1
        while (grown := int(count * GROWTH) + 1) <= len(labels):
            count = grown
        basis = (
            [(label.id, str(label.key)) for label in labels[:count]],
            list(told.items()),
            expected,
        )
        if basis != self._basis:
            self._basis = basis
            clips = [[clip.steps for clip in label.clips] for label in labels[:count]]
            verdicts = np.array([label.verdict for label in labels[:count]], np.float32)
            candidates = choose_candidates(clips, verdicts, self.demonstrated, told)
            seen = _observations(labels[:count])
            self._features = StepFeatures.over(self.spaces, seen, candidates, told)
            self._of_labels: dict[int, Array] = {}
            self._of_plays: dict[str, Array] = {}
            self._standard = self._likeliest_standard(labels[:count], expected)

    def _likeliest_standard(self, labels: Sequence[Label], expected: Standard) -> Standard:
        if sum(len(label.clips) == 1 for label in labels) < FEWEST_RATINGS:
            return expected
        problem = self._regression(labels)

        def evidence(standard: Standard) -> float:
            held_out = problem.solve(standard).posterior.held_out
            return float(np.log(held_out).sum()) + HEAD_START * (standard == expected)

        return max(REMEMBERED, key=evidence)

    def _regression(self, labels: Sequence[Label]) -> RatingRegression:
        means = np.array([self._label_means(label) for label in labels])
        times = np.array([label.usual or "" for label in labels])
        names = dict.fromkeys(times.tolist())
        plays = {name: self._play_means(name, times == name, labels) for name in names}
        return RatingRegression(labels, self._features, means, plays)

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

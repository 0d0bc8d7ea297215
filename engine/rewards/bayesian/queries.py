"""Query selection: the segments whose labels have the highest expected information gain."""

from collections.abc import Iterator

import numpy as np

from engine.data.transitions import Array, Transitions
from engine.rewards.bayesian.fit import BayesianFit
from engine.rewards.bayesian.outcomes import OutcomeModel
from engine.rewards.bayesian.probit import Posterior, information

PAIRS_CONSIDERED = 1000
# Where there is a goal, an ending is worth many steps, and one slip about it can hide the goal.
# So until enough are labelled, one counts for several ratings that would reveal as much.
ENDING_WORTH, ENOUGH_ENDINGS = 2.5, 20
# Reasons say much of what ratings would, and little of endings. Each adds this to their worth.
ENDINGS_PER_REASON = 0.3


class _Questions:
    """Possible questions to one model. Asking one lowers the worth of those like it."""

    def __init__(self, posterior: Posterior, rows: Array) -> None:
        self.means, self.roots = rows @ posterior.mean, rows @ posterior.root.T

    def worth(self) -> Array:
        return information(self.means, np.square(self.roots).sum(axis=1))

    def ask(self, index: int) -> None:
        # An answer at even odds removes about 40% of the variance along its own row.
        along = self.roots[index] / (np.linalg.norm(self.roots[index]) + 1e-12)
        self.roots = self.roots - (1 - 0.6**0.5) * np.outer(self.roots @ along, along)


def best_clips(
    fit: BayesianFit, segments: list[Transitions], rng: np.random.Generator
) -> Iterator[int]:
    """Indices of the segments, the most informative first.

    The agent will do more of whatever the model likes best. If that is beyond all that the
    trainer has praised, it is asked first, however sure the model is. So is an ending, if none was
    shown lately: a trainer must see how episodes end.

    If nearly all ratings are alike, clips come in a random order. The most informative are then
    the extreme ones, and a trainer who judges by what was shown would follow them ever further.
    """
    ended = np.array([segment.terminations[-1] for segment in segments])
    # Until a model has its first label, any of its questions is as good as another.
    worth = 1 + rng.random(len(segments))
    ratings = outcomes = None
    if fit.ratings is not None:
        ratings = _Questions(fit.ratings.posterior, fit.ratings.questions(segments))
    if fit.outcomes is not None:
        endings = np.array([segment.next_observations[-1] for segment in segments])
        outcomes = _Questions(fit.outcomes.posterior, fit.outcomes.questions(endings))
    waiting = np.ones(len(segments), bool)
    if fit.ratings and ratings and not ended.all():
        best = int(np.argmax(np.where(ended, -np.inf, ratings.means)))
        if fit.ratings.rewards(segments[best]).mean() > fit.ratings.praised:
            waiting[best] = False
            yield best
    among = ended if fit.ending_due and ended.any() else waiting
    of_endings = _ending_worth(fit.outcomes) + ENDINGS_PER_REASON * fit.reasons
    while waiting.any():
        for questions, its_own, weight in ((ratings, ~ended, 1), (outcomes, ended, of_endings)):
            if questions is not None:
                worth[its_own] = weight * questions.worth()[its_own]
        if fit.one_sided:
            worth[~ended] = rng.permutation(worth[~ended])
        best = int(np.argmax(np.where(among, worth, -np.inf)))
        waiting[best], among = False, waiting
        if (questions := outcomes if ended[best] else ratings) is not None:
            questions.ask(best)
        yield best


def _ending_worth(outcomes: OutcomeModel | None) -> float:
    if outcomes and outcomes.goal_marked and len(outcomes.posterior.held_out) < ENOUGH_ENDINGS:
        return ENDING_WORTH
    return 1.0


def best_pairs(
    fit: BayesianFit, segments: list[Transitions], rng: np.random.Generator
) -> Iterator[tuple[int, int]]:
    """Pairs of indices, the most informative first. No segment is in two."""
    pairs = rng.integers(len(segments), size=(PAIRS_CONSIDERED, 2))
    waiting = pairs[:, 0] != pairs[:, 1]
    questions = None
    if fit.ratings is not None:
        rows = fit.ratings.questions(segments)
        questions = _Questions(fit.ratings.posterior, rows[pairs[:, 0]] - rows[pairs[:, 1]])
    while waiting.any():
        best = int(np.argmax(np.where(waiting, questions.worth() if questions else 0, -np.inf)))
        waiting &= ~np.isin(pairs, pairs[best]).any(axis=1)
        if questions:
            questions.ask(best)
        yield int(pairs[best, 0]), int(pairs[best, 1])

"""Finding the relations that matter, among every pair of runs in an observation.

Pairs are first ranked by their squared distances, which one matrix product gives for all at
once. Only a shortlist is then measured exactly.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from engine.data.frames import are_frames
from engine.data.relations import LONGEST, NEAR, ORIGIN, Relations
from engine.data.transitions import Array, Transitions

MOST_OBSERVATIONS = 4096  # The search holds several matrices of their pairs.
SHORTLIST = 400  # pairs of each size
EPISODES, MOMENTS = 30, 64  # of the demonstrations, and of each, that are looked at
SHARED, SETTLED = (
    1.5,
    0.3,
)  # the `coupling` and `settling` from which a relation is given to the policy
MOST_CLEAR, MOST_TARGETS = 4, 2  # relations of each kind that are given to the policy


def informative_columns(steps: Transitions) -> Array:
    """Which observations vary, and repeat neither an earlier one nor another's last value."""
    steps = steps[:: 1 + len(steps) // 256]
    before, after = steps.observations.T, steps.next_observations.T
    informative = np.maximum(np.ptp(before, axis=1), np.ptp(after, axis=1)) > 1e-6
    last_values = {column.tobytes(): index for index, column in reversed(list(enumerate(before)))}
    seen: set[bytes] = set()
    for index, column in enumerate(map(np.ndarray.tobytes, after)):
        if column in seen or last_values.get(column, index) != index:
            informative[index] = False
        seen.add(column)
    return informative


def squared_gaps(observations: Array, weights: Array) -> Array:
    """The weighted sum over rows of (x_i - x_j)², [size + LONGEST] * 2. The last x are zero."""
    padded = np.pad(observations.astype(np.float32), ((0, 0), (0, LONGEST)))
    products = (padded.T * weights.astype(np.float32)) @ padded
    own = products.diagonal()
    return own[:, None] + own - 2 * products


def shortlist(gain: Array, scale: Array, steps: Transitions) -> tuple[Array, int]:
    """The runs with the highest |gain| / scale, and how many there were to choose from.

    Both are `squared_gaps`, which add up along a pair of runs. In each dimension of a pair, one
    point must move and neither may be a copy or a flag. A point that is always zero is
    the origin.
    """
    flags = np.isin(steps.next_observations, (0, 1)).all(axis=0)
    informative = informative_columns(steps) & ~flags
    size, fixed = len(informative), np.ptp(steps.next_observations, axis=0) <= 1e-6
    moves = np.pad(informative, (0, LONGEST))
    allowed = np.pad(informative | fixed, (0, LONGEST), constant_values=True)
    fits = (moves[:, None] | moves) & allowed[:, None] & allowed
    zero = fixed & (steps.next_observations[0] == 0)
    found, count = [], 0
    for length in range(1, min(LONGEST, size) + 1):
        starts = size - length + 1
        along = [np.s_[axis : axis + starts, axis : axis + size + 1] for axis in range(length)]
        valid = np.triu(np.logical_and.reduce([fits[each] for each in along]), length)
        blank = np.logical_and.reduce([zero[axis : axis + starts] for axis in range(length)])
        valid[:, starts:size] = valid[blank] = valid[:, np.flatnonzero(blank)] = False
        valid[:, size] &= length > 1
        places = np.flatnonzero(valid)
        count += len(places)
        if len(places) > SHORTLIST:
            gains, scales = (reduce(np.add, (each[x] for x in along)) for each in (gain, scale))
            ranks = abs(gains) / (scales + 1e-12)
            places = np.sort(places[np.argpartition(ranks.take(places), -SHORTLIST)[-SHORTLIST:]])
        first, second = np.unravel_index(places, valid.shape)
        second = np.where(second == size, ORIGIN, second)
        found.append(np.column_stack([first, second, np.full(len(places), length)]))
    return np.vstack(found), count


@dataclass(frozen=True)
class Demonstrated:
    """How the demonstrations treat each relation, as logarithms of how far a volume shrinks."""

    relations: Relations
    coupling: Array  # Its points meet, and come nearer than points of different episodes do.
    settling: Array  # Episodes end with it smaller than they began.
    targeted: Array  # One point is a target, which each episode places anew, near the other.

    @classmethod
    def find(cls, demos: Transitions | None) -> "Demonstrated":
        episodes = [] if demos is None else demos.episodes()[:EPISODES]
        if demos is None or len(episodes) < 2 or not _searchable(demos):
            return cls(Relations.none(), np.zeros(0), np.zeros(0), np.zeros(0, bool))
        moments = [np.linspace(x.start, x.stop - 1, MOMENTS).round().astype(int) for x in episodes]
        steps = demos[np.concatenate(moments)]
        paths = steps.next_observations.reshape(len(episodes), MOMENTS, -1).copy()
        paths[:, 0] = steps.observations[::MOMENTS]
        late = paths[:, MOMENTS // 2 :].reshape(-1, paths.shape[2])
        ended = squared_gaps(late, np.full(len(late), 1 / len(late)))
        began = squared_gaps(paths[:, 0], np.full(len(paths), 1 / len(paths)))
        runs, _ = shortlist(began, ended, steps)
        relations = Relations.over(runs, paths[:, 0])

        def log_distances(first: Array, second: Array) -> Array:
            both = np.concatenate([first, second], axis=-1)
            apart = runs + np.outer(runs[:, 1] != ORIGIN, [0, first.shape[-1], 0])
            return runs[:, 2] * np.log(Relations(apart, relations.usual).distances(both) + NEAR / 2)

        own = log_distances(paths, paths)
        others = [log_distances(paths, np.roll(paths, n, axis=0)).min(axis=1) for n in (1, -1)]
        approach = (own[:, 0] - own.min(axis=1)).mean(axis=0)
        beyond_chance = (np.mean(others, axis=0) - own.min(axis=1)).mean(axis=0)
        settling = (own[:, 0] - own[:, -MOMENTS // 4 :].mean(axis=1)).mean(axis=0)
        coupling, targeted = np.minimum(approach, 2 * beyond_chance), _targeted(relations, paths)
        return cls(Relations.over(runs, steps.next_observations), coupling, settling, targeted)

    def for_policy(self) -> Relations:
        """The clearest relations, without those that are only part of a clearer one.

        Then their points' relations to targets, which poor demonstrations seldom reach.
        """
        chosen: list[int] = []
        runs = self.relations.runs

        def choose(eligible: Array, most: int) -> None:
            order = np.argsort(-self.coupling, kind="stable")
            for index in order[eligible[order]]:
                if len(chosen) < most and not any(_overlaps(runs[index], runs[n]) for n in chosen):
                    chosen.append(index)

        choose((self.coupling > SHARED) & (self.settling > SETTLED), MOST_CLEAR)
        known = np.isin(runs[:, :2], runs[chosen, :2]).any(axis=1)
        choose(self.targeted & known, len(chosen) + MOST_TARGETS)
        return self.relations[np.array(chosen, int)]


def _searchable(demos: Transitions) -> bool:
    return not are_frames(demos.observations) and demos.observations.shape[1] <= MOST_OBSERVATIONS


def _targeted(relations: Relations, paths: Array) -> Array:
    """`paths` is [episodes, moments, size]."""
    still = np.append(np.ptp(paths, axis=1).max(axis=0) <= 1e-6, True)
    variance = np.append(paths[:, 0].var(axis=0), 0)
    closest = relations.distances(paths).min(axis=1).mean(axis=0) * relations.usual
    first, second = (
        still[own].all(axis=0)
        & ~still[other].all(axis=0)
        & ((variance[own] > 1e-12).sum(axis=0) > 1)
        & (closest < 2 * np.sqrt(variance[own].sum(axis=0)))
        for own, other in (relations.columns, relations.columns[::-1])
    )
    return first | second


def _overlaps(run: Array, other: Array) -> bool:
    """Whether it shares a dimension with the other relation, without holding all of it."""
    own, others = ({(a + n, b + n) for n in range(size)} for a, b, size in (run, other))
    return bool(own & others) and not own > others

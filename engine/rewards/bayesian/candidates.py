"""Which observations and relations a reward model considers, and how likely each is to matter.

A fit costs the cube of its features, so wide observations are screened first by how each one
alone goes with the keys (sure independence screening). What passes keeps the prior of one among
all that were screened, so luck in the screening is not taken for evidence.
"""

from dataclasses import dataclass

import numpy as np

from engine.data.relation_search import Demonstrated, informative_columns, shortlist, squared_gaps
from engine.data.relations import NEAR, Relations
from engine.data.transitions import Array, Transitions
from engine.rewards.bayesian.told import Told

MOST_COLUMNS = 32
FROM_DEMONSTRATIONS, FROM_LABELS = 12, 8  # relations
LIKELIEST = 0.3  # the highest prior of a relation
GIVEN_TO_POLICY = 0.15  # the lowest prior of a relation that the policy is given
MEETING = 0.3  # of their usual distance, within which two points have met
NEIGHBOURS = 8  # labels on each side, which stand for the play of a label's time


@dataclass(frozen=True)
class Candidates:
    columns: Array  # of the observations
    among: int  # how many columns those were chosen from
    relations: Relations  # the likeliest first
    relation_prior: Array
    screened_relations: Array  # which of them the keys chose, and not the demonstrations

    def place_of(self, run: tuple[int, ...]) -> int | None:
        runs = list(map(tuple, self.relations.runs.tolist()))
        return runs.index(run) if run in runs else None

    @property
    def screened_columns(self) -> bool:
        return self.among > MOST_COLUMNS


def choose_candidates(
    clips: list[list[Transitions]], verdicts: Array, demonstrated: Demonstrated, told: Told
) -> Candidates:
    """`clips` holds one or two for each label. What the trainer has named is never left out."""
    contrasts, flat = _contrasts(clips), [clip for each in clips for clip in each]
    ends = Transitions.join([clip[np.array([0, len(clip) // 2, -1])] for clip in flat])
    middles = np.array([clip.next_observations.mean(axis=0) for clip in flat])

    def scores(summaries: Array) -> Array:
        """For each column of a summary of the clips, its z-score against the verdicts."""
        differences = contrasts @ summaries
        return abs(verdicts @ differences) / (np.linalg.norm(differences, axis=0) + 1e-9)

    columns = np.flatnonzero(informative_columns(ends))
    among = max(1, len(columns))
    if among > MOST_COLUMNS:
        summaries = np.array([_summaries(clip) for clip in flat])
        best = scores(summaries.reshape(len(flat), -1)).reshape(summaries.shape[1:]).max(axis=0)
        columns = np.sort(columns[np.argsort(-best[columns], kind="stable")[:MOST_COLUMNS]])
    named = [x for x, way in told.items() if way and x.measure not in ("action", "effort")]
    columns = np.union1d(columns, [n for x in named if not x.is_relation for n in x.inputs])
    columns = columns.astype(int)

    weights = verdicts @ contrasts
    gaps = squared_gaps(middles, weights), squared_gaps(middles, np.ones(len(middles)))
    runs, count = shortlist(*gaps, ends)
    listed = Relations.over(runs, middles)
    distances = listed.distances(middles)
    # Between points that never come near, distance says no more than their own numbers do.
    meet = np.flatnonzero(distances.min(axis=0) < MEETING)
    suited = scores(np.log(distances[:, meet] + NEAR))
    runs = runs[meet[np.argsort(-suited, kind="stable")[:FROM_LABELS]]]
    shown = _shown(demonstrated) | {x.inputs: LIKELIEST for x in named if x.is_relation}
    priors = dict.fromkeys(map(tuple, runs.tolist()), 1 / (count + 10)) | shown
    ranked = sorted(priors, key=priors.__getitem__, reverse=True)
    relations = Relations.over(np.array(ranked, int).reshape(-1, 3), ends.next_observations)
    screened = np.array([run not in shown for run in ranked], bool)
    return Candidates(columns, among, relations, np.array([priors[x] for x in ranked]), screened)


def _shown(demonstrated: Demonstrated) -> dict[tuple[int, ...], float]:
    """Priors for the relations that the demonstrations bring nearest. Only keys give the sign."""
    evidence = demonstrated.coupling.clip(0) + demonstrated.settling.clip(0)
    odds = np.exp(0.7 * evidence.clip(max=8))
    priors = np.minimum(LIKELIEST, odds / (odds.sum() + 10))
    runs = list(map(tuple, demonstrated.relations.runs.tolist()))
    found = {runs[n]: priors[n] for n in np.argsort(-evidence, kind="stable")[:FROM_DEMONSTRATIONS]}
    for run in map(tuple, demonstrated.for_policy().runs.tolist()):
        found[run] = max(GIVEN_TO_POLICY, found.get(run, 0))
    return found


def _summaries(clip: Transitions) -> Array:
    before, after = clip.observations, clip.next_observations
    level, size = after.mean(axis=0), abs(after).mean(axis=0)
    change, growth = after[-1] - before[0], abs(after[-1]) - abs(before[0])
    return np.array([level, size, change / len(clip), growth / len(clip)])


def _contrasts(clips: list[list[Transitions]]) -> Array:
    """[labels, clips]: the left clip less the right, or a rated clip less those of its time."""
    firsts = np.cumsum([0, *map(len, clips)])
    contrasts = np.zeros((len(clips), firsts[-1]), np.float32)
    for index, own in enumerate(clips):
        first, last = max(0, index - NEIGHBOURS), min(len(clips), index + NEIGHBOURS + 1)
        others = [firsts[index] + 1] if len(own) == 2 else range(firsts[first], firsts[last])
        contrasts[index, others] = -1 / len(others)
        contrasts[index, firsts[index]] += 1
    return contrasts

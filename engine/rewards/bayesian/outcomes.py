"""Whether a termination is a goal or a failure, from the keys pressed on earlier ones."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from engine.data.relation_search import Demonstrated
from engine.data.relations import NEAR
from engine.data.spaces import ObservationNormaliser
from engine.data.transitions import Array, Transitions
from engine.feedback.quantities import Quantity
from engine.rewards.bayesian.candidates import Candidates, choose_candidates
from engine.rewards.bayesian.probit import LAPSE, Posterior, Regression, answer_chance
from engine.rewards.bayesian.told import Told

RESOLUTION = 1e-6  # of an observation in single precision, in its usual deviations
AS_TOLD = 0.3  # the chance that what the trainer named also tells a goal from a failure


@dataclass(frozen=True)
class OutcomeModel:
    units: Array  # each observation's usual deviation
    candidates: Candidates
    normaliser: ObservationNormaliser  # of the features, over the labelled endings
    posterior: Posterior
    evidence: float  # in nats: how much better it predicts each key than their base rate does
    goal_marked: bool  # whether any of the keys says that the goal was reached
    reachable: float = 0.0  # from 0 to 1: how sure it is that some labelled ending was a goal

    @classmethod
    def fit(
        cls,
        last_steps: Transitions,
        verdicts: Array,
        lapses: Array,
        units: Array,
        demonstrated: Demonstrated,
        told: Told,
    ) -> Self:
        clips = [[last_steps[row : row + 1]] for row in range(len(last_steps))]
        candidates = choose_candidates(clips, verdicts, demonstrated, told)
        endings = last_steps.next_observations
        features = _features(endings, units, candidates)
        # A few like endings must not make their small differences look large.
        normaliser = ObservationNormaliser(
            features.mean(axis=0), np.maximum(features.std(axis=0), 0.5)
        )
        plain = np.full(3 * len(candidates.columns), min(0.2, 0.5 / candidates.among))
        prior = np.concatenate([plain, candidates.relation_prior, [0.9]])
        wide = np.full(len(plain), candidates.screened_columns)
        screened = np.concatenate([wide, candidates.screened_relations, [False]])
        regression = Regression(verdicts, prior, screened, _as_told(candidates, told))
        regression.lapses = lapses
        posterior = regression.refine(_rows(features, normaliser), sweeps=15)
        base_rates = np.clip((1 + verdicts * verdicts.mean()) / 2, lapses, 1 - lapses)
        evidence = float(np.log(posterior.held_out / base_rates).sum()) - posterior.screening_cost
        model = cls(units, candidates, normaliser, posterior, evidence, bool(verdicts.max() > 0))
        return replace(model, reachable=float(model.verdicts(endings).max().clip(0)))

    def questions(self, endings: Array) -> Array:
        return _rows(_features(endings, self.units, self.candidates), self.normaliser)

    def verdicts(self, endings: Array) -> Array:
        """From -1, surely a failure, to +1, surely the goal."""
        mean, variance = self.posterior.predict(self.questions(endings))
        return (2 * answer_chance(mean / np.sqrt(1 + variance)) - 1) / (1 - 2 * LAPSE)


def _features(endings: Array, units: Array, candidates: Candidates) -> Array:
    """Each observation, its size and its order of magnitude, which tells at rest from slow. Then
    the logarithm of each relation's distance.
    """
    scaled = (endings / units)[:, candidates.columns].astype(np.float64)
    distances = np.log(candidates.relations.distances(endings) + NEAR)
    return np.hstack([scaled, np.abs(scaled), np.log(np.abs(scaled) + RESOLUTION), distances])


def _as_told(candidates: Candidates, told: Told) -> Array:
    """For each of the `_features` and the constant, the signed chance that it is as named."""
    columns, runs = candidates.columns.tolist(), candidates.relations.runs.tolist()
    quantities = [
        *(Quantity(measure, (n,)) for measure in ("level", "size", "size") for n in columns),
        *(Quantity("separation", tuple(run)) for run in runs),
    ]
    return AS_TOLD * np.array([*(told.get(each, 0) for each in quantities), 0])


def _rows(features: Array, normaliser: ObservationNormaliser) -> Array:
    return np.column_stack([normaliser(features), np.ones(len(features))])

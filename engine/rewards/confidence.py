"""Confidence in the labels: from 0 to 1, how sure a reward model is that keys follow a pattern.

Each reward model measures its evidence in nats, against the hypothesis that keys are pressed at
random. One shared scale maps evidence to confidence, which is 0 when there are no labels.
"""

from collections.abc import Sequence

import numpy as np

from engine.data.serialisation import State
from engine.feedback.labels import Label

EVIDENCE_RANGE = (1.0, 12.0)  # nats, between which confidence grows from none to full


def confidence_from(evidence: float) -> float:
    return float(np.interp(evidence, EVIDENCE_RANGE, [0, 1]))


class HeldOutRecord:
    """Measures the evidence for a model with no marginal likelihood, such as a neural network.

    It records the model's held-out prediction for each label. The evidence grows with the
    correlation between those predictions and the keys, so a teacher who mostly presses one key
    cannot inflate it.
    """

    def __init__(self) -> None:
        self._predictions: dict[float, float] = {}  # by the label's time

    def lacks(self, label: Label) -> bool:
        """Whether this label still needs a prediction. Outcomes rank no behaviour, so need none."""
        return label.kind != "outcome" and label.time not in self._predictions

    def note(self, label: Label, prediction: float) -> None:
        """Record a held-out prediction, which is higher when "good" or "left" is expected."""
        self._predictions[label.time] = prediction

    def confidence(self, labels: Sequence[Label]) -> float:
        known = self._predictions
        pairs = np.array([(known[x.time], x.verdict) for x in labels if x.time in known])
        if len(pairs) < 2 or not np.ptp(pairs, axis=0).all():
            return 0.0
        count, correlation = len(pairs), max(0.0, np.corrcoef(pairs.T)[0, 1])
        # Half the score test's statistic for a regression slope, minus the BIC penalty for it.
        return confidence_from((count * correlation**2 - np.log(count)) / 2)

    def state(self) -> State:
        return {"held_out": sorted(self._predictions.items())}

    def restore(self, state: State) -> None:
        self._predictions = dict(state.get("held_out", ()))

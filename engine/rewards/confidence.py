"""Confidence in the labels: from 0 to 1, how sure it is that the keys follow a pattern.

Every reward model measures its evidence for that in nats, against keys that are pressed at
random, and one scale turns it into confidence. With no labels there is none.
"""

from collections.abc import Sequence

import numpy as np

from engine.data.serialisation import State
from engine.feedback.labels import Label

EVIDENCE_RANGE = (1.0, 12.0)  # nats, between which confidence grows from none to full


def confidence_from(evidence: float) -> float:
    return float(np.interp(evidence, EVIDENCE_RANGE, [0, 1]))


class HeldOutRecord:
    """The evidence of a model that has no marginal likelihood, such as a neural network.

    It keeps what the model predicted of each label without having learned it. The evidence is
    how well those predictions correlate with the keys, which a lopsided teacher cannot inflate.
    """

    def __init__(self) -> None:
        self._predictions: dict[float, float] = {}  # by the label's time

    def lacks(self, label: Label) -> bool:
        """Whether it wants a prediction of this label. Goal and fail keys rank no behaviour."""
        return label.kind != "outcome" and label.time not in self._predictions

    def note(self, label: Label, prediction: float) -> None:
        """A higher prediction expects "good", or "left"."""
        self._predictions[label.time] = prediction

    def confidence(self, labels: Sequence[Label]) -> float:
        known = self._predictions
        pairs = np.array([(known[x.time], x.verdict) for x in labels if x.time in known])
        if len(pairs) < 2 or not np.ptp(pairs, axis=0).all():
            return 0.0
        count, correlation = len(pairs), max(0.0, np.corrcoef(pairs.T)[0, 1])
        # Half the score statistic of a slope, less the BIC's charge for fitting one.
        return confidence_from((count * correlation**2 - np.log(count)) / 2)

    def state(self) -> State:
        return {"held_out": sorted(self._predictions.items())}

    def restore(self, state: State) -> None:
        self._predictions = dict(state.get("held_out", ()))

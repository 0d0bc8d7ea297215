"""What trainers have said of their reasons, as a prior that keys can outvote."""

from collections import Counter
from collections.abc import Mapping, Sequence

from engine.feedback.labels import Label
from engine.feedback.quantities import Quantity

Told = Mapping[Quantity, int]  # +1 if more is better, -1 if less is, 0 if it does not matter


def told_by(labels: Sequence[Label]) -> Told:
    """Each trainer's latest word on a quantity is a vote. A tie says nothing."""
    latest = {(x.quantity, x.by): x.verdict for x in labels if x.quantity}
    votes: dict[Quantity, Counter[int]] = {}
    for (quantity, _), verdict in latest.items():
        votes.setdefault(quantity, Counter())[verdict] += 1
    ranked = {quantity: [*each.most_common(), (0, 0)] for quantity, each in votes.items()}
    return {quantity: each[0][0] for quantity, each in ranked.items() if each[0][1] > each[1][1]}

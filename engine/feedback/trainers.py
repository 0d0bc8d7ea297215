"""The people and programs who gave a run's labels."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from engine.errors import InputError
from engine.feedback.journal import Journal

LONGEST_NAME = 40
RANDOM = 0.4  # the chance of a slip from which a trainer's keys are taken to say nothing


@dataclass(frozen=True)
class Trainer:
    name: str
    labels: int  # in force
    set_aside: int
    # Either is None where the reward model cannot tell, as for a lone trainer.
    slips: float | None  # the chance that a key is a slip: 0.5 is pressing at random
    agreement: float | None  # the share of their keys that the others' keys alone predict


def trainers(
    journal: Journal, reliability: Mapping[str, float], concord: Mapping[str, float]
) -> list[Trainer]:
    """In the order of their first labels. The figures are those of a `RewardSnapshot`."""
    given, aside = journal.in_force(), journal.aside()
    counts, kept = Counter(x.by for x in given), Counter(x.by for x in aside)
    names = dict.fromkeys(x.by for x in sorted([*given, *aside], key=lambda label: label.id))
    return [Trainer(x, counts[x], kept[x], reliability.get(x), concord.get(x)) for x in names]


def check_name(name: str) -> str:
    """A person's name, as their labels will bear it."""
    if not (name := name.strip()) or len(name) > LONGEST_NAME or not name.isprintable():
        raise InputError(f"A trainer's name must be 1 to {LONGEST_NAME} printable characters.")
    if name.startswith("simulated"):
        raise InputError("Names that begin with 'simulated' are kept for simulated teachers.")
    return name

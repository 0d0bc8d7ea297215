"""Gives reward models their labels. The shuffled control is applied here, and only here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from engine.config.settings import Settings
from engine.feedback.journal import Journal
from engine.feedback.labels import Label
from engine.seeds import Stream, generator


@dataclass(frozen=True)
class LabelSet:
    """The labels in force at one moment.

    A model that learns from only some of them calls `subset` first, so that the shuffled control
    permutes keys within that subset.
    """

    _given: Sequence[Label]
    _shuffle_seed: int | None

    def __len__(self) -> int:
        return len(self._given)

    @property
    def marks(self) -> list[tuple[float, str]]:
        """Each label's time and unshuffled key, only for detecting new or changed labels."""
        return [(label.time, str(label.key)) for label in self._given]

    def subset(self, indices: Iterable[int]) -> Self:
        return replace(self, _given=[self._given[index] for index in indices])

    def labels(self) -> list[Label]:
        """The labels to learn from. Under the shuffled control, their keys are permuted."""
        if self._shuffle_seed is None:
            return list(self._given)
        return shuffled(self._given, self._shuffle_seed)


class LabelFeed:
    """A read-only view of the journal."""

    def __init__(self, journal: Journal, settings: Settings) -> None:
        self._journal = journal
        self._shuffle_seed = settings.seed if settings.control == "shuffled" else None

    @property
    def version(self) -> int:
        """A counter that grows with every change to the journal."""
        return self._journal.version

    def now(self) -> LabelSet:
        """The labels on clips, for a model that has no use for whole episodes or reasons."""
        given = [x for x in self._journal.in_force() if x.clips and not x.whole]
        return LabelSet(given, self._shuffle_seed)

    def in_force(self) -> list[Label]:
        """All the labels in force, shuffled if that control is on."""
        return LabelSet(self._journal.in_force(), self._shuffle_seed).labels()


def shuffled(labels: Sequence[Label], seed: int) -> list[Label]:
    """Permute the keys among labels of the same kind.

    This is the inside-out Fisher-Yates shuffle, so adding a label changes at most one other's key.
    Reasons are few and mostly point one way, so each is given a direction at random instead.
    """
    draws = generator(seed, Stream.SHUFFLE).random(len(labels))
    keys = [label.key for label in labels]
    places: dict[tuple[str, bool], list[int]] = {}
    for index, label in enumerate(labels):
        if label.kind == "reason":
            keys[index] = "more" if draws[index] < 0.5 else "less"
            continue
        alike = places.setdefault((label.kind, label.whole), [])
        alike.append(index)
        other = alike[int(draws[index] * len(alike))]
        keys[index], keys[other] = keys[other], keys[index]
    return [replace(label, key=key) for label, key in zip(labels, keys, strict=True)]

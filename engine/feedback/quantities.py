"""The quantities that a trainer can give as a reason, and their names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np

from engine.data.relation_search import informative_columns, shortlist, squared_gaps
from engine.data.relations import LONGEST, ORIGIN, Relations
from engine.data.transitions import Array, Transitions

Measure = Literal[
    "level", "size", "separation", "distance", "change", "growth", "parting", "product", "action",
    "effort",
]  # fmt: skip
_NOUNS: dict[Measure, str] = {
    "level": "{}",
    "size": "size of {}, either way",
    "separation": "distance of {}",
    "distance": "distance of {} from {landmark:.2g}",
    "change": "change in {}",
    "growth": "change in the size of {}",
    "parting": "change in the distance of {}",
    "product": "product of {}",
    "action": "use of the action {}",
    "effort": "effort",
}
_AXIS = re.compile(r"\d+|[xyz]")


@dataclass(frozen=True)
class Quantity:
    """A trainer names one of the first three measures. The others come from a model's reasons."""

    measure: Measure
    # The observations or the action. For a relation: where each point starts, and their size.
    inputs: tuple[int, ...]
    landmark: float = 0.0  # what a "distance" is measured from

    @property
    def is_relation(self) -> bool:
        return self.measure in ("separation", "parting")

    def noun(self, names: Sequence[str], actions: Sequence[str] = ()) -> str:
        if self.is_relation:
            subject = " from ".join(points(self.inputs, names))
        elif self.measure == "action":
            subject = actions[self.inputs[0]] if actions else str(self.inputs[0])
        else:
            subject = " and ".join(names[index] for index in self.inputs)
        return _NOUNS[self.measure].format(subject, landmark=self.landmark)

    def statement(self, direction: int, noun: str) -> str:
        """What a trainer says who wants more of it (+1) or less (-1), or does not care (0)."""
        if not direction:
            return f"{noun}: does not matter"
        signed = self.measure in ("level", "change", "growth", "parting", "product")
        less, more = ("more negative", "more positive") if signed else ("smaller", "larger")
        return f"{noun}: {more if direction > 0 else less} is better"

    def of(self, observations: Array) -> Array:
        """Its value in each row, for a quantity that is `nameable`."""
        if self.is_relation:
            return Relations(np.array([self.inputs]), np.ones(1)).distances(observations)[:, 0]
        values = observations[:, self.inputs[0]]
        return abs(values) if self.measure == "size" else values


def nameable(steps: Transitions, names: Sequence[str]) -> list[Quantity]:
    """The observations that vary in this play, their sizes, and the relations that make sense."""
    seen, found = steps.next_observations, []
    for index in np.flatnonzero(informative_columns(steps)).tolist():
        found.append(Quantity("level", (index,)))
        if seen[:, index].min() < 0 < seen[:, index].max():
            found.append(Quantity("size", (index,)))
    gaps = squared_gaps(seen, np.full(len(seen), 1 / len(seen)))
    runs = map(tuple, shortlist(np.ones_like(gaps), gaps, steps)[0].tolist())
    return found + [Quantity("separation", run) for run in runs if makes_sense(run, names)]


def makes_sense(run: tuple[int, ...], names: Sequence[str]) -> bool:
    """Whether the names allow that a relation joins two points, and not a speed to an angle."""
    first, second, size = run
    if second == ORIGIN:
        return _is_a_vector(first, size, names)
    axes = []
    for start in (first, second):
        stems, own = zip(*map(_stem_and_axis, names[start : start + size]), strict=True)
        if len(set(stems)) > 1 or not all(map(_AXIS.fullmatch, own)):
            return False
        if _is_a_point(stems[0], names):
            axes.append("".join(own).translate(str.maketrans("xyz", "012")))
    if len(axes) == 2:
        return axes[0] == axes[1]
    return size > 1 and all(each[0] == "0" for each in axes)


def _is_a_vector(first: int, size: int, names: Sequence[str]) -> bool:
    """Of one kind, as two speeds are. Or a pair, of which neither goes with another neighbour."""
    parts = [_stem_and_axis(name) for name in names[first : first + size]]
    if len({stem if _AXIS.fullmatch(last) else last for stem, last in parts}) == 1:
        return True
    words = [set(re.split(r"[ _.\[]", x)) for x in names[max(0, first - 1) : first + size + 1]]
    start = min(first, 1)
    pairs = combinations(enumerate(words), 2)
    return size == 2 and not any(a & b for (i, a), (j, b) in pairs if {i, j} & {start, start + 1})


def points(run: tuple[int, ...], names: Sequence[str]) -> tuple[str, str]:
    first, second, size = run
    return _point(names, first, size), "zero" if second == ORIGIN else _point(names, second, size)


def _point(names: Sequence[str], first: int, size: int) -> str:
    """One name for neighbouring observations: "peg" for peg_0 and peg_1, or "peg x" and "peg y".

    Their own numbers are kept unless they are all that bear the name.
    """
    own = names[first : first + size]
    if size == 1:
        return own[0]
    stem, *others = {_stem_and_axis(name)[0] for name in own}
    if others or not stem:
        return f"({', '.join(own)})"
    if sum(name.startswith(stem) for name in names) == size:
        return stem[:-1]
    return f"{own[0]} to {own[-1].removeprefix(stem)}"


def _stem_and_axis(name: str) -> tuple[str, str]:
    stem = re.sub(r"[^ _.\[]*$", "", name)
    return stem, name.removeprefix(stem).rstrip("]").lower()


def _is_a_point(stem: str, names: Sequence[str]) -> bool:
    """Whether few enough observations bear the name. Of "obs", any run might be a point."""
    return sum(name.startswith(stem) for name in names) <= LONGEST

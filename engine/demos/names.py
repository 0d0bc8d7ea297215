"""Comparing the names of columns, however they are spelt, with those of a task's observations."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

_UNIT = re.compile(r"\s*[(\[][^)\]]*[^\d\s)\]][^)\]]*[)\]]$")
_NUMBERED = re.compile(r"(.*?)([0-9]{1,9})\W*")
_PREFIXES = ("", "obs", "observation", "observations", "state")


def plain(name: str) -> str:
    """Normalise a column's name, so that `Obs 0`, `obs[0]` and `obs_0 (m/s)` are equal."""
    return re.sub(r"[\W_]+", "", _without_unit(name).casefold())


def locate(wanted: Sequence[str], names: Sequence[str], prefix: str = "") -> list[int | None]:
    """For each wanted name, its position among `names`, or None.

    A name may follow a word such as `obs`, and the members of a vector may be numbered from 1.
    """
    held, found = _vectors(names), dict[int, int]()
    for stem, members in _vectors(wanted).items():
        spellings = (prefix + word + stem for word in _PREFIXES)
        theirs = next((held[each] for each in spellings if each in held), [])
        numbers = [number for number, _ in theirs]
        counted = numbers in ([*range(len(members))], [*range(1, len(members) + 1)])
        if counted and members[0][0] <= 0:
            found |= {own: place for (_, own), (_, place) in zip(members, theirs, strict=True)}
        elif len(set(numbers)) == len(numbers):
            places = dict(theirs)
            found |= {own: places[number] for number, own in members if number in places}
    return [found.get(index) for index in range(len(wanted))]


def is_flat(names: Sequence[str]) -> bool:
    """Whether the names only number a vector's entries, as `obs_0, obs_1…` do."""
    return all(stem in _PREFIXES for stem in _vectors(names)) and len(_vectors(names)) <= 1


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:40]) for name in names[:30])
    return shown + (f" and {len(names) - 30:,} more" if len(names) > 30 else "")


def _vectors(names: Sequence[str]) -> dict[str, list[tuple[int, int]]]:
    """Group names such as `pos_0` by stem, as sorted (number, position). No number is -1."""
    vectors = defaultdict(list)
    for position, name in enumerate(names):
        match = _NUMBERED.fullmatch(_without_unit(name))
        stem, number = (match[1], int(match[2])) if match else (name, -1)
        vectors[plain(stem)].append((number, position))
    return {stem: sorted(members) for stem, members in vectors.items()}


def _without_unit(name: str) -> str:
    return _UNIT.sub("", unicodedata.normalize("NFKC", name[:200]).strip())

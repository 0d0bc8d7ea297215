"""Checks whether demonstrations or labels were made on the task that they are to be used on."""

import re
from dataclasses import dataclass
from typing import Self

from engine.config.tasks import find_task


@dataclass(frozen=True)
class Target:
    name: str
    variant_of: str | None = None  # another task whose demonstrations and labels the user accepts

    @classmethod
    def of(cls, name: str, variant_of: str | None = None) -> Self:
        return cls(find_task(name).name, variant_of)

    def accepts(self, task: str) -> bool:
        return any(same_task(task, own) for own in (self.name, self.variant_of) if own)


def same_task(first: str, second: str) -> bool:
    """Whether two names mean one task. Either may be built in, or omit its module or version."""
    pairs = zip(_identity(first), _identity(second), strict=True)
    return all(one == other or not (one and other) for one, other in pairs)


def _identity(name: str) -> tuple[str, str, str]:
    """The package that registers a task, its id and its version."""
    module, _, env_id = find_task(name).env_id.rpartition(":")
    stem = re.sub(r"-v\d+$", "", env_id)
    return module.partition(".")[0], stem, env_id.removeprefix(stem)

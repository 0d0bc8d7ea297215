"""Who teaches a run: the `teacher` setting, parsed."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

Kind = Literal["none", "person", "simulated", "file", "run"]
_FILE = re.compile(r"(?P<path>.*\.py)(:(?P<variant>\w+))?", re.DOTALL)


@dataclass(frozen=True)
class TeacherSpec:
    kind: Kind
    text: str  # as it is stored

    @classmethod
    def parse(cls, text: str) -> Self:
        """`none`, `person`, `simulated[:VARIANT]`, `FILE.py[:VARIANT]`, or else a run's folder."""
        if text == "none":
            return cls("none", text)
        if text == "person":
            return cls("person", text)
        if text.partition(":")[0] == "simulated":
            return cls("simulated", text)
        # A run's folder is stored with a trailing slash, so `x.py/` is a run and not a file.
        return cls("file" if _FILE.fullmatch(text) else "run", text)

    @property
    def variant(self) -> str:
        """The simulated teacher's variant: a key of `teachers.variants.VARIANTS`."""
        if file := _FILE.fullmatch(self.text):
            return file["variant"] or "standard"
        _, colon, name = self.text.partition(":")
        return name if self.kind == "simulated" and colon else "standard"

    @property
    def path(self) -> Path:
        """The teacher file, or the folder of the run whose labels are reused."""
        file = _FILE.fullmatch(self.text)
        return Path(file["path"] if file else self.text)

    @property
    def is_simulated(self) -> bool:
        """Whether a program judges: by the task's own reward, or by a teacher file."""
        return self.kind in ("simulated", "file")

    @property
    def gives_new_labels(self) -> bool:
        return self.kind == "person" or self.is_simulated

"""The replay buffer of the off-policy learners."""

import numpy as np

from engine.data.serialisation import State
from engine.data.transitions import Array, Transitions


class ReplayBuffer:
    """A ring buffer of steps. Learned rewards are not stored, but scored when steps are drawn."""

    def __init__(self, capacity: int, kept: int = 0) -> None:
        """The first `kept` steps to be added are never overwritten."""
        self.capacity, self.kept = capacity, kept
        self.added = 0
        self._columns: dict[str, Array] = {}

    def __len__(self) -> int:
        return min(self.added, self.capacity)

    def __getitem__(self, rows: Array) -> Transitions:
        """The steps in the given places, each below `len(self)`. Places are not in time order."""
        return Transitions(
            **{name: column.take(rows, axis=0) for name, column in self._columns.items()}
        )

    def places(self, numbers: Array) -> Array:
        """Where the steps that are added next will go, counting those from 0."""
        numbers, ring = self.added + numbers, self.capacity - self.kept
        return np.where(numbers < self.kept, numbers, self.kept + (numbers - self.kept) % ring)

    def add(self, steps: Transitions) -> None:
        newest = np.arange(len(steps))[-self.capacity :]
        self._write(self.places(newest), steps[newest].columns())
        self.added += len(steps)

    def state(self) -> State:
        filled = {name: column[: len(self)] for name, column in self._columns.items()}
        return {"added": self.added, "columns": filled}

    def restore(self, state: State) -> None:
        self.added = state["added"]
        self._write(slice(len(self)), state["columns"])

    def _write(self, places: Array | slice, columns: dict[str, Array]) -> None:
        for name, values in columns.items():
            if name not in self._columns:  # Memory is only taken as the rows are written.
                self._columns[name] = np.empty((self.capacity, *values.shape[1:]), values.dtype)
            self._columns[name][places] = values

"""An even sample of all the play of a phase, however long that turns out to be."""

import numpy as np

from engine.data.serialisation import State
from engine.data.transitions import Transitions


class PlaySample:
    """Keeps every step until `capacity` is reached, then every second one, and so on."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._parts: list[Transitions] = []
        self._seen, self._stride = 0, 1

    def add(self, steps: Transitions) -> None:
        if not self.capacity:
            return
        rows = np.arange(-self._seen % self._stride, len(steps), self._stride)
        self._parts.append(steps[rows])  # A slice would keep the other steps in memory too.
        self._seen += len(steps)
        while self._seen > self.capacity * self._stride:
            self._parts, self._stride = [Transitions.join(self._parts)[::2]], 2 * self._stride

    def take(self) -> Transitions | None:
        """The steps that were kept, which leaves the sample empty. None if there are none."""
        parts, self._parts, self._seen, self._stride = self._parts, [], 0, 1
        return Transitions.join(parts) if parts else None

    def state(self) -> State:
        steps = Transitions.join(self._parts).columns() if self._parts else None
        return {"steps": steps, "seen": self._seen, "stride": self._stride}

    def restore(self, state: State) -> None:
        self._parts = [Transitions(**state["steps"])] if state["steps"] else []
        self._seen, self._stride = state["seen"], state["stride"]

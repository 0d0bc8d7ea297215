"""The baseline: samples of the agent's usual play. "Good" means better than that play."""

import hashlib
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from engine.data.serialisation import load_state, save_state
from engine.data.transitions import Array, Transitions

MOST_HELD = 64  # samples kept in memory; live play older than that has long left the screen


class BaselineClips:
    """A folder of baseline samples. Each is a list of segments, named by a hash of its content."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._held: dict[str, dict[str, Array]] = {}
        self._lock = threading.Lock()

    def keep(self, segments: Sequence[Transitions]) -> str:
        """Store a sample, and return its name."""
        self.save(name := self.hold(segments))
        return name

    def hold(self, segments: Sequence[Transitions]) -> str:
        """Keep a sample in memory, in case a label refers to it later, and return its name."""
        # Within a segment each next observation is the following row, so only the last is kept.
        sample = {
            "lengths": np.array([len(segment) for segment in segments]),
            "observations": np.concatenate([segment.observations for segment in segments]),
            "actions": np.concatenate([segment.actions for segment in segments]),
            "last": np.stack([segment.next_observations[-1] for segment in segments]),
        }
        name = hashlib.sha256(b"".join(a.tobytes() for a in sample.values())).hexdigest()[:16]
        with self._lock:
            self._held[name] = sample
            if len(self._held) > MOST_HELD:
                del self._held[next(iter(self._held))]
        return name

    def save(self, name: str) -> None:
        """Move a held sample from memory to disk, if it is not there already."""
        with self._lock:
            if name in self._held and not self._path(name).exists():
                self.folder.mkdir(exist_ok=True)
                save_state(self._path(name), self._held[name])
            self._held.pop(name, None)

    def load(self, name: str) -> list[Transitions]:
        """The sample's segments, or none if it is lost or damaged: its labels are still usable."""
        try:
            sample = load_state(self._path(name))
        except (FileNotFoundError, ValueError):
            return []
        last = np.cumsum(sample["lengths"]) - 1
        following = np.roll(sample["observations"], -1, axis=0)
        following[last] = sample["last"]
        cuts = np.isin(np.arange(len(following)), last)
        steps = Transitions(
            sample["observations"], sample["actions"], following, np.zeros_like(cuts), cuts
        )
        return [steps[rows] for rows in steps.episodes()]

    def _path(self, name: str) -> Path:
        return self.folder / f"{Path(name).name}.safetensors"

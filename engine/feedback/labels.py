"""A label: a key and the steps that it judges. It is self-contained, so it can train any run."""

from dataclasses import dataclass
from typing import Literal

from engine.config.settings import Mode
from engine.feedback.clips import Clip

Kind = Literal["rating", "outcome", "choice"]
Key = Literal["good", "bad", "goal", "failed", "left", "right", "equal"]

VERDICTS: dict[Key, tuple[Kind, int]] = {
    "good": ("rating", 1),
    "bad": ("rating", -1),
    "goal": ("outcome", 1),
    "failed": ("outcome", -1),
    "left": ("choice", 1),
    "right": ("choice", -1),
    "equal": ("choice", 0),
}


@dataclass(frozen=True)
class Label:
    id: int
    key: Key
    clips: tuple[Clip, ...]  # two for a choice, else one; never with the true reward
    by: str  # "person", or the simulated teacher's name
    mode: Mode
    time: float  # seconds since the epoch
    step: int  # how far the run had trained when the clips were played
    usual: str | None  # names the sample of the agent's play at that time; see `baseline_clips`

    @property
    def whole(self) -> bool:
        return bool(self.players)

    @property
    def players(self) -> tuple[str, ...]:
        """The policies that played its whole episodes, if it judges any."""
        return tuple(clip.played_by for clip in self.clips if clip.played_by)

    @property
    def kind(self) -> Kind:
        return VERDICTS[self.key][0]

    @property
    def verdict(self) -> int:
        """+1 for good, goal or left; -1 for bad, failed or right; 0 for equal."""
        return VERDICTS[self.key][1]

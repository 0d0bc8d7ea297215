"""A label: a key and the steps that it judges. It is self-contained, so it can train any run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from engine.config.settings import Mode
from engine.feedback.clips import Clip
from engine.feedback.quantities import Quantity

Kind = Literal["rating", "outcome", "choice", "reason"]
Key = Literal["good", "bad", "goal", "failed", "left", "right", "equal", "more", "less", "neither"]

VERDICTS: dict[Key, tuple[Kind, int]] = {
    "good": ("rating", 1),
    "bad": ("rating", -1),
    "goal": ("outcome", 1),
    "failed": ("outcome", -1),
    "left": ("choice", 1),
    "right": ("choice", -1),
    "equal": ("choice", 0),
    "more": ("reason", 1),
    "less": ("reason", -1),
    "neither": ("reason", 0),
}


@dataclass(frozen=True)
class Label:
    id: int
    key: Key
    clips: tuple[Clip, ...]  # two for a choice, none for a reason; never with the true reward
    by: str  # the trainer's name, or "person" where none was given
    mode: Mode
    time: float  # seconds since the epoch
    step: int  # how far the run had trained when the clips were played
    usual: str | None  # names the sample of the agent's play at that time; see `baseline_clips`
    quantity: Quantity | None = None  # what a reason is about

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
        """+1 for good, goal, left or more; -1 for their opposites; 0 for equal or neither."""
        return VERDICTS[self.key][1]


def failed_time_outs(labels: Sequence[Label]) -> float:
    """The chance that an episode which runs out of time has failed. Unless told, it has."""
    alone = (x for x in labels if len(x.players) == 1)
    verdicts = [x.verdict for x in alone if not x.clips[0].terminated]
    return (1 + verdicts.count(-1)) / (1 + len(verdicts))

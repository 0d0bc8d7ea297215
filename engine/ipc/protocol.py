"""The messages between an engine and its clients. None holds a tensor or a simulator.

A client sends commands, and each gets one answer of the type that it names. The engine does not
remember what it showed, so a key is sent together with the steps that it judges.
"""

from dataclasses import dataclass, field
from typing import ClassVar, Generic, Literal, Self, TypeVar

from engine.config.settings import PERSON, Mode
from engine.data.transitions import Array, Transitions
from engine.feedback.clips import Clip
from engine.feedback.labels import Key, Label
from engine.feedback.quantities import Quantity
from engine.feedback.trainers import Trainer
from engine.runs.progress import Progress
from engine.runs.verdict import Verdict
from engine.scenes.rendered_clip import RenderedClip

Answer = TypeVar("Answer", covariant=True)
Channel = Literal["keys", "display", "model", "evaluation", "rig"]
CHANNELS: tuple[Channel, ...] = ("keys", "display", "model", "evaluation", "rig")
Which = Literal["first", "newest", "result"] | int  # one of a run's policies, or a snapshot's step
SLIP_CHANCE = 0.2
# Python's thread switch interval. A key crosses several threads, and by default could wait 5 ms at
# each.
SWITCH_SECONDS = 0.0005
LEAVE_SECONDS = 10.0  # how long a client waits for the answer to `Leave`


class Command(Generic[Answer]):
    """A request to the engine. Each channel runs its commands in order, apart from the others."""

    channel: ClassVar[Channel] = "keys"


@dataclass(frozen=True)
class Status:
    """Sent to every client whenever it changes. A newer one supersedes an older."""

    progress: Progress
    patient: bool  # whether training waits for a person's keys
    open: bool  # whether there is any play to judge yet
    rig: Literal["moving", "resting", "paused"] | None = None  # None unless the task is one


@dataclass(frozen=True)
class Ended:
    """An engine's last message. A client makes up one of its own if the engine vanishes."""

    reason: Literal["finished", "stopped", "idle", "failed", "lost"]
    message: str = ""


@dataclass(frozen=True)
class Reply:
    ticket: int
    answer: object = None
    error: Exception | None = None


@dataclass(frozen=True)
class Welcome:
    pid: int
    mode: Mode | None  # of the newest label that this trainer gave
    demos_return: float | None
    returns: list[tuple[int, float]]  # (steps, true return) over the run so far


@dataclass(frozen=True)
class Entry:
    """A summary of a label, without its steps."""

    id: int
    key: Key
    by: str
    mode: Mode
    time: float
    steps: int
    agreement: float | None = None  # the probability of this key, predicted from the other labels
    statement: str = ""  # what a label on a reason says
    outdated: bool = False  # whether the model has let it go, for a newer wish

    @property
    def slip(self) -> bool:
        """Whether the other labels make this one look like a mistake."""
        return self.agreement is not None and self.agreement < SLIP_CHANCE

    @classmethod
    def of(cls, label: Label, statement: str = "") -> Self:
        steps = len(label.clips[0].steps) if label.clips else 0
        return cls(label.id, label.key, label.by, label.mode, label.time, steps, None, statement)


@dataclass(frozen=True)
class Reason:
    """One thing that the learned reward depends on."""

    likes: bool
    phrase: str  # what it likes or dislikes
    share: float  # of the reward's variation over recent play, due to this
    span: tuple[float, float]
    curve: list[float]  # the reward across that span
    quantity: Quantity | None = None
    key: Key = "more"  # which, said of that quantity, confirms it
    answer: Key | None = None  # the latest that was said of it


@dataclass(frozen=True)
class Insight:
    reasons: list[Reason]
    predicted: int  # how many of the `recent` newest keys the model predicts from the others
    recent: int
    slips: list[Entry]
    confidence: float
    goals: int  # how many of the recent play's `endings` the model classes as the goal
    endings: int
    images: bool = False  # If the task observes images, there are never any reasons.
    answerable: bool = False  # whether the model heeds labels on reasons
    said: list[Entry] = field(default_factory=list)  # those labels
    trainers: list[Trainer] = field(default_factory=list)
    outdated: int = 0  # how many labels the model has let go, for a newer wish


@dataclass(frozen=True)
class Evaluation:
    mean: float
    std: float
    interval: tuple[float, float] | None  # 95%, for the mean
    cut: int  # how many episodes of an endless task were stopped
    cut_at: int  # the step at which they were
    success_rate: float | None = None


@dataclass(frozen=True)
class Hello(Command[Welcome]):
    pass


@dataclass(frozen=True)
class Join(Command[list[int]]):
    """Count this client as a teacher. Answered with the ids that it may undo or redo."""

    # The labels that this client gave to an earlier engine. With None, it takes over those that
    # its trainer gave at consoles that have left.
    own: tuple[int, ...] | None = None
    by: str = PERSON


@dataclass(frozen=True)
class Leave(Command[int]):
    """Answered with how many teachers are still attached."""


@dataclass(frozen=True)
class AddLabel(Command[Entry]):
    """Answered once the label is on disk."""

    key: Key
    clips: tuple[Clip, ...]
    mode: Mode = "clips"
    by: str = PERSON
    quantity: Quantity | None = None  # for a reason, which has no clips


@dataclass(frozen=True)
class SetAside(Command[int]):
    """Take a trainer's labels out of force, or bring them back. Answered with how many."""

    by: str
    back: bool = False


@dataclass(frozen=True)
class Change(Command[Entry]):
    id: int
    key: Key


@dataclass(frozen=True)
class Remove(Command[Entry]):
    id: int | None = None  # None: this client's newest


@dataclass(frozen=True)
class Restore(Command[Entry]):
    """Bring back the label that this client removed last."""


@dataclass(frozen=True)
class Finish(Command[None]):
    pass


@dataclass(frozen=True)
class Extend(Command[None]):
    steps: int
    labels: int


@dataclass(frozen=True)
class ReturnTo(Command[None]):
    """Go on training from a snapshot or, if the run has finished, make it the result."""

    step: int


@dataclass(frozen=True)
class CheckNow(Command[None]):
    """Ask about so many more pairs of whole episodes, in a run that has finished."""

    labels: int


@dataclass(frozen=True)
class Stop(Command[None]):
    """Save and exit. `Ended` follows once that is done."""


@dataclass(frozen=True)
class AddDemonstration(Command[bool]):
    """Store the steps of one episode that the trainer changed. They need not be consecutive.

    Answered, once they are saved, with whether the run learns from them.
    """

    steps: Transitions


@dataclass(frozen=True)
class Questions(Command[list[tuple[RenderedClip, ...]]]):
    """The clips, or pairs of clips, whose answers would teach the most."""

    channel = "model"
    count: int
    pairs: bool = False
    checks: bool = False  # While a check is under way, give its whole episodes instead.


@dataclass(frozen=True)
class Score(Command[Array]):
    """Each step's learned reward, as of the newest label."""

    channel = "model"
    steps: Transitions


@dataclass(frozen=True)
class Standing(Command[tuple[Verdict, list[int]]]):
    """The run's result as it stands, and the steps of its snapshots."""

    channel = "model"


@dataclass(frozen=True)
class History(Command[list[Entry]]):
    channel = "model"


@dataclass(frozen=True)
class Explain(Command[Insight]):
    channel = "model"


@dataclass(frozen=True)
class Quantities(Command[dict[str, Quantity]]):
    """What a trainer may name as a reason, by its name."""

    channel = "model"


@dataclass(frozen=True)
class Evaluate(Command[Evaluation | None]):
    """The true return, as `gairl eval` finds it. None where the task has no reward."""

    channel = "evaluation"
    policy: Which
    episodes: int = 100

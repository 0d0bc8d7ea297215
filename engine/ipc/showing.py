"""The commands that ask an engine for something to show. And those that steer a rig."""

from dataclasses import dataclass

from engine.envs.teleoperation import SLOWED, Controls, Steering
from engine.feedback.standings import Tally
from engine.ipc.protocol import Command, Which
from engine.runs.progress import Estimate
from engine.scenes.rendered_clip import RenderedClip

NEWEST = -1  # for `Watch`: from the start of the rig's newest episode


@dataclass(frozen=True)
class Evidence:
    """What there is to say of how teaching is going."""

    recent_return: Estimate | None  # None until an episode has ended, or with no reward
    latest_check: Tally  # of the policy that was last set against the start
    checked_at: int = 0  # the step of that check


@dataclass(frozen=True)
class ShowEvidence(Command[Evidence]):
    channel = "display"


@dataclass(frozen=True)
class StepSeconds(Command[float]):
    """How much of the task's own time a step takes."""

    channel = "display"


@dataclass(frozen=True)
class ShowTypical(Command[RenderedClip]):
    """A clip that is typical of the agent's recent play."""

    channel = "display"


@dataclass(frozen=True)
class ShowEpisode(Command[RenderedClip]):
    """A whole episode of the newest policy."""

    channel = "display"


@dataclass(frozen=True)
class ShowDemonstration(Command[RenderedClip | None]):
    """The start of one of the run's demonstrations, if it has any."""

    channel = "display"
    episode: int = 0


@dataclass(frozen=True)
class Play(Command[RenderedClip]):
    """The next steps of this client's own copy of the environment, up to an episode's end."""

    channel = "display"
    steps: int


@dataclass(frozen=True)
class Drive(Command[Controls]):
    """Ask for the keys that drive the task, or correct its agent."""

    channel = "display"


@dataclass(frozen=True)
class WindBack(Command[None]):
    """Rewind this client's environment to just after the first `keep` steps that it played."""

    channel = "display"
    keep: int


@dataclass(frozen=True)
class Act(Command[RenderedClip]):
    """One step of this client's environment: the agent's action, as `steering` changes it."""

    channel = "display"
    steering: Steering


@dataclass(frozen=True)
class Watch(Command[tuple[int, RenderedClip] | None]):
    """A rig's steps from this number on, up to an episode's end, after the number of the first.

    Only the newest are kept, so that number may be higher. None if there are none yet.
    """

    channel = "display"
    first: int = NEWEST


@dataclass(frozen=True)
class Pause(Command[None]):
    """Stop a rig before its next step, or let it go on. It waits behind no key and no picture."""

    channel = "rig"
    paused: bool = True


@dataclass(frozen=True)
class Steer(Command[None]):
    """Slow a rig, and change its actions until its episode ends. None gives the controls back."""

    channel = "rig"
    steering: Steering | None
    steps_per_second: float = SLOWED


@dataclass(frozen=True)
class ShowLabel(Command[tuple[RenderedClip, ...]]):
    channel = "display"
    id: int


@dataclass(frozen=True)
class Compare(Command[tuple[RenderedClip, RenderedClip]]):
    """An episode of the run's first policy and one of another, from the same start."""

    channel = "display"
    episode: int = 0
    policy: Which = "result"

"""The commands behind a console's camera keys. Most views need none: it draws them itself."""

from dataclasses import dataclass

from engine.feedback.clips import Clip
from engine.ipc.protocol import Command


@dataclass(frozen=True)
class OwnPictures(Command[list[bytes | None]]):
    """A PNG for each step, from the task's own `render()`."""

    channel = "display"
    clip: Clip

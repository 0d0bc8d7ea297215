"""Plays the demonstrations in turn, while the engine starts and runs behaviour cloning."""

from collections.abc import Callable

from engine.feedback.clips import Clip
from engine.feedback.labels import Key
from engine.ipc.showing import ShowDemonstration
from engine.scenes.rendered_clip import RenderedClip
from gairl_tui.playback.mode import Declined, Hint, Loop, Request


class DemoPlayback(Loop):
    def __init__(self, request: Request) -> None:
        super().__init__()
        self._request, self._episode = request, 0
        request(ShowDemonstration(), self._arrived)

    def prompt(self, paused: bool) -> tuple[str, list[Hint]]:
        if self.rendered_clips:
            return "A demonstration, while the engine starts. The agent follows in a moment.", []
        return "The engine is starting…", []

    def step(self, by: int) -> bool:
        if by > 0 and self.position == self.length - 1:
            self._episode += 1
            self._request(ShowDemonstration(self._episode), self._arrived)
        return super().step(by)

    def judge(self, key: Key, seen: float, paused: bool) -> tuple[Clip, ...]:
        raise Declined("The agent is not on screen yet.")

    def rescore(self, request: Request, done: Callable[[], object]) -> None:
        done()

    def _arrived(self, rendered: RenderedClip | None) -> None:
        if rendered:
            self.load([rendered], ["Demonstration"])

"""The console's buffer of live play: this episode, the one before, and a few steps ahead."""

import math
import time
from collections.abc import Callable

import numpy as np

from engine.data.transitions import Array
from engine.ipc.protocol import Command, Score
from engine.ipc.showing import NEWEST, Watch
from engine.scenes.rendered_clip import RenderedClip
from gairl_tui.playback.mode import Picture, Request, ending_at

LONGEST = 3000  # steps that can be rewound
LAPSE_SECONDS = 2.0  # without following a rig, after which its older steps are passed over

Arrived = Callable[[RenderedClip], object]


class LiveBuffer:
    """Buffers live steps. Like the engine, it numbers them from the first sent to this console."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._rendered: RenderedClip | None = None
        self.first = 0  # the oldest step that is still held
        self.position = self.furthest = -1  # the step on screen, and the newest shown so far
        self.version = 0
        self.fetching = False
        self._cuts = 0
        self._followed_at = -math.inf

    @property
    def stop(self) -> int:
        return self.first + len(self._rendered or ())

    @property
    def at_end(self) -> bool:
        """Whether the step on screen is the last of an episode."""
        return self.position >= self.first and bool(self.at(self.position).steps.ends[0])

    def __getitem__(self, steps: slice) -> RenderedClip:
        assert self._rendered is not None
        return self._rendered[steps.start - self.first : steps.stop - self.first]

    def at(self, step: int) -> RenderedClip:
        return self[step : step + 1]

    def episode(self, step: int) -> range:
        """The buffered steps of the episode that `step` is in."""
        assert self._rendered is not None
        stops = np.flatnonzero(self._rendered.steps.ends) + self.first + 1
        before, after = stops[stops <= step], stops[stops > step]
        return range(int(before.max(initial=self.first)), int(after.min(initial=self.stop)))

    def fetch(self, command: Command[RenderedClip], then: Arrived = lambda _: None) -> None:
        def arrived(rendered: RenderedClip) -> None:
            if cuts == self._cuts:
                self._append(rendered)
                then(rendered)

        if not self.fetching:
            self.fetching, cuts = True, self._cuts
            self._request(command, arrived)

    def follow_rig(self, then: Arrived = lambda _: None) -> None:
        """Fetch a rig's next steps, if it has taken any. They are numbered as it numbers them."""

        def arrived(found: tuple[int, RenderedClip] | None) -> None:
            self.fetching = False
            if found:
                first, rendered = found
                held = self._rendered
                if not held or first != self.stop or (rendered.start == 0) != held.steps.ends[-1]:
                    self._rendered, self.first = None, first  # These do not follow those held.
                    self.cut(first)
                self._append(rendered)
                then(rendered)

        if not self.fetching:
            now, before = time.monotonic(), self._followed_at
            self.fetching, self._followed_at = True, now
            self._request(Watch(self.stop if now < before + LAPSE_SECONDS else NEWEST), arrived)

    def seek(self, step: int) -> bool:
        if not self.first <= step < self.stop:
            return False
        self.position, self.furthest = step, max(step, self.furthest)
        self.version += 1
        return True

    def cut(self, stop: int) -> None:
        """Forget the steps from `stop` on, and any that are on their way."""
        self._rendered = self[self.first : stop] if stop > self.first else None
        self.first = min(self.first, stop)
        self.position = self.furthest = stop - 1
        self.fetching = False
        self._cuts += 1
        self.version += 1

    def pictures(self, title: str) -> list[Picture]:
        if self.position < self.first:
            return []
        episode = self.episode(self.position)
        rendered = self[episode.start : min(episode.stop, self.furthest + 1)]
        row = self.position - episode.start
        return [
            Picture(
                title, rendered.scenes[row], rendered.rewards, row, ending_at(rendered, row), True
            )
        ]

    def rescore(self, done: Callable[[], object]) -> None:
        def keep(rewards: Array) -> None:
            if cuts == self._cuts and (held := rewards[self.first - first :]).size:
                self[self.first : self.first + len(held)].rewards[:] = held
                self.version += 1
            done()

        if self._rendered is None:
            done()
        else:
            first, cuts = self.first, self._cuts
            self._request(Score(self._rendered.steps), keep)

    def _append(self, rendered: RenderedClip) -> None:
        self._rendered, self.fetching = (
            RenderedClip.join([self._rendered, rendered] if self._rendered else [rendered]),
            False,
        )
        if self.position > self.first:
            before = self.episode(max(self.first, self.episode(self.position).start - 1))
            first = max(before.start, self.position - LONGEST)
            self._rendered, self.first = self[first : self.stop], first

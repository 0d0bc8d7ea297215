"""Recording demonstrations from scratch, with no run and no engine."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, ClassVar

from textual.content import Content

from engine.data.transitions import Transitions
from engine.envs.teleoperation import Controls
from engine.ipc.protocol import Command
from gairl_tui import wording
from gairl_tui.playback.driving import Recording
from gairl_tui.playback.mode import Hint
from gairl_tui.screens.playing import PLAYBACK_HINTS, Playing, keys


class RecordScreen(Playing):
    """Records episodes. `simulate` answers commands; `save` gets all episodes after each one."""

    BINDINGS: ClassVar = keys(discard="u", quit="q")

    def __init__(
        self,
        name: str,
        controls: Controls,
        simulate: Callable[[Command[Any]], object],
        save: Callable[[Transitions], object],
        rig: bool = False,
    ) -> None:
        def send(command: Command[Any]) -> Future[Any]:
            answer: Future[Any] = Future()
            answer.set_result(simulate(command))
            return answer

        super().__init__(send)
        self.file_name, self.controls, self.save = name, controls, save
        self.episodes: list[Transitions] = []
        self._rig = rig
        self.speed = controls.steps_per_second

    def on_mount(self) -> None:
        self.playback = self.driving = Recording(self.request, self.controls, self._keep, self._rig)
        self.app.key_takers.append(self.steer)
        self.say("[ slows time down.")

    def heading(self) -> Content:
        return Content(
            f"Recording {self.file_name}: {wording.plural(len(self.episodes), 'episode')}"
        )

    def offered(self) -> tuple[list[Hint], list[Hint]]:
        return [("u", "discard this episode"), *PLAYBACK_HINTS[::2], *self.camera_hints()], [
            ("q", "save and quit")
        ]

    def action_discard(self) -> None:
        self.say(f"Discarded {wording.plural(self.driving.discard(), 'step')}.")

    def action_quit(self) -> None:
        self.driving.hand_in()
        self.app.leave(None)

    def _keep(self, episode: Transitions) -> None:
        episode.truncations[-1] = not episode.terminations[-1]
        self.episodes.append(episode)
        self.save(Transitions.join(self.episodes))
        self.confirm(f"Episode {len(self.episodes)} saved: {wording.plural(len(episode), 'step')}")

"""The end of a run: its first policy and its result side by side, and their evaluation."""

from typing import ClassVar, Literal

from textual.app import ComposeResult
from textual.content import Content

from engine.ipc import protocol, showing
from engine.ipc.protocol import Evaluation
from engine.scenes.rendered_clip import RenderedClip
from gairl_tui import wording
from gairl_tui.playback.mode import Hint, Loop
from gairl_tui.screens.playing import PLAYBACK_HINTS, Playing, Send, keys
from gairl_tui.widgets.lines import Lines
from gairl_tui.wording import MUTED

EPISODES = 100
_NAMES = {"result": "after", "first": "before", "demos": "demonstrations"}

Which = Literal["first", "result"]


class Closing(Playing):
    """The closing screen. It is dismissed with "extend", "quit", or "" to go back."""

    BINDINGS: ClassVar = keys(next="n", extend="e", quit="q,d", back="escape,f")

    def __init__(self, send: Send, run_name: str, reward_name: str) -> None:
        super().__init__(send, reward_name)
        self.run_name, self.scores = run_name, Lines(id="scores")
        self.scores.border_title = f"True return over {EPISODES} frozen episodes"
        self._episode = 0
        self._results: dict[str, str] = dict.fromkeys(("first", "result", "demos"), "playing…")
        self._cuts: dict[str, int] = {}

    def body(self) -> ComposeResult:
        yield self.monitors
        yield self.scores

    def heading(self) -> Content:
        return wording.assemble(self.run_name, "  ", ("finished", "bold $success"))

    def question(self) -> tuple[str, list[Hint]]:
        return "Training has finished, and the run is saved.", [("e", "extend it"), ("q", "quit")]

    def offered(self) -> tuple[list[Hint], list[Hint]]:
        return [("n", "another episode"), *PLAYBACK_HINTS], [("f", "back"), ("q", "quit")]

    def on_mount(self) -> None:
        self._compare()
        self.request(protocol.Hello(), lambda hello: self._tell("demos", hello.demos_return))
        self._evaluate("result")
        self._evaluate("first")

    def action_next(self) -> None:
        if not self.repeating:
            self._episode += 1
            self._compare()

    def action_extend(self) -> None:
        self.dismiss("extend")

    def action_quit(self) -> None:
        self.dismiss("quit")

    def action_back(self) -> None:
        self.dismiss("")

    def _compare(self) -> None:
        def arrived(rendered_clips: tuple[RenderedClip, RenderedClip]) -> None:
            self.playback = Loop(rendered_clips, ["Before", "After"])

        self.request(showing.Compare(self._episode), arrived)

    def _evaluate(self, which: Which) -> None:
        def arrived(found: Evaluation | None) -> None:
            if found is None or found.interval is None:
                self._tell(which, None)
            else:
                std, low, high = map(wording.figure, (found.std, *found.interval))
                self._tell(which, found.mean, f"  spread {std}, 95% interval {low} to {high}")
                if found.cut:
                    self._tell_cut(which, found)

        self.request(protocol.Evaluate(which, EPISODES), arrived, lambda _: self._tell(which, None))

    def _tell_cut(self, which: Which, found: Evaluation) -> None:
        self._cuts[which] = found.cut
        counts = ", ".join(f"{count} {_NAMES[key]}" for key, count in self._cuts.items())
        self.scores.border_subtitle = f"Episodes cut at {found.cut_at:,} steps: {counts}"

    def _tell(self, which: str, mean: float | None, detail: str = "") -> None:
        self._results[which] = f"{wording.figure(mean):>8}{detail}"
        self.scores.put(
            *(
                wording.assemble(
                    (f"{name:16}", MUTED), (self._results[key], "bold" * (key == "result"))
                )
                for key, name in _NAMES.items()
            )
        )

"""The end of a run: its verdict, its first policy beside its result, and their evaluation."""

from typing import ClassVar, Literal

from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Static

from engine.ipc import protocol, showing
from engine.ipc.protocol import Evaluation
from engine.runs.verdict import Verdict
from engine.scenes.rendered_clip import RenderedClip
from gairl_tui import wording
from gairl_tui.playback.mode import Hint, Loop
from gairl_tui.screens.paced import Paced
from gairl_tui.screens.playing import PLAYBACK_HINTS, Send, keys
from gairl_tui.widgets.lines import Lines
from gairl_tui.wording import MUTED

EPISODES = 100
GLIMPSE = 10  # episodes that are played first, since a slow simulator takes minutes over them all
_NAMES = {"result": "after", "first": "before", "demos": "demonstrations"}

Which = Literal["first", "result"]
Choice = Literal["extend", "compare", "snapshots", "quit", "back"]


class Closing(Paced):
    """The closing screen. It is dismissed with a `Choice`."""

    BINDINGS: ClassVar = keys(
        next="n", extend="e", compare="c", snapshots="b", quit="q,d", back="escape,f"
    )

    def __init__(self, send: Send, run_name: str, checks: bool, rig: bool = False) -> None:
        """`checks` says whether the trainer can be asked to compare whole episodes."""
        super().__init__(send)
        self.run_name, self.checks, self.rig = run_name, checks, rig
        self.verdict, self.scores = Static(id="verdict"), Lines(id="scores")
        self.scores.border_title = f"True return over {EPISODES} frozen episodes"
        self._episode = 0
        self._style = "bold"
        self._results: dict[str, str] = dict.fromkeys(("first", "result", "demos"), "playing…")
        self._cuts: dict[str, int] = {}

    def body(self) -> ComposeResult:
        yield self.verdict
        yield self.monitors
        yield self.scores

    def heading(self) -> Content:
        return wording.assemble(self.run_name, "  ", ("finished", self._style))

    def question(self) -> tuple[str, list[Hint]]:
        compare = [("c", "compare more, blind")] * self.checks
        return "The run is saved.", [*compare, ("e", "extend it"), ("b", "snapshots")]

    def offered(self) -> tuple[list[Hint], list[Hint]]:
        watching = [("n", "another episode"), *PLAYBACK_HINTS, *self.camera_hints()]
        return watching, [("f", "back"), ("q", "quit")]

    def on_mount(self) -> None:
        self.request(protocol.Standing(), lambda standing: self._pronounce(standing[0]))
        self.ask_step_seconds()
        self._show_episode()
        self.request(protocol.Hello(), lambda hello: self._tell("demos", hello.demos_return))
        if self.rig:
            self.scores.display = False
            self.say(
                "The rig is not moved to score the result. To do that, quit and use gairl eval."
            )
        else:
            counts = [GLIMPSE, EPISODES] if GLIMPSE < EPISODES else [EPISODES]
            self._evaluate([(which, count) for count in counts for which in ("result", "first")])

    def action_next(self) -> None:
        if not self.repeating:
            self._episode += 1
            self._show_episode()

    def action_extend(self) -> None:
        self.dismiss("extend")

    def action_compare(self) -> None:
        if self.checks:
            self.dismiss("compare")
        else:
            self.complain("This run does not ask you about whole episodes. Try gairl compare.")

    def action_snapshots(self) -> None:
        self.dismiss("snapshots")

    def action_quit(self) -> None:
        self.dismiss("quit")

    def action_back(self) -> None:
        self.dismiss("back")

    def _pronounce(self, verdict: Verdict) -> None:
        self._style = "bold $success" if verdict.shown else "bold $warning"
        self.verdict.update(Content.styled(verdict.words, self._style))

    def _show_episode(self) -> None:
        def arrived(rendered_clips: tuple[RenderedClip, RenderedClip]) -> None:
            self.playback = Loop(rendered_clips, ["Before", "After"])

        def none_stored(_: str) -> None:
            self.monitors.visible = False

        self.request(showing.Compare(self._episode), arrived, none_stored if self.rig else None)

    def _evaluate(self, waiting: list[tuple[Which, int]]) -> None:
        (which, episodes), *later = waiting

        def arrived(found: Evaluation | None) -> None:
            if found is None and episodes < EPISODES:  # A rare reward may yet come.
                return self._evaluate(later)
            if found is None and which == "result":
                self.scores.display = False
                self.say("The task gives no reward, so only comparisons can show what is better.")
                return
            detail = wording.sureness(found) if found else ""
            so_far = f"from the first {episodes}; playing on…"
            self._tell(
                which, found.mean if found else None, so_far if episodes < EPISODES else detail
            )
            if found and found.cut:
                self._tell_cut(which, found)
            if later:
                self._evaluate(later)

        def failed(reason: str) -> None:
            self._tell(which, None)
            self._tell("first", None)
            self.complain(reason)

        self.request(protocol.Evaluate(which, episodes), arrived, failed)

    def _tell_cut(self, which: Which, found: Evaluation) -> None:
        self._cuts[which] = found.cut
        counts = ", ".join(f"{count} {_NAMES[key]}" for key, count in self._cuts.items())
        self.scores.border_subtitle = f"Episodes cut at {found.cut_at:,} steps: {counts}"

    def _tell(self, which: str, mean: float | None, detail: str = "") -> None:
        self._results[which] = f"{wording.figure(mean):>8}  {detail}"
        self.scores.put(
            *(
                wording.assemble(
                    (f"{name:16}", MUTED), (self._results[key], "bold" * (key == "result"))
                )
                for key, name in _NAMES.items()
            )
        )

"""The screen that lists a run's snapshots, to watch one, evaluate it or return to it."""

import shlex
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import OptionList

from engine.ipc import protocol, showing
from engine.ipc.protocol import Evaluation, Which
from engine.runs.verdict import Verdict
from engine.scenes.rendered_clip import RenderedClip
from gairl_tui import wording
from gairl_tui.playback.mode import Hint, Loop
from gairl_tui.screens.paced import Paced
from gairl_tui.screens.playing import PLAYBACK_HINTS, Send, keys
from gairl_tui.widgets.lines import Lines
from gairl_tui.wording import MUTED

EPISODES = 30


class Snapshots(Paced):
    """It is dismissed with True if the trainer returned to a snapshot."""

    AUTO_FOCUS = "OptionList"
    BINDINGS: ClassVar = keys(next="n", evaluate="e", offer="r", agree="y", back="escape,b,q")

    def __init__(self, send: Send, folder: Path, finished: bool) -> None:
        super().__init__(send)
        self.folder, self.finished = folder, finished
        self.policies: list[Which] = []  # newest first
        self.list = OptionList()
        self.list.border_title = "Snapshots"
        self.evaluation, self.export = Lines(id="evaluation"), Lines(id="export")
        self._evaluations: dict[Which, str] = {}
        self._episode, self._fetching = 0, False
        self._offered: Which | None = None  # the snapshot whose return awaits confirmation

    @property
    def policy(self) -> Which | None:
        return None if (row := self.list.highlighted) is None else self.policies[row]

    def body(self) -> ComposeResult:
        with Horizontal(id="body"):
            yield self.list
            yield self.monitors
        yield self.evaluation
        yield self.export

    def heading(self) -> Content:
        return Content("Snapshots")

    def question(self) -> tuple[str, list[Hint]]:
        if self._offered is not None:
            words = "Make {} the result?" if self.finished else "Go on training from {}?"
            answers = [("y", "yes"), ("n", "no")]
            return words.format(_name(self._offered)) + " Your labels are kept.", answers
        if self.policy is None:
            return "Looking for snapshots…", []
        return _name(self.policy).capitalize() + ":", [("e", "evaluate it"), ("r", "return to it")]

    def offered(self) -> tuple[list[Hint], list[Hint]]:
        watching = [("n", "another episode"), *PLAYBACK_HINTS, *self.camera_hints()]
        return [("↑ ↓", "choose"), *watching], [("b", "back")]

    def on_mount(self) -> None:
        self.ask_step_seconds()
        self.request(protocol.Standing(), lambda standing: self._listed(*standing))

    def on_option_list_option_highlighted(self) -> None:
        self._offered = None
        self.say()
        self._describe()
        self._watch()

    def action_next(self) -> None:
        if self._offered is not None:
            self._offered = None
        elif not self.repeating:
            self._episode += 1
            self._watch()

    def action_evaluate(self) -> None:
        if (policy := self.policy) is None or policy in self._evaluations:
            return

        def tell(words: str) -> None:
            self._evaluations[policy] = words
            self._describe()

        def failed(reason: str) -> None:
            del self._evaluations[policy]
            self._describe()
            self.complain(reason)

        tell(f"Playing {EPISODES} episodes…")
        self.request(protocol.Evaluate(policy, EPISODES), lambda x: tell(_evaluated(x)), failed)

    def action_offer(self) -> None:
        if self.policy == "newest":
            self.complain("That is the policy that the run has now.")
        else:
            self._offered = self.policy

    def action_agree(self) -> None:
        step, self._offered = self._offered, None
        if isinstance(step, int):
            self.request(protocol.ReturnTo(step), lambda _: self._leave(True))

    def action_back(self) -> None:
        if self._offered is None:
            self._leave(False)
        self._offered = None

    def _leave(self, returned: bool) -> None:
        if self.app.screen is self:
            self.dismiss(returned)

    def _listed(self, verdict: Verdict, steps: list[int]) -> None:
        self.policies = ["newest", *reversed(steps)]
        result: Which = "newest" if verdict.last else verdict.step
        self.list.set_options(
            wording.assemble(_name(policy), (" result" * (policy == result), "bold"))
            for policy in self.policies
        )
        self.list.highlighted = self.policies.index(result) if result in self.policies else 0

    def _describe(self) -> None:
        if (policy := self.policy) is not None:
            name = f"{self.folder}@{'last' if policy == 'newest' else policy or 'first'}"
            self.evaluation.put(Content(self._evaluations.get(policy, "")))
            self.export.put(
                wording.assemble((f"gairl export {shlex.quote(name)} policy.onnx", MUTED))
            )

    def _watch(self) -> None:
        """Request one episode at a time, so that scrolling the list does not queue them up."""
        if (policy := self.policy) is None or self._fetching:
            return
        episode = self._episode

        def arrived(episodes: tuple[RenderedClip, RenderedClip]) -> None:
            self._fetching = False
            self.playback = Loop(episodes, ["The start", _name(policy).capitalize()])
            if (policy, episode) != (self.policy, self._episode):
                self._watch()

        def failed(reason: str) -> None:
            self._fetching, self.playback = False, Loop()
            self.complain(reason)

        self._fetching = True
        self.request(showing.Compare(episode, policy), arrived, failed)


def _name(policy: Which) -> str:
    return "the newest" if policy == "newest" else f"step {policy:,}" if policy else "the start"


def _evaluated(found: Evaluation | None) -> str:
    if found is None:
        return "The task gives no reward. gairl compare sets two snapshots against each other."
    cut = f", {found.cut} cut at {found.cut_at:,} steps" * bool(found.cut)
    mean = wording.figure(found.mean)
    return f"True return {mean} over {EPISODES} episodes{cut}: {wording.sureness(found)}"

"""The start screen: a new run's task, method and demonstrations, or an earlier run."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import Future
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Input, OptionList

from engine.config.methods import METHODS
from engine.config.tasks import TASKS
from engine.envs.workers import Worker
from engine.errors import InputError, RunError
from engine.launch.options import Options
from engine.runs.address import is_live
from engine.runs.folder import Run
from engine.service.preview import Preview, Previewer
from gairl_tui import wording
from gairl_tui.playback.mode import Hint, Loop
from gairl_tui.screens.overlays import Help
from gairl_tui.screens.playing import Playing
from gairl_tui.widgets.lines import Lines

TYPING_SECONDS = 0.25  # A choice is previewed once it has been unchanged this long.


class Start(Playing):
    """The start screen. It exits with the `Options` of a new run, or with an earlier `Run`."""

    AUTO_FOCUS = "#tasks"
    # Without priority, so that the path of the demonstrations can hold any character.
    BINDINGS: ClassVar = [Binding("q", "quit"), Binding("question_mark", "help")]

    def __init__(self, runs: Sequence[Run]) -> None:
        super().__init__(lambda _: Future())
        self.runs = runs
        self.tasks = OptionList(*TASKS, id="tasks")
        self.methods = OptionList(*METHODS, id="methods")
        self.demos = Input(placeholder="the bundled ones, or type a path", select_on_focus=False)
        self.earlier = OptionList(*map(_run_line, runs))
        self.about = Lines(id="about")
        self.tasks.border_title, self.methods.border_title = "Task", "Method"
        self.demos.border_title, self.earlier.border_title = "Demonstrations", "Earlier runs"
        self._previewer = Worker(Previewer)
        self._checked: Options | None = None
        self._starting = False
        self._changed = asyncio.Event()

    @property
    def options(self) -> Options:
        return Options(
            list(TASKS)[self.tasks.highlighted or 0],
            method=list(METHODS)[self.methods.highlighted or 0],
            demos=self.demos.value.strip() or None,
            at_console=True,
        )

    def body(self) -> ComposeResult:
        with Horizontal(id="body"):
            with Vertical(id="choices"):
                yield from (self.tasks, self.methods)
                if self.runs:
                    yield self.earlier
            with Vertical():
                yield from (self.monitors, self.demos, self.about)

    def heading(self) -> Content:
        return Content("Show it a few demonstrations, then judge it with keys.")

    def question(self) -> tuple[str, list[Hint]]:
        if run := self._chosen_run():
            return f"Open {run.folder.name}?", [("enter", "attach")]
        return f"Start {self.options.task} with {self.options.method}?", [("enter", "start")]

    def offered(self) -> tuple[list[Hint], list[Hint]]:
        leave = [("ctrl+c", "quit")] if self.demos.has_focus else [("q", "quit"), ("?", "help")]
        return [("↑ ↓", "choose"), ("tab", "next box")], leave

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action in ("quit", "help") or not self.demos.has_focus

    def on_mount(self) -> None:
        self.tasks.highlighted = self.methods.highlighted = 0
        self.run_worker(self._keep_previewing())

    def on_unmount(self) -> None:
        self._previewer.close()

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        if event.option_list is not self.earlier:
            self.on_input_changed()

    def on_input_changed(self) -> None:
        self._starting = False
        self._describe("Looking…")
        self._changed.set()

    def on_option_list_option_selected(self) -> None:
        self.on_input_submitted()

    def on_input_submitted(self) -> None:
        if run := self._chosen_run():
            self.app.leave(run)
        elif self._checked == self.options:
            self.app.leave(self.options)
        else:
            self._starting = True
            self.say("Checking…")
            self._changed.set()

    def action_help(self) -> None:
        self.app.push_screen(Help())

    def action_quit(self) -> None:
        self.app.leave(None)

    def _chosen_run(self) -> Run | None:
        row = self.earlier.highlighted
        return self.runs[row] if self.earlier.has_focus and row is not None else None

    def _describe(self, words: Content | str) -> None:
        method = METHODS[str(self.options.method)]
        self.about.put(wording.assemble((method.name, "bold"), f": {method.summary}.\n", words))
        self.about.refresh(layout=True)  # It is as tall as its text.

    async def _keep_previewing(self) -> None:
        while await self._changed.wait():
            await asyncio.sleep(TYPING_SECONDS)
            self._changed.clear()
            options = self.options
            try:
                self._previewer.ask("look", options)
                preview: Preview = await asyncio.to_thread(self._previewer.answer)
            except (InputError, RunError) as error:
                if options == self.options:
                    self.playback = Loop()
                    self.about.put(wording.assemble((str(error), "$warning")))
                    self.about.refresh(layout=True)
                    self.say()
                continue
            if options == self.options:
                self._present(options, preview)

    def _present(self, options: Options, preview: Preview) -> None:
        self._checked = options
        self.playback = Loop([preview.rendered], ["Preview"]) if preview.rendered else Loop()
        keys = f" and {preview.labels} keys" * bool(preview.labels)
        budget = f"Budget: {wording.count(preview.steps)} steps{keys}."
        self._describe("\n".join([preview.demos, *preview.notes, budget]))
        if self._starting:
            self.app.leave(options)


def _run_line(run: Run) -> Content:
    return wording.assemble(run.folder.name, (" live" * is_live(run.folder), "bold $success"))

"""Checks and describes a run before it starts, in another process: simulators print on loading."""

import os
from contextlib import closing
from dataclasses import dataclass

from engine.launch.options import Options
from engine.scenes.rendered_clip import RenderedClip


@dataclass(frozen=True)
class Preview:
    steps: int
    labels: int
    demos: str  # a sentence about them
    rendered: RenderedClip | None = None
    notes: tuple[str, ...] = ()  # on how they were read


class Previewer:
    """Previews runs. It is built inside an `engine.envs.workers.Worker`."""

    def __init__(self) -> None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # The console is drawn there.

    def look(self, options: Options) -> Preview:
        """Describe the run, or raise InputError for whatever would keep it from starting."""
        from engine.launch.plan import plan_run
        from engine.service.clip_renderer import ClipRenderer

        plan = plan_run(options)
        settings, demos = plan.settings, plan.demos
        if demos is None:
            return Preview(settings.steps, settings.labels, "No demonstrations.")
        with closing(ClipRenderer(settings)) as renderer:
            rendered = renderer.preview(demos.steps, 0)
        return Preview(settings.steps, settings.labels, f"{demos.summary}.", rendered, demos.notes)

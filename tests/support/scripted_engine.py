"""An engine's side of the protocol with fixed answers, for testing screens without training."""

from concurrent.futures import Future
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from consoles import opened
from toy_tasks import counted, small

from engine.feedback.standings import Tally
from engine.ipc import protocol, showing
from engine.runs.progress import Estimate, Progress
from engine.runs.verdict import Verdict
from engine.scenes.geometry import Scene
from engine.scenes.rendered_clip import RenderedClip
from gairl_tui.screens.teach import Teach

TEACHING = Progress("improve", 30_000, 100_000, 12, 20, 100, 4, 6.0, 120.0, labels_kept=20)


def rendered(length, **fields):
    """A clip of blank scenes, which the reward model likes."""
    steps, rewards = counted(0, length), np.full(length, 0.5)
    return RenderedClip(steps, np.empty((length, 0)), [Scene()] * length, rewards, **fields)


class ScriptedEngine:
    """Stands in for a `Connection`. It keeps the commands that it was sent."""

    def __init__(self, mode="clips", **progress):
        settings = small(teacher="person", labels=100, mode=mode, check_share=0.2)
        self.run = SimpleNamespace(settings=settings, folder=Path("runs/lander-1"))
        self.progress, self.commands = replace(TEACHING, **progress), []
        self.verdict, self.check = Verdict(100_000, against_start=Tally(9, 1)), Tally()
        self.evaluation = protocol.Evaluation(251.0, 40.0, (243.0, 259.0), 0, 0)
        self.players = ("a", "b")

    def open(self, listener):
        self._listener = listener
        self.report()

    def report(self, **changes):
        self.progress = replace(self.progress, **changes)
        self._listener(protocol.Status(self.progress, patient=True, open=True))

    def sent(self, kind):
        return [command for command in self.commands if isinstance(command, kind)]

    def send(self, command):
        self.commands.append(command)
        answer = Future()
        if not isinstance(command, protocol.Explain):
            answer.set_result(self._answer(command))
        return answer

    def _answer(self, command):
        match command:
            case protocol.Hello():
                curve = [(10_000, 60.0), (20_000, 80.0)] if self.progress.labels else []
                return protocol.Welcome(1, None, 100.0, curve)
            case protocol.Questions(checks=True) if self.progress.checking:
                return [tuple(rendered(400, played_by=player) for player in self.players)]
            case protocol.Questions(count, pairs):
                return [
                    tuple(rendered(20, start=130) for _ in range(1 + pairs)) for _ in range(count)
                ]
            case protocol.AddLabel(key):
                labels, awaited = self.progress.labels, self.progress.labels_awaited
                self.report(labels=labels + 1, labels_awaited=max(0, awaited - 1))
                return protocol.Entry(labels + 1, key, "person", "clips", 0.0, 20)
            case protocol.Score(steps):
                return np.full(len(steps), 0.5)
            case protocol.Standing():
                return self.verdict, [0, 40_000, 70_000]
            case protocol.Evaluate():
                return self.evaluation
            case showing.StepSeconds():
                return 0.02
            case showing.ShowEvidence():
                recent = Estimate(120.0, 34.0, 20) if self.progress.labels else None
                return showing.Evidence(recent, self.check)
            case showing.ShowTypical() | showing.Play():
                return rendered(20)
            case showing.ShowEpisode():
                return rendered(200)
            case showing.Compare():
                return rendered(200), rendered(160)
        return None


@asynccontextmanager
async def scripted(engine, size=(80, 24)):
    async with opened(partial(Teach, engine), size=size) as trainer:
        await trainer.until(lambda: trainer.picture)
        yield trainer

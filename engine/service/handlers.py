"""What an engine does for each command, in the server's threads, while another thread trains."""

from __future__ import annotations

import os
import threading
import time
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from engine.collection.rig import Rig
from engine.config.methods import method_of
from engine.config.settings import PERSON
from engine.data.transitions import Transitions
from engine.demos.formats.native import write_native
from engine.demos.reading import read_demos
from engine.envs.make import ENDLESS_EPISODE, EnvFactory
from engine.envs.teleoperation import action_names
from engine.errors import InputError, RunError
from engine.evaluation.episodes import evaluate_policy
from engine.feedback.journal import Journal
from engine.feedback.labels import Label
from engine.feedback.owners import Owners
from engine.feedback.quantities import nameable
from engine.feedback.trainers import trainers
from engine.feedback.validation import check_change, check_label, check_quantity, check_steps
from engine.interfaces.reward_model import RewardSnapshot
from engine.ipc import protocol
from engine.ipc.protocol import Command, Ended, Entry, Evaluation, Insight, Status, Welcome, Which
from engine.ipc.server import Server
from engine.policy.frozen import Policy
from engine.runs.folder import Run
from engine.runs.snapshots import FIRST
from engine.service.display import ONLY_TRAINING, Display
from engine.service.explain import entries, entry_of, explain
from engine.service.rig_control import RigControl

if TYPE_CHECKING:
    from engine.teachers.query_pool import QueryPool
    from engine.training.loop import Training

STARTING = "The engine is still starting."


class Service:
    """Answers clients from start-up. Commands that need training fail until `attach_training`."""

    def __init__(
        self, run: Run, demos: Transitions | None, rig: Rig | None = None, attended: bool = False
    ) -> None:
        self.rig, self._rig_control = rig, RigControl(rig, attended) if rig else None
        self.run, self.settings, self.demos = run, run.settings, demos
        self.method = method_of(self.settings)
        self.stopping = False
        self.pictured = threading.Event()  # set once a console has had something to show
        self._driven_path = run.folder / "driven.npz"
        self._training: Training | None = None
        self.snapshot: RewardSnapshot | None = None  # the newest that a command has fitted
        self.display = Display(self)
        self._owners = Owners()
        self._report_lock = threading.Lock()
        self.touch()
        self.server = Server(run.folder, self._carry_out)

    def attach_training(self, training: Training) -> None:
        if driven := self._driven():
            training.add_demonstrations(driven[0])
        self._training = training
        self.report()

    def report(self) -> None:
        training = self.training
        feedback = training.feedback
        with self._report_lock:
            opened, rig = (
                feedback.query_pool.opened.is_set(),
                self.rig.activity if self.rig else None,
            )
            self.server.announce(Status(training.progress(), feedback.patient, opened, rig))

    def mind_rig(self, leaving: str | None = None) -> None:
        """Tell a rig which clients are still here."""
        if self._rig_control and self._training:
            self._rig_control.keep_only(self.server.clients() - {leaving})

    def touch(self) -> None:
        self._touched = time.monotonic()

    @property
    def idle_seconds(self) -> float:
        """Seconds since the run last trained, or a trainer last attached or pressed a key."""
        return time.monotonic() - self._touched

    def close(self, ended: Ended) -> None:
        if self.server.close(ended):
            self.display.close()

    @property
    def training(self) -> Training:
        if self._training is None:
            raise RunError(STARTING)
        return self._training

    @property
    def query_pool(self) -> QueryPool:
        if not self.method.uses_labels:
            raise InputError(f"The method {self.method.name} takes no labels.")
        if not self.training.feedback.query_pool.opened.is_set():
            raise RunError(STARTING)
        return self.training.feedback.query_pool

    def _carry_out(self, client: str, command: Command[Any]) -> object:
        match command.channel:
            case "keys":
                self.touch()
                answer = self._handle_control(client, command)
                if self._training:
                    self.report()
                return answer
            case "rig":
                if self._rig_control is None:
                    raise InputError(f"{self.settings.task} is not a rig.")
                self.touch()
                self._rig_control.handle(client, command)
                if self._training:
                    self.report()
                return None
            case "display":
                return self.display.handle(client, command)
        return self._handle_model(command)

    def _handle_control(self, client: str, command: Command[Any]) -> object:
        match command:
            case protocol.Hello():
                if self._rig_control:
                    self._rig_control.greet(client)
                return self._welcome(client)
            case protocol.Join(own, by):
                self._owners.join(client, by)
                if own is None:
                    connected = self.server.clients()
                    own = tuple(self._owners.left_behind(client, self._journal(), connected))
                for number in own:
                    self._owners.claim(client, number)
                return list(own)
            case protocol.Leave():
                self.mind_rig(leaving=client)
                self._owners.leave(client)
                return len(self._owners.attached(self.server.clients()))
            case protocol.AddLabel(key, clips, mode, by, quantity):
                query_pool, spaces = self.query_pool, self.training.setup.spaces
                check_label(key, clips, mode, by, spaces)
                check_quantity(key, quantity, spaces)
                if self.rig and mode == "live":
                    self.rig.engage()
                if quantity is None:
                    return self._claim(client, query_pool.record(key, clips, by, mode))
                self._require_reasons()
                return self._claim(client, query_pool.record_reason(key, quantity, by))
            case protocol.SetAside(by, back):
                return self._set_aside(by, back)
            case protocol.Change(label_id, key):
                check_change(label := self.label(label_id), key)
                self.training.journal.change(label.id, key)
                return self._entry(replace(label, key=key))
            case protocol.Remove(label_id):
                journal = self.training.journal
                if label_id is None:
                    label_id = self._owners.to_undo(client, journal).id
                label = self.label(label_id)
                journal.remove(label.id)
                return self._claim(client, label)
            case protocol.Restore():
                label = self._owners.to_redo(client, self.training.journal)
                self.training.journal.restore(label.id)
                return self._claim(client, label)
            case protocol.AddDemonstration(steps):
                return self._demonstrate(steps)
            case protocol.Finish():
                self.training.finish()
            case protocol.Extend(steps, labels):
                if not self.method.plays:
                    raise InputError(f"The method {self.method.name} has no steps to add to.")
                self.training.extend(steps, labels)
            case protocol.ReturnTo(step):
                self.training.return_to(step)
            case protocol.CheckNow(labels):
                self.training.check_now(labels)
            case protocol.Stop():
                if self.rig:
                    self.rig.halt()
                self.stopping = True
                self.pictured.set()
        return None

    def _handle_model(self, command: Command[Any]) -> object:
        match command:
            case protocol.Questions(count, pairs, checks):
                self._refit()
                pool = self.query_pool
                if not (asked := self.training.checks.questions(count) if checks else []):
                    asked = pool.pairs(count) if pairs else list(zip(pool.clips(count)))
                return [self.display.render(clips) for clips in asked]
            case protocol.Standing():
                return self.training.result()[0], self.training.checks.snapshots.steps()
            case protocol.Score(steps):
                self._refit()
                return self.display.rewards(steps)
            case protocol.History():
                return entries(self._refit(), self.training.journal.in_force(), *self._names)
            case protocol.Explain():
                return self._explain()
            case protocol.Quantities():
                self._require_reasons()
                names = self.training.setup.spaces.observation_names
                return {x.noun(names): x for x in nameable(self.query_pool.play.steps, names)}
            case protocol.Evaluate(which, episodes):
                if self.rig:
                    raise InputError(ONLY_TRAINING)
                return self._evaluate(self.policy(which), episodes)
        raise NotImplementedError(command)

    def policy(self, which: Which) -> Policy:
        if which == "newest":
            return self.training.policy
        if which == "result":
            return self.training.result()[1]
        return self.training.checks.snapshots.load(FIRST if which == "first" else which)

    def _evaluate(self, policy: Policy, episodes: int) -> Evaluation | None:
        from engine.evaluation.summary import (
            Returns,  # Imported late: SciPy would delay the first picture.
            is_rewarded,
        )

        played = evaluate_policy(
            EnvFactory.of(self.settings), policy, episodes, seed=0, processes=1
        )
        rewarded = is_rewarded(self.run, played.steps, self.demos)
        if not (found := Returns.of(played.steps, played.steps.rewards if rewarded else None)):
            return None
        rate = sum(played.successes) / episodes if played.successes else None
        return Evaluation(found.mean, found.std, found.interval, played.cut, ENDLESS_EPISODE, rate)

    def _journal(self) -> Journal:
        """The journal, for reading. It is available even while the engine starts."""
        return self._training.journal if self._training else Journal(self.run.journal_path)

    def _claim(self, client: str, label: Label) -> Entry:
        self._owners.claim(client, label.id)
        return self._entry(label)

    def _entry(self, label: Label) -> Entry:
        return entry_of(label, *self._names) if label.quantity else Entry.of(label)

    def _set_aside(self, by: str, back: bool) -> int:
        journal = self.training.journal
        if not (count := sum(x.by == by for x in (journal.aside if back else journal.in_force)())):
            raise InputError(f"No label by {by} is {'set aside' if back else 'in force'}.")
        (journal.bring_back if back else journal.set_aside)(by)
        return count

    def _explain(self) -> Insight:
        play, journal, snapshot = self.query_pool.play, self.training.journal, self._refit()
        return replace(
            explain(snapshot, journal.in_force(), play, *self._names),
            answerable=self._heeds_reasons,
            trainers=trainers(journal, snapshot.reliability, snapshot.concord),
        )

    @property
    def _heeds_reasons(self) -> bool:
        return self.method.reward_model == "bayesian"

    def _require_reasons(self) -> None:
        if not self._heeds_reasons:
            raise InputError(f"The method {self.method.name} learns from keys, not from reasons.")

    @property
    def _names(self) -> tuple[list[str], list[str]]:
        """Of the observations and the actions."""
        spaces = self.training.setup.spaces
        return spaces.observation_names, action_names(self.settings.task, spaces)

    def _welcome(self, client: str) -> Welcome:
        modes = [
            x.mode for x in self._owners.given_at(client, self._journal().in_force()) if x.clips
        ]
        returns = [(row["steps"], row["recent_return"]) for row in self.run.read_metrics()]
        return Welcome(
            pid=os.getpid(),
            mode=modes[-1] if modes else None,
            demos_return=None
            if self.demos is None
            else read_demos(self.run.demos_path).mean_return,
            returns=[(steps, value) for steps, value in returns if value is not None],
        )

    def label(self, label_id: int) -> Label:
        for label in self.training.journal.in_force():
            if label.id == label_id:
                return label
        raise InputError(f"There is no label {label_id}.")

    def _refit(self) -> RewardSnapshot:
        self.snapshot = self.training.feedback.human.snapshot()
        return self.snapshot

    def _driven(self) -> list[Transitions]:
        return [read_demos(self._driven_path).steps] if self._driven_path.exists() else []

    def _demonstrate(self, steps: Transitions) -> bool:
        training = self.training
        check_steps(steps, training.setup.spaces)
        following, seen = steps.next_observations[:-1], steps.observations[1:]
        breaks = np.append((following != seen).any(axis=1), True)
        steps = replace(steps, truncations=breaks & ~steps.terminations)
        driven = Transitions.join([*self._driven(), steps])
        write_native(self._driven_path, driven, {"task": self.settings.task, "by": PERSON})
        return training.add_demonstrations(driven)

"""The one training loop. It runs whatever phases a method lists, and never asks its name."""

import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from queue import SimpleQueue

import numpy as np

from engine.collection.collector import Collector
from engine.collection.rig import Rig
from engine.config.methods import method_of
from engine.config.pacing import Pacing
from engine.data.rollout import Rollout
from engine.data.transitions import Transitions
from engine.errors import InputError, RunError
from engine.interfaces.learner import Correctable, Learner
from engine.interfaces.reward import Imitator, Metrics, Reward
from engine.policy.frozen import Policy
from engine.rewards.mixture import Mixture
from engine.runs.checkpoints import load_checkpoint
from engine.runs.folder import Run
from engine.runs.progress import Progress
from engine.runs.snapshots import FIRST
from engine.runs.verdict import Verdict
from engine.training.assembly import assemble
from engine.training.episode_returns import EpisodeReturns
from engine.training.saving import Autosave, restore_training, save_training

POLL_SECONDS = 0.05


class Training:
    """A run, new or resumed. Iterate over `advance()` in one thread; steer from any other.

    Stopping between two items is always safe: `save()` there, and a later `Training` of the
    same run goes on exactly as this one would have. A rig goes on from a reset instead.
    """

    # These three belong to the present phase.
    learner: Learner
    reward: Mixture
    start: Policy | None
    policy: Policy  # the learner's newest

    def __init__(
        self,
        run: Run,
        demos: Transitions | None,
        true_reward: Reward | None = None,
        rig: Rig | None = None,
    ) -> None:
        saved = load_checkpoint(run.checkpoints_path)
        self._assembly = assembly = assemble(run, demos, true_reward, saved, rig)
        self.run, self.settings, self.method = run, run.settings, method_of(run.settings)
        self.setup, self.schedule, self.collector = (
            assembly.setup,
            assembly.schedule,
            assembly.collector,
        )
        self.feedback, self.journal = assembly.feedback, assembly.feedback.journal
        self.checks = assembly.checks
        self.rig = self.collector if isinstance(self.collector, Rig) else None
        self.went_back: list[tuple[int, int]] = []  # from a step, to a snapshot
        self._requests: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._driven: Transitions | None = None
        self.episode_returns = EpisodeReturns(self.settings.envs)
        self.seconds, self.earlier_updates = 0.0, 0
        self.metrics: Metrics = {}
        self.pending_rollout: Rollout | None = None  # shown, but not yet learned from
        try:
            if saved:
                restore_training(self, saved)
                self._drop_unlearned_play()
            else:
                began = time.monotonic()
                self.checks.hold_back_steps()
                self._begin_phase(assembly.start)
                self.checks.snapshots.keep(FIRST, self.policy)
                self.seconds += time.monotonic() - began
        except BaseException:
            self.close()
            raise

    def advance(self) -> Iterator[Progress]:
        """Train to the end of the budget, reporting after each update and while waiting."""
        self.feedback.rewind()
        autosave = Autosave(self)
        while not self.finished:
            if not self._requests.empty():
                self._requests.get()()
            elif self._labels_awaited():
                self._rest()
                time.sleep(POLL_SECONDS)
            else:
                began = time.monotonic()
                self._iterate()
                if not (self.rig and self.rig.activity == "paused"):
                    self.seconds += time.monotonic() - began
                autosave.save_if_due()
            yield self.progress()
        self._drop_unlearned_play()
        self.save()

    def halt(self) -> None:
        """Stop a rig for good, and count its last steps."""
        if self.rig:
            self.rig.wait_until_halted()
            self._drop_unlearned_play()

    def _rest(self) -> None:
        if self.rig:
            self.rig.rest()
            self.schedule.steps = self.rig.settled

    def _drop_unlearned_play(self) -> None:
        """Count a rig's steps that training has not taken, and go on from a new episode."""
        if self.rig:
            self.rig.discard()
            self.schedule.steps = self.rig.settled
            self.feedback.break_off()
            self.episode_returns.running[:] = 0

    @property
    def _collecting(self) -> bool:
        """Whether workers are playing a rollout that has been asked for."""
        return isinstance(self.collector, Collector) and not self.collector.idle

    def _iterate(self) -> None:
        """Learn from the pending rollout, then take the next one and show it to the teacher."""
        if self.pending_rollout is not None:
            self._learn(self._visible(self.pending_rollout))
            if self.checks.under_way:
                return self.save()  # so that a resume has the policy that the answers are about
        elif self.checks.under_way:
            return self._check()
        while not (self.schedule.length_left or self.schedule.in_last_phase):
            self.earlier_updates += self.learner.updates
            self.schedule.index += 1
            self._begin_phase(self.policy)
            self._correct()
        if self.schedule.length_left:
            self._collect()

    def _check(self) -> None:
        self._rest()
        answered = self.feedback.check(self.checks, self.policy)
        self._rest()  # to count the check's own steps
        if not answered:
            return
        if (snapshot := self.checks.conclude(self.feedback.asking)) is not None:
            self._go_back(snapshot)
        self.reward.most_confidence = self.checks.trust
        self._log_progress()

    def _go_back(self, snapshot: int) -> None:
        """Start a new learner from a snapshot. The labels and the rewards stay as they are."""
        policy = self.checks.snapshots.load(snapshot)
        if isinstance(self.collector, Collector) and self._collecting:
            # That play is by the policy that is being left.
            self.schedule.steps += len(self.collector.take())
        self._drop_unlearned_play()
        self.episode_returns.returns.clear()
        self.went_back.append((self.steps, snapshot))
        self.earlier_updates += self.learner.updates
        self.schedule.began, self.pending_rollout = self.steps, None
        self._begin_phase(policy)
        self.policy = policy
        self._correct()

    def _visible(self, rollout: Rollout) -> Rollout:
        """Play as learners and rewards may see it."""
        if not self.method.uses_true_reward:
            rollout = rollout.without_true_reward()
        return rollout.without_ends() if self.settings.hide_ends else rollout

    def _learn(self, rollout: Rollout) -> None:
        progress = self.schedule.progress(len(rollout))
        self.metrics |= self.reward.update(rollout)
        self.metrics |= self.learner.learn(rollout, self.reward, progress)
        self._publish()
        self.schedule.on_update(
            rollout.steps, self.metrics, self.policy, collecting=self._collecting
        )
        self.checks.after_update(self.policy, self._spent, self.feedback.asking)
        self.pending_rollout = None  # Only now, or a run with a check to come would seem finished.
        self._log_progress()

    def _log_progress(self) -> None:
        self.run.append_metrics(asdict(self.progress()))

    def _collect(self) -> None:
        schedule, collector = self.schedule, self.collector
        rollout = (
            self._from_rig(collector)
            if isinstance(collector, Rig)
            else self._from_workers(collector)
        )
        if rollout is None:
            return
        self.episode_returns.add(rollout)
        self.feedback.show(rollout, schedule.steps)
        self.pending_rollout = rollout
        schedule.steps += self.feedback.ask(self.checks.clip_labels_due(), self.policy, self.steps)

    def _from_workers(self, collector: Collector) -> Rollout:
        schedule = self.schedule
        if collector.idle:
            collector.start(self.policy, self._length(opening=not self.feedback.has_play))
        rollout = collector.take()
        schedule.steps += len(rollout)
        if self.settings.lag and schedule.length_left and not schedule.may_stop_early:
            collector.start(self.policy, self._length())
        return rollout

    def _from_rig(self, rig: Rig) -> Rollout | None:
        """None until it has been played. The rig goes on meanwhile, and while it is learned."""
        schedule, length = self.schedule, self._length(opening=not self.feedback.has_play)
        rollout = rig.take(self.policy, length, limit=schedule.steps + schedule.length_left)
        schedule.steps = rig.settled
        return rollout

    def _length(self, opening: bool = False) -> int:
        """The `opening` rollout is all the play that the first labels can be about."""
        length, settings = self._rollout_steps, self.settings
        if opening:
            length = max(length, min(settings.opening_steps, settings.steps // 10) // settings.envs)
        return min(length, self.schedule.length_left)

    def enter_phase(self, start: Policy | None) -> None:
        """Build the learner and the reward of the schedule's phase."""
        phase, assembly = self.schedule.phase, self._assembly
        self.learner = assembly.learner_for(phase, start, from_snapshot=bool(self.went_back))
        self.reward = assembly.reward_for(phase)
        self.reward.most_confidence = self.checks.trust
        self.start, self._rollout_steps = start, assembly.settings_for(phase).rollout_steps

    def _begin_phase(self, start: Policy | None) -> None:
        self.enter_phase(start)
        self.metrics = self.schedule.on_phase_start(self.metrics)
        play = self._visible(self.feedback.recent).steps if self.feedback.has_play else None
        self.metrics |= self.learner.prepare(self.schedule.hand_over(play), self.reward)
        self._publish()

    def _publish(self) -> None:
        policy = self.learner.policy()
        if not all(np.isfinite(weight).all() for weight in policy.weights):
            raise RunError(
                f"Learning diverged at step {self.steps:,}. The last checkpoint is unharmed. "
                "Check the task's rewards for NaN, or train anew with a lower learning_rate."
            )
        self.policy = policy

    def _labels_awaited(self) -> int:
        if not self.feedback.patient:
            return 0
        if self.pending_rollout is None:
            return self.checks.awaited
        if self.rig and self.rig.engaged:
            return 0
        return max(0, self.checks.clip_labels_due() - len(self.journal))

    @property
    def steps(self) -> int:
        return self.schedule.steps

    @property
    def reserved(self) -> tuple[int, int]:
        return self.schedule.reserved

    @property
    def pacing(self) -> Pacing:
        return self.schedule.pacing

    @pacing.setter
    def pacing(self, pacing: Pacing) -> None:
        self.schedule.pacing = pacing

    @property
    def _spent(self) -> bool:
        return self.schedule.in_last_phase and not self.schedule.length_left

    @property
    def _trained(self) -> bool:
        """Whether the policy is final, unless the run is extended. Its last check may be open."""
        return self._spent and self.pending_rollout is None

    @property
    def finished(self) -> bool:
        return self._trained and not self.checks.under_way and self._requests.empty()

    def result(self) -> tuple[Verdict, Policy]:
        """The policy that the run would hand back now, and why."""
        verdict = self.checks.verdict(policy := self.policy)
        own = verdict.last or verdict.picked
        return verdict, policy if own else self.checks.snapshots.load(verdict.step)

    def return_to(self, snapshot: int) -> None:
        """Go on from a snapshot. In a run that has finished, that makes it the result."""
        if self.method.in_parts or not self.method.plays:
            raise InputError(f"The method {self.method.name} cannot go back to a snapshot.")
        fingerprint = self.checks.snapshots.load(snapshot).fingerprint

        def go() -> None:
            if self.checks.under_way:
                self.checks.conclude(asking=False)
            self.checks.picked = snapshot, fingerprint
            self.checks.keep(self.policy)  # so that going back can be undone
            self._go_back(snapshot)
            self._log_progress()
            self.save()

        self._requests.put(go)

    def check_now(self, labels: int) -> None:
        """Add labels to a finished run, for comparing its policies on whole episodes."""
        if not (self.finished and self.settings.asks_for_labels and self.settings.check_share):
            raise InputError("Only a finished run that checks on whole episodes can do so again.")
        if self.checks.picked == (FIRST, self.policy.fingerprint):
            raise InputError("The result is the starting policy. Go back to a later one first.")

        def begin() -> None:
            more = self.checks.steps_for(labels)
            self.schedule.held_back += more
            steps = self.pacing.steps + more
            self.pacing = replace(self.pacing, steps=steps, labels=len(self.journal) + labels)
            self.feedback.recall()
            self.checks.open(self.policy, labels)
            self.save()

        self._requests.put(begin)

    def finish(self) -> None:
        """Wait for no more labels: train on those given for the rest of the steps."""
        self.feedback.dismiss()

    def rebudget(self, steps: int, labels: int) -> None:
        """Add to the budgets. The labels that were kept for checks stay so."""
        pacing = self.pacing.extended(steps, labels, self.steps, len(self.journal))
        self.pacing = replace(pacing, kept_for_checks=self.checks.labels_kept)

    def extend(self, steps: int, labels: int) -> None:
        self.rebudget(steps, labels)
        self.feedback.recall()
        self._requests.put(self._correct)  # with any that came after the run had finished
        self._log_progress()  # so that it is not listed as finished

    def add_demonstrations(self, steps: Transitions) -> bool:
        """Learn from the steps that the trainer drove or corrected, in place of any added before.

        Returns whether the method can.
        """
        self._driven = steps.without_true_reward()
        if correctable := isinstance(self.learner, Correctable) and not self._trained:
            self._requests.put(self._correct)
        discriminator, demos = self._assembly.sources.get("discriminator"), self.setup.demos
        ahead = self.method.phases[self.schedule.index :]
        learning = any(phase.learns("discriminator") for phase in ahead)
        if demos is None or not (learning and isinstance(discriminator, Imitator)):
            return correctable
        discriminator.imitate(Transitions.join([demos, self._driven]))
        return True

    def _correct(self) -> None:
        if self._driven and isinstance(self.learner, Correctable) and not self._trained:
            usual = self.feedback.recent.steps if self.feedback.has_play else self._driven
            self.learner.correct(self._driven, usual.observations)
            self._publish()

    def progress(self) -> Progress:
        return Progress(
            phase=self.schedule.phase.name,
            steps=max(self.steps, self.rig.played_lately) if self.rig else self.steps,
            total_steps=self.pacing.steps,
            updates=self.earlier_updates + self.learner.updates,
            labels=len(self.journal),
            label_budget=self.pacing.labels,
            labels_awaited=self._labels_awaited(),
            seconds=self.seconds,
            recent_return=self.episode_returns.recent,
            metrics=dict(self.metrics),
            finished=self.finished,
            stops=dict(self.schedule.stops),
            checking=self.checks.under_way,
            labels_kept=self.checks.labels_kept * self.feedback.asking,
            went_back=list(self.went_back),
        )

    def save(self) -> None:
        save_training(self)

    def close(self) -> None:
        self._assembly.resources.close()

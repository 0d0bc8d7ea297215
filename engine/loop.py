"""The one training loop. It runs whatever phases a method lists, and never asks its name."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import asdict, replace

import msgspec
import numpy as np
import torch
from threadpoolctl import threadpool_limits

from engine.checkpoints import load_checkpoint, save_checkpoint
from engine.envs.collector import Collector
from engine.envs.make import Recipe, check_unchanged, describe
from engine.errors import RunError
from engine.first_part import FirstPart
from engine.journal import Journal
from engine.learners import LEARNERS
from engine.learners.hand_over import hand_over
from engine.lesson import Buffered, Imitator, Learner, Metrics, Reward, Setup
from engine.methods import Phase, method_of
from engine.pacing import Pacing
from engine.parts import reserved
from engine.policy import Policy
from engine.progress import Progress
from engine.rewards.fixed import EnvironmentReward
from engine.rewards.mixture import Mixture
from engine.rollout import Rollout
from engine.runs import Run
from engine.scoreboard import Scoreboard
from engine.seeds import Stream, generator, integer
from engine.sources import reward_sources
from engine.spaces import Scaler
from engine.storage import State, Stateful
from engine.teaching import Teaching
from engine.transitions import Transitions

CHECKPOINT_SECONDS = 20.0
SAVING_SHARE = 0.05  # of the time, at most: a replay of images takes seconds to write
SURVEY_STEPS = 2048  # of random play, which with the demonstrations sets the observations' scale
POLL_SECONDS = 0.05


class Training:
    """A run, new or resumed. Iterate over `advance()` in one thread; steer from any other.

    Stopping between two items is always safe: `save()` there, and a later `Training` of the
    same run goes on exactly as this one would have.
    """

    phase: int
    learner: Learner
    reward: Mixture
    policy: Policy
    _in_hand: Rollout | None  # collected and shown, but not yet learned from

    def __init__(
        self, run: Run, demos: Transitions | None, true_reward: Reward | None = None
    ) -> None:
        # These networks are too small to share out, and the other cores have simulators to run.
        torch.set_num_threads(1)
        threadpool_limits(1)
        self.run, self.settings = run, run.settings
        self.method = method_of(self.settings)
        self.journal = Journal(run.journal_path)
        self.pacing = Pacing(self.settings.steps, self.settings.labels)
        self.scoreboard = Scoreboard(self.settings.envs)
        self.steps, self.seconds, self.earlier_updates = 0, 0.0, 0
        self.metrics: Metrics = {}
        self.stops: dict[str, str] = {}
        self._began = 0  # the step at which the present part did
        self._true_reward = true_reward or EnvironmentReward()
        self._open = ExitStack()
        self.collector = self._open.enter_context(closing(Collector(self.settings)))
        try:
            self._assemble(demos, load_checkpoint(run.checkpoints_path))
        except BaseException:
            self.close()
            raise

    def advance(self) -> Iterator[Progress]:
        """Train to the end of the budget, reporting after each update and while waiting."""
        self.teaching.rewind()
        if not self.run.checkpoints_path.exists():
            self.save()
        due = time.monotonic() + CHECKPOINT_SECONDS
        while not self.finished:
            if self._awaited():
                time.sleep(POLL_SECONDS)
            else:
                began = time.monotonic()
                self._work()
                self.seconds += time.monotonic() - began
                if (began := time.monotonic()) > due:
                    self.save()
                    now = time.monotonic()
                    due = now + max(CHECKPOINT_SECONDS, (now - began) / SAVING_SHARE)
            yield self.progress()
        self.save()

    def _work(self) -> None:
        """Learn from the rollout in hand, then take the next one and show it to the teacher."""
        if self._in_hand is not None:
            rollout = self._in_hand if self.method.uses_true_reward else self._in_hand.blind()
            if self.settings.hide_ends:
                rollout = rollout.seamless()
            done = self.steps - len(rollout) - self._began
            progress = done / max(done + 1, self._budget().steps - self._began)
            self.metrics |= self.reward.update(rollout)
            self.metrics |= self.learner.learn(rollout, self.reward, progress)
            self._in_hand = None
            self._publish()
            if self._present.gate:
                self._test_gate()
            self.run.append_metrics(asdict(self.progress()))
        while self._remaining() < self.settings.envs and self.phase + 1 < len(self.method.phases):
            self._enter(self.phase + 1, self.policy)
            self._prepare()
        if self._remaining() >= self.settings.envs:
            self._collect()

    def _collect(self) -> None:
        if self.collector.idle:
            self._request()
        rollout = self.collector.take()
        self.steps += len(rollout)
        if self.settings.lag and self._remaining() >= self.settings.envs and not self._gate_open():
            self._request()
        self.scoreboard.add(rollout)
        self.teaching.show(rollout, self.steps)
        self._in_hand = rollout
        self.steps += self.teaching.ask(self._labels_due(), self.policy, self.steps)

    def _request(self) -> None:
        length = min(self._phase_settings.rollout_steps, self._remaining() // self.settings.envs)
        self.collector.start(self.policy, length)

    @property
    def _present(self) -> Phase:
        return self.method.phases[self.phase]

    @property
    def reserved(self) -> tuple[int, int]:
        """The steps and labels that are kept back for a later part."""
        return reserved(self.method.phases[self.phase + 1 :], self.settings)

    def _budget(self) -> Pacing:
        pacing, (steps, labels) = self.pacing, self.reserved
        return replace(pacing, steps=pacing.steps - steps, labels=pacing.labels - labels)

    def _remaining(self) -> int:
        """The steps left to this phase."""
        return int(self._present.until * self._budget().steps) - self.steps

    def _gate_open(self) -> bool:
        """Whether the phase may stop after any update, so that no rollout is begun ahead."""
        budget = self._budget()
        least = self.settings.gate_after * (budget.steps - budget.from_steps)
        return bool(self._present.gate) and self.steps - budget.from_steps >= least

    def _test_gate(self) -> None:
        """Steps that a phase stops short of are given up. What it leaves is kept for `--from`."""
        phase = self._present
        self.stops.pop(phase.name, None)
        figures = {name: self.metrics[name] for name in phase.gate}
        accurate = min(figures.values()) >= self.settings.gate_accuracy
        if passed := accurate and self._gate_open() and self.collector.idle:
            self.pacing = replace(self.pacing, steps=self.steps + self.reserved[0])
        if self._remaining() < self.settings.envs:
            self.stops[phase.name] = "gate" if passed else "budget"
            left = FirstPart(self.policy, self.teaching.recent, self.reward.state(), figures)
            left.save(self.run)

    def _labels_due(self) -> int:
        due = self._budget().labels_due(self.steps, self.settings.opening_share)
        return due if self._present.takes_labels else 0

    def _awaited(self) -> int:
        waits = self.teaching.patient and self._in_hand is not None
        return max(0, self._labels_due() - len(self.journal)) if waits else 0

    @property
    def finished(self) -> bool:
        last = self.phase + 1 == len(self.method.phases)
        return last and self._in_hand is None and self._remaining() < self.settings.envs

    def finish(self) -> None:
        """Wait for no more labels: train on those given for the rest of the steps."""
        self.teaching.dismiss()

    def extend(self, steps: int, labels: int) -> None:
        self.pacing = self.pacing.extended(steps, labels, self.steps, len(self.journal))
        self.teaching.recall()
        self.run.append_metrics(asdict(self.progress()))  # so that it is not listed as finished

    def add_demonstrations(self, steps: Transitions) -> bool:
        """Imitate these steps too, in place of any added before. Returns whether the method can."""
        discriminator, demos = self._sources.get("discriminator"), self.setup.demos
        learning = any(phase.learns("discriminator") for phase in self.method.phases[self.phase :])
        if demos is None or not (learning and isinstance(discriminator, Imitator)):
            return False
        discriminator.imitate(Transitions.join([demos, steps.blind()]))
        return True

    def progress(self) -> Progress:
        return Progress(
            phase=self._present.name,
            steps=self.steps,
            total_steps=self.pacing.steps,
            updates=self.earlier_updates + self.learner.updates,
            labels=len(self.journal),
            label_budget=self.pacing.labels,
            labels_awaited=self._awaited(),
            seconds=self.seconds,
            recent_return=self.scoreboard.recent,
            metrics=dict(self.metrics),
            finished=self.finished,
            stops=dict(self.stops),
        )

    def _assemble(self, demos: Transitions | None, saved: State | None) -> None:
        settings = self.settings
        torch.manual_seed(integer(settings.seed, Stream.TORCH))
        if demos is not None and not self.method.uses_true_reward:
            demos = demos.blind()
        if demos is not None and settings.demo_pairs:
            demos = demos.thinned(
                settings.demo_pairs, generator(settings.seed, Stream.DEMONSTRATION)
            )
        first = FirstPart.load(self.run) if settings.origin and not saved else None
        known = Policy.from_state(saved["policy"]) if saved else first.policy if first else None
        if known:
            check_unchanged(settings, known.spaces)
            self.setup = Setup(settings, known.spaces, known.scaler, demos)
        else:
            self.setup = self._survey(demos)
        self.teaching = Teaching(self.run, self.setup, self.journal)
        self._open.callback(self.teaching.close)
        self._sources = reward_sources(
            self.method, self.setup, self.teaching.human, self._true_reward
        )
        self._in_hand = None
        if saved:
            self._restore(saved)
        else:
            self._enter(0, known)
            if first:
                self._take_up(first)
            began = time.monotonic()
            self._prepare()
            self.seconds += time.monotonic() - began

    def _take_up(self, first: FirstPart) -> None:
        for term in self.reward.terms:
            self._sources[term.source].restore(first.rewards[term.source])
        self.teaching.show(first.play.cut_off(), step=0)
        self.metrics |= first.metrics

    def _survey(self, demos: Transitions | None) -> Setup:
        settings = self.settings
        with closing(Recipe.of(settings).make()) as env:
            spaces = describe(env, settings)
        seen = [] if demos is None else [demos.observations]
        if self.method.plays:
            first_steps = settings.steps - reserved(self.method.phases[1:], settings)[0]
            length = max(1, min(SURVEY_STEPS, first_steps // 10) // settings.envs)
            self.collector.start(Policy.random(spaces), length)
            survey = self.collector.take()
            self.collector.restart()
            self.steps += len(survey)
            seen.append(survey.steps.observations)
        return Setup(settings, spaces, Scaler.fit(np.vstack(seen)), demos)

    def _enter(self, index: int, start: Policy | None) -> None:
        phase = self.method.phases[index]
        if hasattr(self, "learner"):
            self.earlier_updates += self.learner.updates
        own = {key: getattr(self.settings, other) for key, other in phase.reads.items()}
        self._phase_settings = msgspec.structs.replace(self.settings, **own)
        learner = LEARNERS[phase.learner_for(self.setup.spaces.discrete)]
        self.learner = learner(replace(self.setup, settings=self._phase_settings), start)
        terms = [term for term in phase.terms if term.source in self._sources]
        self.reward = Mixture(terms, self._sources, self.settings)
        self.phase, self._start = index, start

    def _prepare(self) -> None:
        if self._present.second_part:
            self._begin_second_part()
        self.metrics |= self.learner.prepare()
        self._publish()

    def _begin_second_part(self) -> None:
        assert self._start is not None
        self._began = self.steps
        if self.phase:
            self.pacing = replace(self.pacing, from_steps=self.steps, from_labels=len(self.journal))
            self.metrics = {name: self.metrics[name] for name in self.method.phases[0].gate}
        for source in self._sources.values():
            if isinstance(source, Buffered):
                source.change_buffer()
        play = self.teaching.recent.steps.blind()
        self.metrics |= hand_over(self.learner, self._start, play, self.reward)

    def _publish(self) -> None:
        policy = self.learner.policy()
        if not all(np.isfinite(weight).all() for weight in policy.weights):
            raise RunError(
                f"Learning diverged at step {self.steps:,}. The last checkpoint is unharmed. "
                "Check the task's rewards for NaN, or train anew with a lower learning_rate."
            )
        self.policy = policy

    def save(self) -> None:
        state = {
            "counts": [self.steps, self.seconds, self.earlier_updates, self.learner.updates],
            "phase": self.phase,
            "began": self._began,
            "stops": self.stops,
            "metrics": self.metrics,
            "pacing": asdict(self.pacing),
            "policy": self.policy.state(),
            "start": self._start and self._start.state(),
            "in_hand": self._in_hand and self._in_hand.state(),
            "torch": torch.get_rng_state().numpy(),
            **{name: part.state() for name, part in self._parts().items()},
        }
        save_checkpoint(self.run.checkpoints_path, self.steps, state)
        self.run.save_policy(self.policy)

    def _restore(self, state: State) -> None:
        self._enter(state["phase"], state["start"] and Policy.from_state(state["start"]))
        self.steps, self.seconds, self.earlier_updates, self.learner.updates = state["counts"]
        self.metrics, self.pacing = state["metrics"], Pacing(**state["pacing"])
        self._began, self.stops = state["began"], state["stops"]
        self.policy = Policy.from_state(state["policy"])
        self._in_hand = state["in_hand"] and Rollout.from_state(state["in_hand"])
        for name, part in self._parts().items():
            part.restore(state[name])
        torch.set_rng_state(torch.tensor(state["torch"]))

    def _parts(self) -> dict[str, Stateful]:
        return {
            "learner": self.learner,
            "reward": self.reward,
            "collector": self.collector,
            "scoreboard": self.scoreboard,
            "teaching": self.teaching,
        }

    def close(self) -> None:
        self._open.close()

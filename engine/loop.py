"""The one training loop. It runs whatever phases a method lists, and never asks its name."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import asdict

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from engine.checkpoints import load_checkpoint, save_checkpoint
from engine.envs.collector import Collector
from engine.envs.make import Recipe, check_unchanged, describe
from engine.errors import RunError
from engine.journal import Journal
from engine.learners import LEARNERS
from engine.lesson import Imitator, Learner, Metrics, Reward, Setup
from engine.methods import METHODS
from engine.pacing import Pacing
from engine.policy import Policy
from engine.progress import Progress
from engine.rewards.fixed import EnvironmentReward
from engine.rewards.mixture import Mixture
from engine.rollout import Rollout
from engine.runs import Run
from engine.scoreboard import Scoreboard
from engine.seeds import Stream, integer
from engine.sources import reward_sources
from engine.spaces import Scaler
from engine.storage import State, Stateful
from engine.teaching import Teaching
from engine.transitions import Transitions

CHECKPOINT_SECONDS = 20.0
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
        self.method = METHODS[self.settings.method]
        self.journal = Journal(run.journal_path)
        self.pacing = Pacing(self.settings.steps, self.settings.labels)
        self.scoreboard = Scoreboard(self.settings.envs)
        self.steps, self.seconds, self.earlier_updates = 0, 0.0, 0
        self.metrics: Metrics = {}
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
        saved = time.monotonic()
        while not self.finished:
            if self._awaited():
                time.sleep(POLL_SECONDS)
            else:
                began = time.monotonic()
                self._work()
                self.seconds += time.monotonic() - began
                if time.monotonic() - saved > CHECKPOINT_SECONDS:
                    self.save()
                    saved = time.monotonic()
            yield self.progress()
        self.save()

    def _work(self) -> None:
        """Learn from the rollout in hand, then take the next one and show it to the teacher."""
        if self._in_hand is not None:
            rollout = self._in_hand if self.method.uses_true_reward else self._in_hand.blind()
            progress = (self.steps - len(rollout)) / self.pacing.steps
            self.metrics |= self.reward.update(rollout)
            self.metrics |= self.learner.learn(rollout, self.reward, progress)
            self._in_hand = None
            self._publish()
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
        if self.settings.lag and self._remaining() >= self.settings.envs:
            self._request()
        self.scoreboard.add(rollout)
        self.teaching.show(rollout, self.steps)
        self._in_hand = rollout
        self.steps += self.teaching.ask(self._labels_due(), self.policy, self.steps)

    def _request(self) -> None:
        length = min(self.settings.rollout_steps, self._remaining() // self.settings.envs)
        self.collector.start(self.policy, length)

    def _remaining(self) -> int:
        """The steps left to this phase."""
        return int(self.method.phases[self.phase].until * self.pacing.steps) - self.steps

    def _labels_due(self) -> int:
        wanted = any(t.source == "human" and t.learning for t in self.reward.terms)
        return self.pacing.labels_due(self.steps) if wanted else 0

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
        if demos is None or not isinstance(discriminator, Imitator):
            return False
        discriminator.imitate(Transitions.join([demos, steps.blind()]))
        return True

    def progress(self) -> Progress:
        return Progress(
            phase=self.method.phases[self.phase].name,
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
        )

    def _assemble(self, demos: Transitions | None, saved: State | None) -> None:
        settings = self.settings
        torch.manual_seed(integer(settings.seed, Stream.TORCH))
        if demos is not None and not self.method.uses_true_reward:
            demos = demos.blind()
        if saved:
            known = Policy.from_state(saved["policy"])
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
            self._enter(0, None)
            began = time.monotonic()
            self._prepare()
            self.seconds += time.monotonic() - began

    def _survey(self, demos: Transitions | None) -> Setup:
        settings = self.settings
        with closing(Recipe.of(settings).make()) as env:
            spaces = describe(env, settings)
        seen = [] if demos is None else [demos.observations]
        if self.method.plays:
            length = max(1, min(SURVEY_STEPS, settings.steps // 10) // settings.envs)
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
        self.learner = LEARNERS[phase.learner](self.setup, start)
        terms = [term for term in phase.terms if term.source in self._sources]
        self.reward = Mixture(terms, self._sources, self.settings)
        self.phase, self._start = index, start

    def _prepare(self) -> None:
        self.metrics |= self.learner.prepare()
        self._publish()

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

"""The GAIRL paper's schedule: a gate ends the first part, and the second has its own budget."""

from collections.abc import Mapping
from dataclasses import replace

from engine.config.budget import reserved
from engine.config.pacing import Pacing
from engine.data.serialisation import State
from engine.data.transitions import Transitions
from engine.interfaces.reward import Buffered, Metrics, Reward
from engine.policy.frozen import Policy
from engine.runs.first_part import FirstPart
from engine.runs.folder import Run
from engine.training.feedback_source import FeedbackSource
from engine.training.play_sample import PlaySample
from engine.training.schedule import Schedule


class TwoPartSchedule(Schedule):
    """Schedules the two parts. `first` is another run's first part, if this is a second alone."""

    def __init__(
        self,
        run: Run,
        feedback: FeedbackSource,
        sources: Mapping[str, Reward],
        first: FirstPart | None,
    ) -> None:
        super().__init__(run.settings)
        self._run, self._feedback, self._sources, self._first = run, feedback, sources, first
        self._sample = PlaySample(self.settings.kept_play)

    @property
    def reserved(self) -> tuple[int, int]:
        return reserved(self.phases[self.index + 1 :], self.settings)

    @property
    def budget(self) -> Pacing:
        pacing, (steps, labels) = self.pacing, self.reserved
        return replace(pacing, steps=pacing.steps - steps, labels=pacing.labels - labels)

    @property
    def may_stop_early(self) -> bool:
        budget = self.budget
        least = self.settings.gate_after * (budget.steps - budget.from_steps)
        return bool(self.phase.gate) and self.steps - budget.from_steps >= least

    def on_update(
        self, play: Transitions, metrics: Metrics, policy: Policy, collecting: bool
    ) -> None:
        """End the phase if the gate is passed, and give up its unused steps.

        When a phase with a gate ends, for either reason, its result is saved for `--from`.
        """
        phase = self.phase
        if not phase.gate:
            return
        self._sample.add(play)
        self.stops.pop(phase.name, None)
        figures = {name: metrics[name] for name in phase.gate}
        accurate = min(figures.values()) >= self.settings.gate_accuracy
        if passed := accurate and self.may_stop_early and not collecting:
            self.pacing = replace(self.pacing, steps=self.steps + self.reserved[0])
        if not self.length_left:
            self.stops[phase.name] = "gate" if passed else "budget"
            rewards = {name: source.state() for name, source in self._sources.items()}
            recent, sample = self._feedback.recent, self._sample.state()
            FirstPart(policy, recent, rewards, figures, sample).save(self._run)

    def on_phase_start(self, metrics: Metrics) -> Metrics:
        """When the second part starts, restart progress and pacing, and switch label buffers."""
        if not self.phase.second_part:
            return metrics
        self.began = self.steps
        if self._first:
            metrics = self._take_up(self._first)
        else:
            labels = len(self._feedback.journal)
            self.pacing = replace(self.pacing, from_steps=self.steps, from_labels=labels)
            metrics = {name: metrics[name] for name in self.phases[self.index - 1].gate}
        for source in self._sources.values():
            if isinstance(source, Buffered):
                source.on_phase_start()
        return metrics

    def hand_over(self, recent: Transitions | None) -> Transitions | None:
        return self._sample.take() or recent

    def _take_up(self, first: FirstPart) -> Metrics:
        """Load the rewards and the play of another run's first part, and return its metrics."""
        for term in self.phase.terms:
            self._sources[term.source].restore(first.rewards[term.source])
        self._feedback.show(first.play.cut_off(), step=0)
        if first.sample:
            self._sample.restore(first.sample)
        return dict(first.metrics)

    def state(self) -> State:
        return super().state() | {"sample": self._sample.state()}

    def restore(self, state: State) -> None:
        super().restore(state)
        if "sample" in state:
            self._sample.restore(state["sample"])

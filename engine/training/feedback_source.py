"""Connects training to its teacher: offers recent play for labelling, and asks for labels."""

import math

from engine.data.rollout import Rollout
from engine.data.serialisation import State
from engine.feedback.baseline_clips import BaselineClips
from engine.feedback.journal import Journal
from engine.interfaces.reward_model import RewardModel
from engine.policy.frozen import Policy
from engine.runs.folder import Run
from engine.teachers.objectives import objective_from_file, standard_objective
from engine.teachers.query_pool import QueryPool
from engine.teachers.simulated import SimulatedTeacher
from engine.teachers.variants import VARIANTS
from engine.training.checks import Checks

RECENT_STEPS = 5000  # how much recent play the questions and the baseline are drawn from


class FeedbackSource:
    """Holds the agent's recent play, the query pool, and the simulated teacher if there is one."""

    def __init__(self, run: Run, journal: Journal, human: RewardModel) -> None:
        self.settings, self.journal, self.human = run.settings, journal, human
        self.query_pool = QueryPool(run.settings, journal, BaselineClips(run.baseline_path), human)
        self.simulated = _simulated_teacher(run)
        self._recent: Rollout | None = None
        self._step = 0
        self._next_id = math.inf  # of the journal, at the checkpoint
        self._dismissed = False

    @property
    def patient(self) -> bool:
        """Whether training waits for a person to give the labels that are due."""
        return self.settings.teacher_spec.kind == "person" and not self._dismissed

    @property
    def asking(self) -> bool:
        """Whether there is a teacher to put questions to."""
        return self.settings.asks_for_labels and not self._dismissed

    def dismiss(self) -> None:
        """Let training go on without asking or waiting for labels, until `recall`."""
        self._dismissed = True

    def recall(self) -> None:
        self._dismissed = False

    @property
    def has_play(self) -> bool:
        return self._recent is not None

    @property
    def recent(self) -> Rollout:
        assert self._recent is not None
        return self._recent

    def show(self, rollout: Rollout, step: int) -> None:
        """Add a rollout to the recent play, and offer that play to the query pool."""
        recent = self._recent.followed_by(rollout, RECENT_STEPS) if self._recent else rollout
        self._recent, self._step = recent, step
        self.query_pool.offer(recent, step)

    def ask(self, due: int, policy: Policy, step: int) -> int:
        """Have a simulated teacher bring the labels up to `due`. Returns the steps it watched."""
        if self.simulated is None or self._dismissed or due <= len(self.journal):
            return 0
        return self.simulated.teach(self.query_pool, policy, due - len(self.journal), step)

    def check(self, checks: Checks, policy: Policy) -> bool:
        """Have a simulated teacher answer the check. False if a question could not be played."""
        while self.simulated and self.asking and checks.awaited:
            if not (questions := checks.questions(1)):
                return False
            self.simulated.check(self.query_pool, questions[0], policy)
        return True

    def break_off(self) -> None:
        """The next play does not continue the last, so no clip may span the two."""
        self._recent = self._recent and self._recent.cut_off()

    def rewind(self) -> None:
        """Remove simulated labels newer than the checkpoint, since a resume gives them again."""
        name = self.simulated and self.simulated.name
        own = [label for label in self.journal.in_force() if label.by == name]
        if ahead := [x.id for x in own if x.step > self._step or x.id >= self._next_id]:
            self.journal.remove(*ahead)
        self._next_id = math.inf

    def close(self) -> None:
        if self.simulated and self.simulated.display_env:
            self.simulated.display_env.close()

    def state(self) -> State:
        return {
            "recent": self._recent and self._recent.state(),
            "step": self._step,
            "next_id": self.journal.next_id,
            "dismissed": self._dismissed,
            "simulated": self.simulated and self.simulated.state(),
        }

    def restore(self, state: State) -> None:
        self._dismissed = state["dismissed"]
        self._next_id = state.get("next_id", math.inf)
        if state["recent"]:
            self.show(Rollout.from_state(state["recent"]), state["step"])
        if self.simulated:
            self.simulated.restore(state["simulated"])


def _simulated_teacher(run: Run) -> SimulatedTeacher | None:
    settings, spec = run.settings, run.settings.teacher_spec
    if spec.kind == "file":
        name, objective = (
            f"simulated:{spec.path.name}",
            objective_from_file(run.teacher_path, spec.path),
        )
    elif spec.kind == "simulated":
        name, objective = spec.text, standard_objective(settings.task)
    else:
        return None
    return SimulatedTeacher(settings, name, objective, VARIANTS[spec.variant])

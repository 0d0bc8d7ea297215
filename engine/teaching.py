"""A run's source of labels, and the pace that it sets."""

from pathlib import Path

from engine.desk import Desk
from engine.journal import Journal
from engine.lesson import Setup
from engine.methods import METHODS
from engine.policy import Policy
from engine.rollout import Rollout
from engine.runs import Run
from engine.settings import PERSON
from engine.sources import LABEL_MODELS
from engine.storage import State
from engine.teachers.simulated import SimulatedTeacher
from engine.teachers.tastes import standard_taste, taste_from_file
from engine.teachers.variants import STANDARD, VARIANTS
from engine.usual import UsualPlay

RECENT_STEPS = 5000  # The play that questions come from, and that "usual" means.


class Teaching:
    def __init__(self, run: Run, setup: Setup, journal: Journal) -> None:
        self.settings, self.journal = setup.settings, journal
        usual_play = UsualPlay(run.usual_path)
        model = LABEL_MODELS[METHODS[self.settings.method].label_model]
        self.human = model(setup, journal, usual_play)
        self.desk = Desk(setup.settings, journal, usual_play, self.human)
        self.simulated = _simulated_teacher(run)
        self._recent: Rollout | None = None
        self._step = 0
        self._dismissed = False

    @property
    def patient(self) -> bool:
        """Whether training waits for keys."""
        return self.settings.teacher == PERSON and not self._dismissed

    def dismiss(self) -> None:
        self._dismissed = True

    def recall(self) -> None:
        self._dismissed = False

    @property
    def recent(self) -> Rollout:
        assert self._recent is not None
        return self._recent

    def show(self, rollout: Rollout, step: int) -> None:
        recent = self._recent.followed_by(rollout, RECENT_STEPS) if self._recent else rollout
        self._recent, self._step = recent, step
        self.desk.offer(recent, step)

    def ask(self, due: int, policy: Policy, step: int) -> int:
        """Have a simulated teacher bring the labels up to `due`. Returns the steps it watched."""
        if self.simulated is None or self._dismissed or due <= len(self.journal):
            return 0
        return self.simulated.teach(self.desk, policy, due - len(self.journal), step)

    def rewind(self) -> None:
        """Take back simulated labels that are ahead of the checkpoint: they will be given again."""
        name = self.simulated and self.simulated.name
        if ahead := [x.id for x in self.journal.in_force() if x.by == name and x.step > self._step]:
            self.journal.remove(*ahead)

    def close(self) -> None:
        if self.simulated and self.simulated.stage:
            self.simulated.stage.close()

    def state(self) -> State:
        return {
            "recent": self._recent and self._recent.state(),
            "step": self._step,
            "dismissed": self._dismissed,
            "simulated": self.simulated and self.simulated.state(),
        }

    def restore(self, state: State) -> None:
        self._dismissed = state["dismissed"]
        if state["recent"]:
            self.show(Rollout.from_state(state["recent"]), state["step"])
        if self.simulated:
            self.simulated.restore(state["simulated"])


def _simulated_teacher(run: Run) -> SimulatedTeacher | None:
    settings, name = run.settings, run.settings.teacher
    if name.endswith(".py"):
        taste = taste_from_file(run.teacher_path, Path(name))
        return SimulatedTeacher(settings, f"simulated:{Path(name).name}", taste, STANDARD)
    if name.partition(":")[0] == "simulated":
        variant = VARIANTS[name.partition(":")[2] or "standard"]
        return SimulatedTeacher(settings, name, standard_taste(settings.task), variant)
    return None

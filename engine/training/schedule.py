"""Where a run stands in its phases, and how its steps and labels are shared out among them."""

from dataclasses import asdict

from engine.config.methods import Phase, method_of
from engine.config.pacing import Pacing
from engine.config.settings import Settings
from engine.data.serialisation import State
from engine.data.transitions import Transitions
from engine.interfaces.reward import Metrics
from engine.policy.frozen import Policy


class Schedule:
    """Runs each phase until its share of the steps. Subclasses change how one starts or ends."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.phases = settings, method_of(settings).phases
        self.pacing = Pacing(settings.steps, settings.labels)
        self.index = 0  # the current phase's index
        self.steps = 0  # taken so far
        self.began = 0  # the step from which learners' progress is counted
        self.held_back = 0  # steps that a rig keeps for its last check
        self.stops: dict[str, str] = {}  # why each phase with a gate ended

    @property
    def phase(self) -> Phase:
        return self.phases[self.index]

    @property
    def in_last_phase(self) -> bool:
        return self.index + 1 == len(self.phases)

    @property
    def reserved(self) -> tuple[int, int]:
        """The steps and labels that are kept back for a later part."""
        return 0, 0

    @property
    def budget(self) -> Pacing:
        """The run's budget, minus what is reserved for a later part."""
        return self.pacing

    @property
    def length_left(self) -> int:
        """How many more steps each environment may take in this phase."""
        left = int(self.phase.until * (self.budget.steps - self.held_back)) - self.steps
        return max(0, left // self.settings.envs)

    @property
    def may_stop_early(self) -> bool:
        """Whether the phase may end after any update. If so, no rollout is started in advance."""
        return False

    @property
    def labels_due(self) -> int:
        due = self.budget.labels_due(self.steps, self.settings.opening_share)
        return due if self.phase.takes_labels else 0

    def progress(self, unlearned: int) -> float:
        """Progress from 0 to 1, not counting the newest `unlearned` steps (not yet trained on)."""
        done = self.steps - unlearned - self.began
        return done / max(done + 1, self.budget.steps - self.began)

    def on_phase_start(self, metrics: Metrics) -> Metrics:
        """Called before a phase's learner prepares. Returns the metrics that still hold."""
        return metrics

    def hand_over(self, recent: Transitions | None) -> Transitions | None:
        """The earlier phases' play that a new phase's learner prepares on."""
        return recent

    def on_update(
        self, play: Transitions, metrics: Metrics, policy: Policy, collecting: bool
    ) -> None:
        """Called after each update on `play`. `collecting`: whether more is already under way."""

    def state(self) -> State:
        return {
            "phase": self.index,
            "began": self.began,
            "stops": self.stops,
            "held_back": self.held_back,
            "pacing": asdict(self.pacing),
        }

    def restore(self, state: State) -> None:
        self.index, self.began, self.stops = state["phase"], state["began"], state["stops"]
        self.pacing = Pacing(**state["pacing"])
        self.held_back = state.get("held_back", 0)

"""What is different about a run on a rig, whose steps are few and slow."""

from engine.collection.whole_episodes import longest_episode
from engine.config.methods import method_of
from engine.config.settings import Settings
from engine.data.spaces import Spaces
from engine.errors import InputError

SECONDS, STEPS = 1000, (2000, 50_000)  # of play in a run, and the fewest and the most steps
LABELS = 100
OPENING_SECONDS, OPENING_STEPS = 30, (200, 1000)  # of play before the first question
UPDATES_A_SECOND, UPDATES_A_STEP = 20, (0.25, 4.0)  # of DDPG
ON_POLICY_ROLLOUT = 512
CHECKED_SHARE = 0.2  # the most of the steps that checks on whole episodes may need

NOTE = (
    "{} opens only once, so it is run as a rig: one instance, and every step counts. "
    "In the console, space stops it."
)


def rig_defaults(settings: Settings, spaces: Spaces, named: set[str]) -> dict[str, object]:
    """`named` are the settings that the user chose, which these defaults must suit."""
    method, seconds = method_of(settings), spaces.step_seconds
    learner = method.phases[-1].learner_for(spaces.discrete)
    opening = round(_within(OPENING_SECONDS / seconds, OPENING_STEPS))
    found: dict[str, object] = {"envs": 1, "opening_steps": opening}
    if learner == "ddpg":
        updates = _within(UPDATES_A_SECOND * seconds, UPDATES_A_STEP)
        found |= {"updates_per_step": round(updates, 2), "learning_starts": opening}
    elif learner in ("ppo", "trpo") or method.in_parts:
        found["rollout_steps"] = ON_POLICY_ROLLOUT
    if method.in_parts:  # Those methods' budgets are the paper's.
        return found
    steps = settings.steps if "steps" in named else round(_within(SECONDS / seconds, STEPS))
    labels = settings.labels
    if settings.asks_for_labels and "labels" not in named:
        labels = min(labels, LABELS)
    pairs = int(CHECKED_SHARE * steps / (2 * longest_episode(spaces)))
    share = min(settings.check_share, pairs / max(1, labels))
    return found | {"steps": steps, "labels": labels, "check_share": share}


def check_rig(settings: Settings) -> None:
    rig = f"{settings.task} opens only once"
    if settings.envs != 1 or (settings.workers or 0) > 1:
        raise InputError(f"{rig}, so leave out envs and workers.")
    if settings.mode == "live" and settings.teacher_spec.is_simulated:
        raise InputError(f"{rig}, so a simulated teacher cannot watch a copy. Leave out --mode.")


def _within(value: float, bounds: tuple[float, float]) -> float:
    return min(bounds[1], max(bounds[0], value))

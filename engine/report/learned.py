"""What a run's reward model made of its labels, as of its last checkpoint."""

from collections import defaultdict
from dataclasses import dataclass

from engine.data.rollout import Rollout
from engine.envs.teleoperation import action_names
from engine.errors import InputError
from engine.feedback.journal import Journal
from engine.interfaces.reward_model import RewardSnapshot
from engine.runs.checkpoints import load_checkpoint
from engine.runs.folder import Run
from engine.service.explain import explain

MOST_REASONS = 6


@dataclass(frozen=True)
class Learned:
    words: list[str]
    snapshot: RewardSnapshot | None = None


def learned_by(run: Run, journal: Journal) -> Learned:
    """It makes no environment, and runs nothing of the run's."""
    if not (labels := journal.in_force()) or run.settings.control == "constant":
        return Learned([])
    from engine.training.reward_sources import load_reward  # It loads torch.

    try:
        if (spaces := run.load_policy().spaces).frame:
            return Learned(["It sees images, and has no words for what it likes in them."])
        snapshot = load_reward(run).sources["human"].snapshot()  # type: ignore[attr-defined]
        saved = load_checkpoint(run.checkpoints_path)
    except InputError:
        return Learned(["This is unknown: the run has no checkpoint with a reward in it."])
    assert saved is not None
    play = Rollout.from_state(saved["teaching"]["recent"])
    found = explain(
        snapshot, labels, play, spaces.observation_names, action_names(run.settings.task, spaces)
    )
    shares: dict[str, float] = defaultdict(float)  # Two reasons can come to the same words.
    for reason in found.reasons:
        shares[f"{'likes' if reason.likes else 'dislikes'}: {reason.phrase}"] += reason.share
    words = [f"It {what} ({share:.0%} of the reward)." for what, share in shares.items()]
    words = words[:MOST_REASONS] or ["It has found no reason for the ratings."]
    if found.endings:
        words.append(f"It takes {found.goals} of {found.endings} recent endings for the goal.")
    if found.recent:
        words.append(
            f"From the others, it predicts {found.predicted} of the last {found.recent} keys."
        )
    return Learned(words, snapshot)

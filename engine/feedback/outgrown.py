"""Notices when the agent has outgrown a trainer's standard, so that ratings teach it no more."""

from collections.abc import Sequence

from engine.config.methods import method_of
from engine.config.settings import Settings
from engine.feedback.labels import Key

LATEST, PRAISED = 20, 18  # ratings, and how many of them must be good


def needs_pairs(keys: Sequence[Key], settings: Settings) -> bool:
    """Whether the trainer who pressed these keys should be shown pairs in place of single clips.

    Not if they have judged an ending, which a pair gives no way to do.
    """
    if method_of(settings).reward_model != "bayesian" or {"goal", "failed"} & set(keys):
        return False
    ratings = [key for key in keys if key in ("good", "bad")][-LATEST:]
    return len(ratings) == LATEST and ratings.count("good") >= PRAISED

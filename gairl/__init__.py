"""The Python API: train, act, evaluate, export, reuse the learned reward, and label a live run.

Bad input raises InputError, and a run that cannot continue raises RunError.
"""

from engine.api import (
    Agent,
    InputError,
    Labeller,
    LearnedReward,
    RunError,
    evaluate,
    export,
    resume,
    train,
)

__all__ = [
    "Agent",
    "InputError",
    "Labeller",
    "LearnedReward",
    "RunError",
    "evaluate",
    "export",
    "resume",
    "train",
]

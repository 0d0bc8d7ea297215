"""The Python API: train, evaluate, compare, export, reuse the learned reward, and label a run.

Bad input raises InputError, and a run that cannot continue raises RunError.
"""

from engine.api import (
    Agent,
    InputError,
    Labeller,
    LearnedReward,
    RunError,
    compare,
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
    "compare",
    "evaluate",
    "export",
    "resume",
    "train",
]

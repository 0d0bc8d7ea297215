"""The budgets and settings that the GAIRL paper (Huang et al.) gives for each of its tasks.

The fields with defaults are readings, which the paper leaves open.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

ALPHAS = (0.1, 0.5, 1.0)  # the values of alpha that the paper's Figure 1 compares


@dataclass(frozen=True)
class PaperTask:
    gail_steps: int  # The three step counts are from Table II.
    first_steps: int
    rl_steps: int
    labels: int
    alpha: float  # the value that did best
    outcome_reward: float = 10.0  # N, which the paper does not give
    gail_reward: str = "bonus"  # The paper's equations have this sign, and its text the other.
    second_part: Mapping[str, float] = field(default_factory=dict)  # settings of its own


_LOOSE = {"rl_leash": 0.5}
PAPER = {
    "cartpole": PaperTask(1_500_000, 1_000_000, 6_000, labels=150, alpha=1.0, second_part=_LOOSE),
    "mountaincar": PaperTask(
        1_500_000,
        1_000_000,
        6_000,
        labels=150,
        alpha=1.0,
        second_part=_LOOSE | {"value_updates": 0},
    ),
    "lunarlander": PaperTask(2_000_000, 1_800_000, 10_000, labels=200, alpha=1.0),
    "double-pendulum": PaperTask(20_000_000, 15_000_000, 2_000_000, labels=200, alpha=0.5),
    "hopper": PaperTask(20_000_000, 17_000_000, 2_000_000, labels=300, alpha=0.5),
    # D soon tells every one of this agent's pairs from the expert's, and there a bonus is flat.
    "halfcheetah": PaperTask(
        20_000_000, 17_000_000, 2_000_000, labels=300, alpha=0.5, gail_reward="penalty"
    ),
}

"""The budgets and settings that the GAIRL paper (Huang et al.) gives for each of its tasks."""

from dataclasses import dataclass

ALPHAS = (0.1, 0.5, 1.0)  # the values of alpha that the paper's Figure 1 compares


@dataclass(frozen=True)
class PaperTask:
    gail_steps: int  # The three step counts are from Table II.
    first_steps: int
    rl_steps: int
    labels: int
    alpha: float  # the value that did best
    outcome_reward: float = 10.0  # N, which the paper does not give


PAPER = {
    "cartpole": PaperTask(1_500_000, 1_000_000, 6_000, labels=150, alpha=1.0),
    "mountaincar": PaperTask(1_500_000, 1_000_000, 6_000, labels=150, alpha=1.0),
    "lunarlander": PaperTask(2_000_000, 1_800_000, 10_000, labels=200, alpha=1.0),
    "double-pendulum": PaperTask(20_000_000, 15_000_000, 2_000_000, labels=200, alpha=0.5),
    "hopper": PaperTask(20_000_000, 17_000_000, 2_000_000, labels=300, alpha=0.5),
    "halfcheetah": PaperTask(20_000_000, 17_000_000, 2_000_000, labels=300, alpha=0.5),
}

"""The GAIRL paper's experiment, in the same form as a study's TOML file."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from engine.config.paper_budgets import ALPHAS, PAPER

# Published returns of learners on the true reward: RL Baselines3 Zoo's, and Tianshou's TD3 on the
# double pendulum.
OPTIMAL = {
    "cartpole": 500,
    "mountaincar": -101,
    "lunarlander": 242,
    "double-pendulum": 9349,
    "hopper": 2682,
    "halfcheetah": 2822,
}
DISCRETE = ("cartpole", "mountaincar", "lunarlander")
SHORTENING = 10, 4  # what divides the steps of the first part and of the second
DEMO_PAIRS = 200


def describe(short: bool) -> dict[str, Any]:
    """Describe the study. `short` gives continuous tasks fewer steps, and the best alpha."""
    tasks = [{"name": task, "task": task, "optimal": best} for task, best in OPTIMAL.items()]
    tasks.insert(0, tasks[0] | {"name": "cartpole-optimal", "demos": "cartpole-optimal.npz"})
    return {
        "tasks": tasks,
        "methods": [
            method | {"tasks": [each["name"] for each in tasks if each["task"] == task]}
            for task in OPTIMAL
            for method in _methods(task, short and task not in DISCRETE)
        ],
        "seeds": 3,
        "evaluation": {"episodes": 100, "curve_points": 12, "curve_episodes": 10 if short else 100},
    }


def _methods(task: str, short: bool) -> Iterator[dict[str, Any]]:
    budget, (cut, second_cut) = PAPER[task], SHORTENING if short else (1, 1)
    learner = "dqn" if task in DISCRETE else "td3"
    second = {"from": "first-part", "steps": budget.rl_steps // second_cut}
    alphas = [budget.alpha] if short else list(ALPHAS)
    first_steps = budget.first_steps // cut
    yield {"name": "first-part", "method": "gairl-paper", "phase": 1, "steps": first_steps}
    yield {"method": "gairl-paper", "vary": {"alpha": alphas}, **second}
    yield {"method": f"{learner}d", **second}
    yield {"method": f"{learner}h", **second}
    yield {"method": "gail-paper", "steps": budget.gail_steps // cut}
    yield {"method": "bc", "demo_pairs": DEMO_PAIRS}
    yield {"name": "optimal", "method": "ppo"}
    yield {"method": "gairl"}


BUILT_IN = {"paper": partial(describe, short=False), "paper-short": partial(describe, short=True)}

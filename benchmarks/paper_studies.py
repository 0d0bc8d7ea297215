"""The runs behind docs/how-it-works/paper-results.md: the paper's study, and the ablations.

Both come at two budgets. `full` is that of `gairl study paper-short`. `brief` has shorter first
parts, a shorter second part on the continuous tasks, and the paper's best alpha alone. On
those tasks it leaves out `gail-paper`, for which part 1 stands: the two differ only by 0.001 H.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from pages import ROOT

from engine.config.paper_budgets import PAPER
from engine.study.grid import Study, expand
from engine.study.paper import DISCRETE, describe
from engine.study.records import Evaluation, Job

BUDGETS = ("brief", "full")
FIRST_PART, GAIL = "first-part", "gail-paper"
BRIEF_STEPS = {  # of part 1, then of part 2
    "cartpole": (150_000, PAPER["cartpole"].rl_steps),
    "mountaincar": (200_000, PAPER["mountaincar"].rl_steps),
    "lunarlander": (400_000, PAPER["lunarlander"].rl_steps),
    "double-pendulum": (200_000, 30_000),
    "hopper": (200_000, 30_000),
    "halfcheetah": (120_000, 20_000),
}
BRIEF_GAIL_STEPS = {"mountaincar": 600_000}  # Elsewhere `gail-paper` has those of part 1.
# The default method has its own benchmark, on seeds that it was not tuned on.
LEFT_OUT = {"brief": ("gairl", "optimal"), "full": ("gairl",)}


@dataclass(frozen=True)
class Ablation:
    """One reading taken back, on a task where it should matter."""

    words: str
    task: str
    gail: dict[str, Any] = field(default_factory=dict)  # the settings that change in `gail-paper`,
    both: dict[str, Any] = field(default_factory=dict)  # or in both parts,
    second: dict[str, Any] = field(default_factory=dict)  # or in the second alone

    @property
    def changes(self) -> dict[str, Any]:
        return self.gail | self.both | self.second


ABLATIONS = {
    "drops": Ablation(
        "no absorbing state, log D",
        "cartpole",
        gail={"absorbing": False, "gail_reward": "penalty"},
    ),
    "lingers": Ablation("no absorbing state", "mountaincar", gail={"absorbing": False}),
    "sign": Ablation("log D", "cartpole", gail={"gail_reward": "penalty"}),
    "one-step": Ablation("one step of D", "mountaincar", gail={"discriminator_updates": 1}),
    "small-n": Ablation("N = 1", "mountaincar", both={"outcome_reward": 1}),
    "any-clips": Ablation("clips at random", "mountaincar", both={"ending_share": 0}),
    "small-replay": Ablation("a small replay", "mountaincar", second={"replay_size": 5000}),
    "cold": Ablation("no offline updates", "mountaincar", second={"offline_updates": 0}),
    "unscaled": Ablation("rewards unscaled", "mountaincar", second={"reward_scale": 1}),
    "explores": Ablation("ε falls from 1", "mountaincar", second={"initial_epsilon": 1}),
    "newest": Ablation("the newest weights play", "mountaincar", second={"play_average": False}),
    "steady": Ablation("a constant learning rate", "mountaincar", second={"anneal": False}),
    "two-networks": Ablation("a value network", "mountaincar", second={"value_updates": 6000}),
    "one-network": Ablation("no value network", "lunarlander", second={"value_updates": 0}),
    "motionless": Ablation("endings without motion", "lunarlander", both={"ending_motion": False}),
    "sharp": Ablation("no jitter in part 2", "hopper", second={"human_jitter": 0}),
    "distilled": Ablation(
        "TD3's usual actor and noise",
        "double-pendulum",
        second={"copy_actor": False, "rl_std": 0.1},
    ),
    "tanh-critics": Ablation(
        "tanh critics", "double-pendulum", second={"critic_activation": "tanh"}
    ),
    "loose": Ablation("a looser leash", "lunarlander", second={"rl_leash": 0.5}),
    "free-dqn": Ablation("no leash on DQN", "lunarlander", second={"rl_leash": 0}),
    "free-td3": Ablation("no leash on TD3", "double-pendulum", second={"rl_leash": 0}),
}


def study_at(budget: str) -> Study:
    table = describe(short=True)
    methods = [x for x in table["methods"] if x.get("name", x["method"]) not in LEFT_OUT[budget]]
    if budget == "brief":
        methods = [
            _shortened(x) for x in methods if x["method"] != GAIL or x["tasks"][-1] in DISCRETE
        ]
    for name, ablation in ABLATIONS.items():
        own = [x | {"tasks": [ablation.task]} for x in methods if ablation.task in x["tasks"]]
        methods += _ablated(name, ablation, {x.get("name", x["method"]): x for x in own})
    study = expand("paper", table | {"methods": methods}, Path(ROOT, "demos"), {})
    study.manifest.jobs = [replace(job, evaluation=_evaluation(job)) for job in study.manifest.jobs]
    return study


def _shortened(method: dict) -> dict:
    task = method["tasks"][-1]
    first, second = BRIEF_STEPS[task]
    first = BRIEF_GAIL_STEPS.get(task, first) if method["method"] == GAIL else first
    steps = {"steps": second if "from" in method else first} if "steps" in method else {}
    return method | steps | ({"vary": {"alpha": [PAPER[task].alpha]}} if "vary" in method else {})


def _ablated(name: str, ablation: Ablation, methods: dict[str, dict]) -> list[dict]:
    changed = {"name": name, **ablation.changes}
    if ablation.gail:
        return [methods[GAIL] | changed]
    second = methods["gairl-paper"] | changed | {"vary": {}}  # The default alpha is the best.
    if ablation.second:
        return [second]
    first = methods[FIRST_PART] | changed | {"name": f"{name}-first"}
    return [first, second | {"from": first["name"]}]


def _evaluation(job: Job) -> Evaluation:
    """Only a second part's curve is shown, and of an ablation's only the start."""
    cheap, shown = job.task in DISCRETE, job.source and job.method_title not in ABLATIONS
    episodes, points, curve_episodes = (100, 6, 20) if cheap else (20, 4, 4)
    return Evaluation(episodes, points if shown else 1, curve_episodes if job.source else 1)

"""The GAIRL paper's claims, judged on saved results."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from pages import NOT_RUN

from engine.config.paper_budgets import ALPHAS, PAPER
from engine.study.paper import DISCRETE, OPTIMAL

TASKS = {"cartpole-optimal": "cartpole", **{task: task for task in PAPER}}
SURPASSED_BY = {"cartpole": 2000, "mountaincar": 2000, "lunarlander": 9000}  # steps of part 2
LEAD = 0.02  # of the way from random to optimal. A smaller one is a tie.


class NotRunError(Exception):
    pass


@dataclass(frozen=True)
class Findings:
    """On one task. `subject` is the method whose claims are judged."""

    rows: list[dict]
    title: str
    subject: str | None = None

    @property
    def task(self) -> str:
        return TASKS[self.title]

    def runs(self, method: str = "subject") -> list[dict]:
        learner = "dqn" if self.task in DISCRETE else "td3"
        best = with_alpha(PAPER[self.task].alpha)
        roles = {"subject": self.subject or best, "D": f"{learner}d", "H": f"{learner}h"}
        name = roles.get(method, method)
        found = [row for row in self.rows if row["run"].startswith(f"{self.title}/{name}/")]
        if not found:
            raise NotRunError
        return sorted(found, key=lambda row: row["run"])

    def mean(self, method: str = "subject", key: str = "mean") -> float:
        if method in ("demonstrations", "random"):
            method, key = "first-part", method
        return float(np.mean([row[key] for row in self.runs(method)]))

    def normalised(self, value: float) -> float:
        return (value - self.mean("random")) / (OPTIMAL[self.task] - self.mean("random"))

    def leads(self, value: float, *others: str) -> bool:
        return self.normalised(value) > self.normalised(max(map(self.mean, others))) + LEAD

    def beats(self, method: str, *others: str) -> bool:
        return self.leads(self.mean(method), *others)

    def surpasses_in_time(self) -> bool:
        steps = np.linspace(0, SURPASSED_BY[self.task], 50)
        curves = [np.interp(steps, *np.transpose(row["curve"])) for row in self.runs()]
        return self.leads(np.mean(curves, axis=0).max(), "demonstrations", "gail-paper")

    def rises_with_alpha(self) -> bool:
        low, middle, high = map(with_alpha, ALPHAS)
        return self.beats(high, low) and not self.beats(middle, high)


def with_alpha(alpha: float) -> str:
    return f"gairl-paper,alpha={alpha}"


@dataclass(frozen=True)
class Claim:
    words: str
    holds: Callable[[Findings], bool]
    tasks: tuple[str, ...] = tuple(TASKS)
    of_any_method: bool = False  # so that the default method can stand beside it


LOW = ("cartpole-optimal", *DISCRETE)
CLAIMS = (
    Claim(
        "It beats suboptimal demonstrations",
        lambda x: x.beats("subject", "demonstrations"),
        tuple(PAPER),
        of_any_method=True,
    ),
    Claim(
        "It is near optimal (90% of the way from random)",
        lambda x: x.normalised(x.mean()) >= 0.9,
        of_any_method=True,
    ),
    Claim("It beats GAIL", lambda x: x.beats("subject", "gail-paper"), of_any_method=True),
    Claim("It beats both ablations", lambda x: x.beats("subject", "D", "H"), of_any_method=True),
    Claim(
        "It varies less than suboptimal demonstrations",
        lambda x: x.mean(key="variance") < x.mean("first-part", "demonstrations_variance"),
        tuple(PAPER),
    ),
    Claim(
        "It passes GAIL and those demonstrations within 2,000 steps of part 2 (lander: 9,000)",
        Findings.surpasses_in_time,
        DISCRETE,
    ),
    Claim("On the simple tasks, it improves as α rises to 1", Findings.rises_with_alpha, LOW),
    Claim("Part 1 reaches the 0.99 gate", lambda x: x.mean("first-part", "gate") > 0.5),
    Claim(
        "GAIL does not beat the demonstrations",
        lambda x: not x.beats("gail-paper", "demonstrations"),
    ),
    Claim("On the simple tasks, H alone beats D alone", lambda x: x.beats("H", "D"), LOW),
    Claim(
        "On the walkers, D alone beats H alone",
        lambda x: x.beats("D", "H"),
        ("hopper", "halfcheetah"),
    ),
    Claim(
        "Cloning is the worst",
        lambda x: all(x.beats(each, "bc") for each in ("subject", "gail-paper", "D", "H")),
    ),
)


def verdict(claim: Claim, rows: list[dict], subject: str | None = None) -> str:
    """On how many of the tasks that were run it holds, and on which."""
    holds = {}
    for title in claim.tasks:
        with suppress(NotRunError):
            holds[title] = claim.holds(Findings(rows, title, subject))
    held = [title for title in holds if holds[title]]
    names = f": {', '.join(held)}" if 0 < len(held) < len(holds) else ""
    return f"**{len(held)} of {len(holds)}**{names}" if holds else NOT_RUN


def returns(rows: list[dict]) -> list[list[str]]:
    def cell(title: str, method: str) -> str:
        findings = Findings(rows, title)
        with suppress(NotRunError):
            if method in ("demonstrations", "random"):
                return f"{findings.mean(method):.0f}"
            return ", ".join(f"{row['mean']:.0f}" for row in findings.runs(method))
        return ""

    methods = {
        "random": "random play",
        "demonstrations": "demonstrations",
        "bc": "`bc`",
        "gail-paper": "`gail-paper`",
        "first-part": "part 1",
        **{with_alpha(alpha): f"`gairl-paper`, α = {alpha:g}" for alpha in ALPHAS},
        "D": "D alone",
        "H": "H alone",
        "gairl": "default `gairl`",
        "optimal": "`ppo` on the true reward",
    }
    titles = [title for title in TASKS if cell(title, "first-part")]
    body = ([name, *(cell(title, key) for title in titles)] for key, name in methods.items())
    return [["", *titles], *(row for row in body if any(row[1:]))]


def default_method(learning: list[dict]) -> list[dict]:
    """Its own benchmark's results, named as the study's would be."""
    return [
        {"run": f"{task}/gairl/seed-{row['seed']}", "mean": row["mean"]}
        for task in PAPER
        for row in learning
        if row["experiment"] == f"{task}/default"
    ]


def tables(rows: list[dict], bonus: list[dict]) -> dict[str, list[list[str]]]:
    """`bonus` has the results under the other reading of the sign."""
    head = ["the paper's claim", "tasks on which it holds", "with the default `gairl`"]
    claims = [[*head, "with `gail_reward=bonus`"]]
    for claim in CLAIMS:
        default = verdict(claim, rows, "gairl") if claim.of_any_method else ""
        claims.append([claim.words, verdict(claim, rows), default, verdict(claim, bonus)])
    return {"claims": claims, "returns": returns(rows), "bonus": returns(bonus)}

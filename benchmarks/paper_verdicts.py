"""The GAIRL paper's claims, judged on saved results."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from pages import NOT_RUN
from paper_studies import ABLATIONS, FIRST_PART, GAIL

from engine.config.paper_budgets import ALPHAS, PAPER
from engine.report.findings import EVALUATION_SEEDS
from engine.study.paper import DISCRETE, OPTIMAL

TASKS = {"cartpole-optimal": "cartpole", **{task: task for task in PAPER}}
SURPASSED_BY = {"cartpole": 2000, "mountaincar": 2000, "lunarlander": 9000}  # steps of part 2
LEAD = 0.02  # of the way from random to optimal. A smaller one is a tie.


class NotRunError(Exception):
    pass


@dataclass(frozen=True)
class Findings:
    """On one task. The method "subject" is `gairl-paper` at the paper's best alpha."""

    rows: list[dict]
    title: str

    @property
    def task(self) -> str:
        return TASKS[self.title]

    def runs(self, method: str = "subject") -> list[dict]:
        learner = "dqn" if self.task in DISCRETE else "td3"
        best = with_alpha(PAPER[self.task].alpha)
        roles = {"subject": best, "D": f"{learner}d", "H": f"{learner}h"}
        name = roles.get(method, method)
        found = [row for row in self.rows if row["run"].startswith(f"{self.title}/{name}/")]
        if not found:
            raise NotRunError
        return sorted(found, key=lambda row: row["run"])

    @property
    def gail(self) -> str:
        """`gail-paper`, or where that was not run part 1, which differs from it by 0.001 H."""
        return FIRST_PART if self.cell(GAIL) == NOT_RUN else GAIL

    def means(self, method: str) -> list[float]:
        """For each seed. Every first part's result has random play's and the demonstrations'."""
        shared = method in ("demonstrations", "random")
        runs, key = (self.runs(FIRST_PART), method) if shared else (self.runs(method), "returns")
        return [float(np.mean(row["result"][key])) for row in runs]

    def mean(self, method: str = "subject") -> float:
        return float(np.mean(self.means(method)))

    def variance(self, key: str) -> float:
        played = (row["result"][key][:EVALUATION_SEEDS] for row in self.runs())
        return float(np.mean([np.var(returns, ddof=1) for returns in played]))

    def cell(self, method: str) -> str:
        with suppress(NotRunError):
            return ", ".join(f"{mean:.0f}" for mean in self.means(method))
        return NOT_RUN

    def start(self, method: str) -> str:
        """A second part's return before its first step, on a few episodes."""
        with suppress(NotRunError):
            return ", ".join(f"{row['curve'][0][-1]:.0f}" for row in self.runs(method))
        return NOT_RUN

    def steps(self, method: str) -> str:
        with suppress(NotRunError):
            return f"{self.runs(method)[0]['curve'][0][1]:,}"
        return NOT_RUN

    def curve(self, until: float) -> np.ndarray:
        """The second part's return at even intervals, averaged over seeds."""
        curves = (np.transpose(row["curve"]) for row in self.runs())
        return np.mean([np.interp(np.linspace(0, until), x[0], x[-1]) for x in curves], axis=0)

    def share(self, value: float, method: str) -> float:
        """How far the value is on the way from random play to that method's return."""
        return self.normalised(value) / self.normalised(self.mean(method))

    def imitated(self) -> float:
        return self.share(self.mean(self.gail), "demonstrations")

    def kept(self) -> float:
        """Part 2's lowest return, as a share of part 1's."""
        lowest = self.curve(until=self.runs()[0]["result"]["steps"]).min()
        return self.share(min(lowest, self.mean()), FIRST_PART)

    def kept_by_worst_seed(self) -> float:
        seeds = zip(self.runs(), self.means("subject"), self.means(FIRST_PART), strict=False)
        return min(
            self.normalised(min(final, *(point[-1] for point in row["curve"])))
            / self.normalised(first)
            for row, final, first in seeds
        )

    def normalised(self, value: float) -> float:
        return (value - self.mean("random")) / (OPTIMAL[self.task] - self.mean("random"))

    def leads(self, value: float, *others: str) -> bool:
        return self.normalised(value) > self.normalised(max(map(self.mean, others))) + LEAD

    def beats(self, method: str, *others: str) -> bool:
        return self.leads(self.mean(method), *others)

    def surpasses_in_time(self) -> bool:
        return self.leads(self.curve(SURPASSED_BY[self.task]).max(), "demonstrations", self.gail)

    def rises_with_alpha(self) -> bool:
        low, middle, high = map(with_alpha, ALPHAS)
        return self.beats(high, low) and not self.beats(middle, high)


def with_alpha(alpha: float) -> str:
    return f"gairl-paper,alpha={alpha}"


@dataclass(frozen=True)
class Claim:
    words: str
    holds: Callable[[Findings], bool]
    tasks: tuple[str, ...] = tuple(PAPER)


LOW = ("cartpole-optimal", *DISCRETE)
CLAIMS = (
    Claim(
        "GAIL is within 10% of its demonstrations",
        lambda x: abs(x.imitated() - 1) <= 0.1,
    ),
    Claim("Part 2 never falls below four fifths of part 1", lambda x: x.kept() >= 0.8),
    Claim("It beats suboptimal demonstrations", lambda x: x.beats("subject", "demonstrations")),
    Claim("It beats GAIL", lambda x: x.beats("subject", x.gail)),
    Claim(
        "It is near optimal (90% of the way from random)",
        lambda x: x.normalised(x.mean()) >= 0.9,
        tuple(TASKS),
    ),
    Claim(
        "It passes both within 2,000 steps of part 2 (lander: 9,000)",
        Findings.surpasses_in_time,
        DISCRETE,
    ),
    Claim("It beats D alone and H alone", lambda x: x.beats("subject", "D", "H")),
    Claim(
        "It varies less than suboptimal demonstrations",
        lambda x: x.variance("returns") < x.variance("demonstrations"),
    ),
    Claim("On the simple tasks, it improves as α rises to 1", Findings.rises_with_alpha, LOW),
    Claim("Part 1 reaches the 0.99 gate", lambda x: all(row["gate"] for row in x.runs(FIRST_PART))),
)


def verdict(claim: Claim, rows: list[dict]) -> list[str]:
    """The tasks on which it holds, and those on which it fails."""
    holds = {}
    for title in claim.tasks:
        with suppress(NotRunError):
            holds[title] = claim.holds(Findings(rows, title))
    sides = ([title for title in holds if holds[title] == side] for side in (True, False))
    return [", ".join(side) or "none" if holds else NOT_RUN for side in sides]


def returns(rows: list[dict]) -> list[list[str]]:
    methods = {
        "bc": "`bc`",
        GAIL: "`gail-paper`",
        FIRST_PART: "part 1",
        "subject": "**`gairl-paper`**",
        "D": "D alone",
        "H": "H alone",
        "gairl": "default `gairl`",
        "optimal": "`ppo` on the true reward",
    }
    tasks = [x for title in TASKS if (x := Findings(rows, title)).cell(FIRST_PART) != NOT_RUN]
    body = [
        ["steps of part 1", *(task.steps(FIRST_PART) for task in tasks)],
        ["steps of `gail-paper`", *(task.steps(GAIL) for task in tasks)],
        ["steps of part 2", *(task.steps("subject") for task in tasks)],
        ["random play", *(f"{task.mean('random'):.0f}" for task in tasks)],
        ["demonstrations", *(f"{task.mean('demonstrations'):.0f}" for task in tasks)],
        *([name, *(task.cell(key) for task in tasks)] for key, name in methods.items()),
    ]
    return [["", *(task.title for task in tasks)], *(x for x in body if set(x[1:]) != {NOT_RUN})]


def shares(rows: list[dict]) -> list[list[str]]:
    measures: dict[str, Callable[[Findings], float]] = {
        "GAIL, of the demonstrations": Findings.imitated,
        "part 2 at its lowest, of part 1": Findings.kept,
        "the same, on its worst seed": Findings.kept_by_worst_seed,
        "`gairl-paper`, of the demonstrations": lambda x: x.share(x.mean(), "demonstrations"),
        "`gairl-paper`, of GAIL": lambda x: x.share(x.mean(), x.gail),
    }

    def cell(measure: Callable[[Findings], float], task: str) -> str:
        with suppress(NotRunError):
            return f"{measure(Findings(rows, task)):.0%}"
        return NOT_RUN

    body = ([name, *(cell(measure, task) for task in PAPER)] for name, measure in measures.items())
    return [["", *PAPER], *body]


def ablations(rows: list[dict]) -> list[list[str]]:
    table = [
        ["reading taken back", "setting", "run", "as it is", "changed", "before its first step"]
    ]
    for name, ablation in ABLATIONS.items():
        task = Findings(rows, ablation.task)
        changes = ", ".join(f"`{k}={str(v).lower()}`" for k, v in ablation.changes.items())
        run = f"{GAIL if ablation.gail else 'gairl-paper'}, {ablation.task}"
        before = task.cell(GAIL if ablation.gail else "subject")
        start = "" if ablation.gail else task.start(name)
        table.append([ablation.words, changes, run, before, task.cell(name), start])
    return table


def default_method(learning: list[dict]) -> list[dict]:
    """Its own benchmark's mean returns, named as the study's would be."""
    return [
        {"run": f"{task}/gairl/seed-{row['seed']}", "result": {"returns": [row["mean"]]}}
        for task in PAPER
        for row in learning
        if row["experiment"] == f"{task}/default"
    ]


def tables(rows: list[dict]) -> dict[str, list[list[str]]]:
    claims = [["claim", "holds on", "fails on"], *([x.words, *verdict(x, rows)] for x in CLAIMS)]
    return {
        "claims": claims,
        "returns": returns(rows),
        "shares": shares(rows),
        "ablations": ablations(rows),
    }

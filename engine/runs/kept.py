"""A list of the policies that a run has kept, with how each fared against its first."""

from dataclasses import dataclass

from engine.feedback.journal import Journal
from engine.feedback.standings import Tally
from engine.runs.folder import FIRST, Run
from engine.runs.snapshots import Snapshots
from engine.runs.verdict import Verdict


@dataclass(frozen=True)
class Kept:
    name: str  # as a command takes it
    step: int
    result: bool  # whether the bare run stands for it
    against_start: Tally

    @property
    def record(self) -> str:
        tally = self.against_start
        ties = f", {tally.ties} equal" * bool(tally.ties)
        return f"won {tally.wins} of {tally.total}{ties}" if tally.total else "-"


def kept_policies(run: Run) -> list[Kept]:
    """In the order of training."""
    if not run.policy_path.exists():
        return []
    last, verdict = run.last_step(), Verdict.load(run)
    steps = {"first" if step == FIRST else str(step): step for step in Snapshots(run).steps()}
    prints = {name: run.at(name).load_policy().fingerprint for name in (*steps, "last")}
    if prints.get(str(last)) == prints["last"]:
        del steps[str(last)]
    steps["last"] = last
    named = (name for name, step in steps.items() if verdict and step == verdict.step)
    result = "last" if verdict is None or verdict.last else next(named, "last")
    labels, first = Journal(run.journal_path).in_force(), prints.get("first", "")
    return [
        Kept(run.at(name).name, step, name == result, Tally.of(labels, prints[name], first))
        for name, step in sorted(steps.items(), key=lambda each: each[1])
    ]

"""The commands that use a trained policy: `gairl eval` and `gairl export`."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from gairl_tui.cli.options import Json, PolicyName, Trust
from gairl_tui.cli.output import check_new_file, print_json, print_table, stdout_reserved

if TYPE_CHECKING:
    from engine.evaluation.summary import Assessment, Returns


def evaluate(
    name: PolicyName,
    episodes: Annotated[int, Option(min=1, max=1_000_000, metavar="N")] = 100,
    seed: Annotated[int, Option(min=0, metavar="N", help="Chooses the episodes.")] = 0,
    teacher: Annotated[
        Path | None, Option(metavar="FILE.py", help="Report this file's score.")
    ] = None,
    record: Annotated[
        Path | None, Option(metavar="FILE.npz", help="Keep the episodes, as demonstrations.")
    ] = None,
    as_json: Json = False,
    trust: Trust = False,
) -> None:
    """Score a run's policy, frozen, on the true reward."""
    from engine.demos.formats.native import write_native
    from engine.demos.types import counted
    from engine.evaluation.summary import assess
    from engine.runs.permissions import open_run
    from engine.runs.verdict import Verdict

    run = open_run(name, trust)
    if record:
        check_new_file(record, ".npz")
    with stdout_reserved():
        found = assess(run, episodes, seed, teacher)
    if record:
        write_native(record, found.played, {"task": run.settings.task})
    verdict = Verdict.stated(run)
    if as_json:
        asked = {"run": run.name, "episodes": episodes, "seed": seed}
        print_json({**asked, **_fields(found), "verdict": verdict and verdict.fields()})
        return
    played, length = counted(episodes, "episode"), len(found.played) / episodes
    print(f"{run.name}: {run.settings.task}, {played} of {length:,.0f} steps on average")
    rows = [_row("return", found.true, found.demos_true)]
    if teacher:
        rows += _score_rows(teacher.name, found)
    print_table(("", "mean", "std", "95% interval", "demonstrations"), rows)
    for line in _remarks(found, episodes):
        print(line)
    if verdict:
        print(verdict.words)
    if record:
        print(f"Wrote {record}.")


def _score_rows(name: str, found: "Assessment") -> list[list[str]]:
    """The rows for a teacher file: its full-length score, and per step if episodes terminate."""
    agent, demos = found.scores, found.demos_scores
    assert agent is not None
    filled = any(each and each.full_length != each.summed for each in (agent, demos))
    title = f"score of {name}" + (f", over {found.horizon:,} steps" if filled else "")
    rows = [_row(title, agent.full_length, demos.full_length if demos else None)]
    if found.played.terminations.any():
        rows.append(_row("score per step", agent.per_step, demos.per_step if demos else None))
    return rows


def describe_cut(episodes: int) -> str:
    """Say that this many episodes of an endless task were cut short, and why."""
    from engine.demos.types import counted
    from engine.envs.make import ENDLESS_EPISODE
    from engine.evaluation.episodes import ENDLESS_AFTER

    return (
        f"{counted(episodes, 'episode')} cut at {ENDLESS_EPISODE:,} steps: the task has no "
        f"time limit, and one had not ended after {ENDLESS_AFTER:,}."
    )


def _remarks(found: "Assessment", episodes: int) -> Iterator[str]:
    from engine.demos.types import counted

    if (rate := found.success_rate) is not None:
        yield f"Success rate: {rate:.1%} ({round(rate * episodes):,} of {episodes:,})."
    if outcomes := found.outcomes:
        other = f", {counted(outcomes['neither'], 'other end')}" if outcomes["neither"] else ""
        goals, failures = counted(outcomes["goal"], "goal"), counted(outcomes["failed"], "failure")
        yield f"Outcomes: {goals}, {failures}, {counted(outcomes['timed_out'], 'time-out')}{other}."
        if other:
            yield (
                "An end that is neither a goal nor a failure just stops the sum, so compare the "
                "score per step too, or define outcome in the teacher file."
            )
    if found.cut:
        yield describe_cut(found.cut)
    if found.faulty_rewards:
        steps = counted(found.faulty_rewards, "step")
        yield f"The return is unknown, because the reward was NaN or infinite on {steps}."
    elif found.true is None and found.scores is None:
        yield "The task gave no reward, or NaN. To score it, add --teacher FILE.py."


def _fields(found: "Assessment") -> dict[str, Any]:
    """The fields of `--json`. The main figures are the teacher file's score, if there is one."""
    main, demos = (
        (found.score, found.demos_score) if found.score else (found.true, found.demos_true)
    )
    return {
        "measure": "teacher" if found.score else "reward",
        **(asdict(main) if main else dict.fromkeys(("returns", "mean", "std", "interval"))),
        "demos_mean": demos and demos.mean,
        "true_mean": found.true and found.true.mean,
        "success_rate": found.success_rate,
        "cut": found.cut,
        "outcomes": found.outcomes,
        "score_per_step": found.scores and asdict(found.scores.per_step),
        "full_length_score": found.scores and asdict(found.scores.full_length),
        "lengths": [rows.stop - rows.start for rows in found.played.episodes()],
    }


def _row(title: str, agent: "Returns | None", demos: "Returns | None") -> list[str]:
    if agent is None:
        return [title, "unknown", "-", "-", "-"]
    number = "{:.1f}".format if abs(agent.mean) + agent.std >= 10 else "{:.3g}".format
    interval = " to ".join(map(number, agent.interval)) if agent.interval else "-"
    shown = number(demos.mean) if demos else "-"
    return [title, number(agent.mean), number(agent.std), interval, shown]


def export(name: PolicyName, file: Annotated[Path, Argument(metavar="FILE.onnx")]) -> None:
    """Write a run's policy as ONNX, with its scaling inside."""
    from engine.data.serialisation import write_atomically
    from engine.runs.folder import find_run

    run = find_run(name)
    check_new_file(file, ".onnx")
    policy = run.load_policy()

    from engine.policy.onnx_export import checks, signature, to_onnx

    write_atomically(file, to_onnx(policy, run.settings.task))
    spaces = policy.spaces
    print(f"Wrote {file}: {signature(spaces)}.")
    print(f"onnxruntime acts as the policy does on {checks(spaces):,} observations.")

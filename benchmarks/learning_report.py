"""The saved learning results, as the tables and plot of the results page and the README."""

from collections import defaultdict

import numpy as np
from learning_experiments import HUMAN_LIKE, REASONED_AIMS, SMALL, TARGETS, TRIED_BY_PEOPLE, WISHES
from matplotlib.figure import Figure
from pages import MEDIA, NOT_RUN, README, RESULT_PAGES, saved_results, write_tables
from robots.catalogue import HELD_OUT, ROBOTS, TUNED_ON
from scipy import stats

Results = dict[str, list[dict]]  # by experiment


def write_report() -> None:
    write_pages()
    _plot(_results()).savefig(MEDIA / "returns.png", dpi=80)


def write_pages() -> None:
    results = _results()
    write_tables(
        RESULT_PAGES / "results.md", _tables(results) | _robot_tables(results) | _people(results)
    )
    write_tables(README, {"headline": _headline(results)})


def _results() -> Results:
    """A seed that was run again, to time it with workers, counts once: its newest run."""
    newest = {(row["experiment"], row["seed"]): row for row in saved_results("learning")}
    results: Results = defaultdict(list)
    for (experiment, _), row in sorted(newest.items()):
        results[experiment].append(row)
    return results


def _summary(values: list[float], form: str = ",.0f") -> str:
    if len(values) < 2:
        return f"{values[0]:{form}} (1 seed)" if values else NOT_RUN
    spread = f"{min(values):{form}} to {max(values):{form}}"
    return f"**{np.median(values):{form}}** ({spread}; {len(values)} seeds)"


def _cell(rows: list[dict], key: str, form: str = ",.0f") -> str:
    """A dagger marks each run that was made without checks on whole episodes."""
    return _summary([row[key] for row in rows], form) + "†" * sum("shown" not in x for x in rows)


def _median(values: list[float], form: str = ",.0f") -> str:
    return f"{np.median(values):{form}}" if values else NOT_RUN


def _published(task: str) -> tuple[str, str]:
    """The figure by which a task is judged, and its format."""
    figure = ROBOTS[task].figure if task in ROBOTS else "mean"
    return figure, ".0%" if figure == "success_rate" else ",.0f"


def _demonstrated(task: str, rows: list[dict]) -> str:
    figure, form = _published(task)
    if not rows or not rows[0]["demonstrations"]:
        return "none" if rows else ""
    key = "demonstrations" if figure == "mean" else "demonstrations_success_rate"
    return f"{np.mean(rows[0][key]):{form}}"


def _headline(results: Results) -> list[list[str]]:
    table = [["task", "keys", "demonstrations", "after teaching", "seeds"]]
    for task in (*TARGETS, *TUNED_ON):
        rows, (figure, form) = results[f"{task}/default"], _published(task)
        keys = _median([row["labels"] for row in rows]) if rows else ""
        taught = _median([row[figure] for row in rows], form)
        table.append([f"`{task}`", keys, _demonstrated(task, rows), taught, str(len(rows))])
    return table


def _robot_tables(results: Results) -> dict[str, list[list[str]]]:
    def cells(task: str, variant: str) -> dict[str, str]:
        robot, rows, (figure, form) = ROBOTS[task], results[f"{task}/{variant}"], _published(task)
        clones = [row["clone"][figure] for row in rows if row["clone"]]
        walls = [row["wall_seconds"] for row in rows if row["workers"]]
        return {
            "task": task,
            "demonstrations": _demonstrated(task, rows),
            "labels": f"{robot.settings['labels']:,}",
            "steps": f"{robot.settings['steps']:,}",
            "clone": _median(clones, form) if robot.demonstrator else "none",
            "result": _cell(rows, figure, form),
            "aim": f"{robot.aim:{form}}" if robot.aim else "",
            "shuffled": _cell(results[f"{task}/shuffled"], figure, form),
            "processor seconds": _median([row["processor_seconds"] for row in rows]),
            "wall seconds, with workers": _median(walls),
        }

    def table(tasks: list[str], variant: str, *left_out: str) -> list[list[str]]:
        rows = [cells(task, variant) for task in tasks]
        head = [column for column in rows[0] if column not in left_out]
        return [head, *([row[column] for column in head] for row in rows)]

    return {
        "robots": table(TUNED_ON, "default"),
        "held-out": table(HELD_OUT, "held-out", "aim", "shuffled", "wall seconds, with workers"),
    }


def _below_clone(row: dict, figure: str) -> bool:
    """Whether the result is under the 95% interval of the clone's figure."""
    if not (clone := row["clone"]):
        return False
    count = clone["episodes"]
    if figure == "success_rate":
        low = (
            stats.binomtest(round(clone[figure] * count), count).proportion_ci(method="wilson").low
        )
    else:
        low = clone[figure] - stats.t.ppf(0.975, count - 1) * clone["std"] / np.sqrt(count - 1)
    return row[figure] < low


def _people(results: Results) -> dict[str, list[list[str]]]:
    columns = []
    for task, (standard, *_) in TRIED_BY_PEOPLE.items():
        figure, form = _published(task)
        runs = [results[f"{task}/{name}"] for name in HUMAN_LIKE]
        together = [row for rows in runs for row in rows]
        columns.append(
            [
                task,
                *(_cell(rows, figure, form) for rows in (results[f"{task}/{standard}"], *runs)),
                _cell(together, figure, form),
                f"{sum(_below_clone(row, figure) for row in together)} of {len(together)}",
                f"{sum(row['shown'] for row in together)} of {len(together)}",
            ]
        )
    names = ["teacher", "standard", *(f"`{name}`" for name in HUMAN_LIKE), "all but the standard"]
    names += ["below the clone's interval", "shown to beat the start"]
    reasons = [["task", "result", "aim"]]
    for task, aim in REASONED_AIMS.items():
        figure, form = _published(task)
        reasons.append([task, _cell(results[f"{task}/reasoning"], figure, form), f"{aim:{form}}"])
    return {"people": [list(row) for row in zip(names, *columns, strict=True)], "reasons": reasons}


def _tables(results: Results) -> dict[str, list[list[str]]]:
    def cell(task: str, variant: str, key: str = "mean", form: str = ",.0f") -> str:
        return _cell(results[f"{task}/{variant}"], key, form)

    def setting(task: str, key: str, variant: str = "default") -> str:
        rows = results[f"{task}/{variant}"]
        return f"{np.median([row[key] for row in rows]):,.3g}" if rows else ""

    def shown(task: str) -> str:
        rows = results[f"{task}/default"]
        if not rows:
            return ""
        returns = rows[0]["demonstrations"]
        margin = stats.sem(returns) * stats.t.ppf(0.975, len(returns) - 1)
        return f"{np.mean(returns):,.0f} ± {margin:,.0f}"

    def across(tasks: object, *variants: str) -> list[list[str]]:
        header = ["task", *(variant.replace("-", " ") for variant in variants)]
        return [header, *([task, *(cell(task, each) for each in variants)] for task in tasks)]

    return {
        "returns": [
            ["task", "demonstrations", "labels", "steps", "return", "aim"],
            *(
                [
                    task,
                    shown(task),
                    setting(task, "labels"),
                    _median([row["steps"] for row in results[f"{task}/default"]]),
                    cell(task, "default"),
                    f"{aim:,}",
                ]
                for task, aim in TARGETS.items()
            ),
        ],
        "controls": across(TARGETS, "default", "shuffled", "no-labels", "constant"),
        "teachers": across(SMALL, "careless", "lopsided", "20-labels"),
        "modes": [
            ["task", "clips", "minutes", "live", "minutes"],
            *(
                [
                    task,
                    *(
                        part
                        for mode in ("default", "live")
                        for part in (cell(task, mode), setting(task, "teaching_minutes", mode))
                    ),
                ]
                for task in SMALL
            ),
        ],
        "wishes": [
            ["teacher file", "wish", "reached", "off by", "the task's own return"],
            *(
                [
                    f"`{wish.file}`",
                    f"{wish.quantity} {wish.aim:g}",
                    cell(*name.split("/"), "wish", ".2f"),
                    cell(*name.split("/"), "wish_error", ".2f"),
                    cell(*name.split("/")),
                ]
                for name, wish in WISHES.items()
            ),
        ],
    }


def _plot(results: Results) -> Figure:
    figure = Figure(figsize=(15, 5.5), layout="constrained")
    for column, task in zip(figure.subplots(2, len(TARGETS), sharey="col").T, TARGETS, strict=True):
        for row in results[f"{task}/default"]:
            steps, labels, returns = np.array(row["curve"]).T
            for axes, along in zip(column, (labels, steps / 1000), strict=True):
                axes.plot(along, returns, color="tab:blue", linewidth=1, alpha=0.6)
                axes.plot(along[-1], row["mean"], "o", color="tab:orange")
                axes.axhline(np.mean(row["demonstrations"]), color="grey", linestyle="--")
        if not results[f"{task}/default"]:
            for axes in column:
                axes.text(0.5, 0.5, NOT_RUN, ha="center", transform=axes.transAxes)
        column[0].set(title=task, xlabel="labels")
        column[1].set(xlabel="thousand steps")
    figure.supylabel("return, with the simulated teacher")
    return figure

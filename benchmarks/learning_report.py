"""The saved learning results, as the tables and plot of the results page and the README."""

from collections import defaultdict

import numpy as np
from learning_experiments import OTHER_TASKS, SMALL, TARGETS, WISHES
from matplotlib.figure import Figure
from pages import MEDIA, NOT_RUN, README, RESULT_PAGES, saved_results, write_tables
from scipy import stats

Results = dict[str, list[dict]]  # by experiment


def write_report() -> None:
    write_pages()
    _plot(_results()).savefig(MEDIA / "returns.png", dpi=80)


def write_pages() -> None:
    results = _results()
    write_tables(RESULT_PAGES / "results.md", _tables(results))
    write_tables(README, {"headline": _headline(results)})


def _results() -> Results:
    results: Results = defaultdict(list)
    for row in saved_results("learning"):
        results[row["experiment"]].append(row)
    return results


def _headline(results: Results) -> list[list[str]]:
    table = [["task", "keys", "demonstrations", "after teaching", "seeds"]]
    for task in TARGETS:
        if rows := results[f"{task}/default"]:
            figures = (
                np.median([row["labels"] for row in rows]),
                np.mean(rows[0]["demonstrations"]),
                np.median([row["mean"] for row in rows]),
                len(rows),
            )
            table.append([f"`{task}`", *(f"{figure:,.0f}" for figure in figures)])
    return table


def _tables(results: Results) -> dict[str, list[list[str]]]:
    def cell(task: str, variant: str, key: str = "mean", form: str = ",.0f") -> str:
        values = [row[key] for row in results[f"{task}/{variant}"]]
        if len(values) < 2:
            return f"{values[0]:{form}} (1 seed)" if values else NOT_RUN
        spread = f"{min(values):{form}} to {max(values):{form}}"
        return f"**{np.median(values):{form}}** ({spread}; {len(values)} seeds)"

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
            ["task", "demonstrations", "labels", "return", "aim", "with half the labels"],
            *(
                [
                    task,
                    shown(task),
                    setting(task, "labels"),
                    cell(task, "default"),
                    f"{aim:,}",
                    cell(task, "half-labels"),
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
        "untuned": across(OTHER_TASKS, "untuned"),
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
        column[0].set(title=task, xlabel="labels")
        column[1].set(xlabel="thousand steps")
    figure.supylabel("return, with the simulated teacher")
    return figure

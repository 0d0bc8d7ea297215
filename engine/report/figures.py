"""A study's figures: final returns, learning curves, and variance between evaluation seeds."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import ColorType

from engine.report.findings import TaskFindings, Variant, margin
from engine.report.panels import add_legend, count_along, panels

DEMONSTRATIONS = "demonstrations"
_FOOT = 1e-4  # the variance below which its axis is linear

Colours = Mapping[str, ColorType]  # by a variant's name


def choose_colours(tasks: Sequence[TaskFindings]) -> Colours:
    """A variant has the same colour in every panel of every figure."""
    names = dict.fromkeys(variant.job.variant for task in tasks for variant in task.variants)
    strong_then_pale = [colormaps["tab20"](n) for n in (*range(0, 20, 2), *range(1, 20, 2))]
    return {DEMONSTRATIONS: "k"} | {name: strong_then_pale[n % 20] for n, name in enumerate(names)}


def final_returns(tasks: Sequence[TaskFindings], colours: Colours, by_alpha: bool) -> Figure:
    figure, grid = panels([task.title for task in tasks])
    for axes, task in zip(grid, tasks, strict=True):
        axes.set_xticks([])
        (_against_alpha if by_alpha else _by_method)(axes, task, colours)
        if task.demonstrations:
            _level(axes, DEMONSTRATIONS, task.normalised(task.demonstrations).mean(), colours)
    if by_alpha:
        figure.supxlabel("α")
    figure.supylabel("normalised return")
    add_legend(figure, colours)
    return figure


def _against_alpha(axes: Axes, task: TaskFindings, colours: Colours) -> None:
    """A line for each method whose alpha is varied, and a level for everything else."""
    series: dict[str, list[Variant]] = {}
    for variant in task.scored:
        name = variant.job.variant
        if "alpha" in variant.job.varied:
            name = name.replace(f", alpha={variant.job.varied['alpha']}", "")
            series.setdefault(name, []).append(variant)
        else:
            _level(axes, name, task.normalised(variant.means).mean(), colours)
    for name, variants in series.items():
        variants.sort(key=lambda each: float(each.job.varied["alpha"]))
        alphas = [float(each.job.varied["alpha"]) for each in variants]
        returns = [task.normalised(each.means) for each in variants]
        means, margins = [each.mean() for each in returns], [margin(each) for each in returns]
        colour = colours[variants[-1].job.variant]
        axes.plot(alphas, means, "o-", color=colour, gid=name, linewidth=2, zorder=3)
        axes.errorbar(alphas, means, margins, fmt="none", color=colour, capsize=3)
        axes.set_xticks(alphas)


def _by_method(axes: Axes, task: TaskFindings, colours: Colours) -> None:
    for place, variant in enumerate(task.scored):
        name, returns = variant.job.variant, task.normalised(variant.means)
        axes.bar(place, returns.mean(), color=colours[name], gid=name)
        axes.plot([place] * len(returns), returns, "k.")


def learning_curves(tasks: Sequence[TaskFindings], colours: Colours) -> Figure:
    """Where a task has second parts, they get the steps' axis and the rest are levels."""
    figure, grid = panels([task.title for task in tasks])
    for axes, task in zip(grid, tasks, strict=True):
        second_parts = any(variant.job.source for variant in task.scored)
        for variant in task.scored:
            name, band = variant.job.variant, variant.band()
            if band is None or (second_parts and not variant.job.source):
                _level(axes, name, np.mean(variant.means), colours)
                continue
            steps, mean, spread = band
            axes.plot(steps, mean, color=colours[name], gid=name, linewidth=2, zorder=3)
            axes.fill_between(steps, mean - spread, mean + spread, fc=colours[name], alpha=0.15)
        if task.demonstrations:
            _level(axes, DEMONSTRATIONS, np.mean(task.demonstrations), colours)
        axes.set_xlabel("steps of the second part" if second_parts else "steps")
        count_along(axes)
    figure.supylabel("return")
    add_legend(figure, colours)
    return figure


def variances(found: Mapping[str, Mapping[str, float]], colours: Colours) -> Figure:
    """`found` is by task and variant. The axis is logarithmic, but for a foot that holds zero."""
    figure, grid = panels(list(found))
    highest = max(value for bars in found.values() for value in bars.values())
    for axes, bars in zip(grid, found.values(), strict=True):
        for place, (name, value) in enumerate(bars.items()):
            axes.bar(place, value, color=colours[name], gid=name)
            if value < _FOOT / 4:  # too low to see
                axes.plot(place, value, "^", color=colours[name], clip_on=False, zorder=3)
        axes.set_yscale("symlog", linthresh=_FOOT, linscale=0.5)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.set(xticks=[], ylim=(0, max(2 * highest, 1e-3)))
    figure.supylabel("variance of the normalised return")
    add_legend(figure, colours)
    return figure


def _level(axes: Axes, name: str, height: float | np.floating, colours: Colours) -> None:
    dashes = ":" if name == DEMONSTRATIONS else "--"
    axes.axhline(float(height), color=colours[name], linestyle=dashes, gid=name)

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

Colours = Mapping[str, ColorType]  # by variant name


def choose_colours(tasks: Sequence[TaskFindings]) -> Colours:
    """Give each variant one colour, for every panel of every figure."""
    names = dict.fromkeys(variant.job.variant for task in tasks for variant in task.variants)
    strong_then_pale = [colormaps["tab20"](n) for n in (*range(0, 20, 2), *range(1, 20, 2))]
    return {DEMONSTRATIONS: "k"} | {name: strong_then_pale[n % 20] for n, name in enumerate(names)}


def final_returns(tasks: Sequence[TaskFindings], colours: Colours) -> Figure:
    """Plot the final returns against alpha if the study varies it, and otherwise by method."""
    figure, grid = panels([task.title for task in tasks])
    swept = [each for task in tasks for each in task.scored if each.alpha is not None]
    colours = {**colours, **{_line_of(each): colours[each.job.variant] for each in swept}}
    for axes, task in zip(grid, tasks, strict=True):
        (_against_alpha if swept else _by_method)(axes, task, colours)
        if task.demonstrations:
            _level(axes, DEMONSTRATIONS, task.normalised(task.demonstrations).mean(), colours)
        if swept:
            axes.sharex(grid[0])
        axes.set_xticks(np.unique(np.array([each.alpha for each in swept])))
    if swept:
        figure.supxlabel("α")
    figure.supylabel("normalised return")
    add_legend(figure, colours)
    return figure


def _against_alpha(axes: Axes, task: TaskFindings, colours: Colours) -> None:
    """Draw a curve for each method whose alpha is varied, and a horizontal line for the rest."""
    lines: dict[str, list[tuple]] = {}
    for variant in task.scored:
        returns = task.normalised(variant.means)
        if variant.alpha is None:
            _level(axes, variant.job.variant, returns.mean(), colours)
        else:
            point = variant.alpha, returns.mean(), margin(returns)
            lines.setdefault(_line_of(variant), []).append(point)
    for name, points in lines.items():
        alphas, means, margins = np.transpose(sorted(points))
        axes.plot(alphas, means, "o-", color=colours[name], gid=name, linewidth=2, zorder=3)
        axes.errorbar(alphas, means, margins, fmt="none", color=colours[name], capsize=3)


def _line_of(variant: Variant) -> str:
    return variant.job.variant.replace(f", alpha={variant.job.varied['alpha']}", "")


def _by_method(axes: Axes, task: TaskFindings, colours: Colours) -> None:
    for place, variant in enumerate(task.scored):
        name, returns = variant.job.variant, task.normalised(variant.means)
        axes.bar(place, returns.mean(), color=colours[name], gid=name)
        axes.plot([place] * len(returns), returns, "k.")


def learning_curves(tasks: Sequence[TaskFindings], colours: Colours) -> Figure:
    """Plot return against steps. If a task has second parts, other runs are horizontal lines."""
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
            axes.fill_between(steps, mean - spread, mean + spread, fc=colours[name], alpha=0.12)
        if task.demonstrations:
            _level(axes, DEMONSTRATIONS, np.mean(task.demonstrations), colours)
        _fit_to_lines(axes)
        axes.set_xlabel("steps of the second part" if second_parts else "steps")
        count_along(axes)
    figure.supylabel("return")
    add_legend(figure, colours)
    return figure


def _fit_to_lines(axes: Axes) -> None:
    """Fit the y axis to the curves. With few seeds, their confidence bands would flatten them."""
    heights = np.concatenate([np.asarray(line.get_ydata()) for line in axes.lines])
    if room := np.ptp(heights) / 3:
        low, high = axes.get_ylim()
        axes.set_ylim(max(low, heights.min() - room), min(high, heights.max() + room))


def variances(found: Mapping[str, Mapping[str, float]], colours: Colours) -> Figure:
    """Plot variances, given by task and variant, on a symlog axis so that zero can be shown."""
    figure, grid = panels(list(found))
    highest = max(value for bars in found.values() for value in bars.values())
    for axes, bars in zip(grid, found.values(), strict=True):
        for place, (name, value) in enumerate(bars.items()):
            axes.bar(place, value, color=colours[name], gid=name)
            if value < _FOOT / 4:  # The bar is too short to see, so mark it.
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

"""The learned reward in words and curves."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from engine.data.frames import are_frames
from engine.data.rollout import Rollout
from engine.data.transitions import Array
from engine.feedback.labels import Key, Label
from engine.feedback.quantities import Measure, Quantity, makes_sense, points
from engine.interfaces.reward_model import PARTING, SEPARATION, VALUE, Effect, RewardSnapshot
from engine.ipc.protocol import Entry, Insight, Reason

RECENT_KEYS = 20
LEAST_SHARE = 0.04
CURVE_POINTS = 24


def entry_of(label: Label, names: Sequence[str], actions: Sequence[str]) -> Entry:
    if (quantity := label.quantity) is None:
        return Entry.of(label)
    return Entry.of(label, quantity.statement(label.verdict, quantity.noun(names, actions)))


def entries(
    snapshot: RewardSnapshot, labels: Sequence[Label], names: list[str], actions: list[str]
) -> list[Entry]:
    # A model takes "equal" for an answer each way, so it can neither predict nor doubt one.
    return [
        replace(
            entry_of(label, names, actions),
            agreement=snapshot.agreement.get(label.id) if label.verdict else None,
            outdated=label.id in snapshot.outdated,
        )
        for label in labels
    ]


def explain(
    snapshot: RewardSnapshot,
    labels: Sequence[Label],
    play: Rollout,
    names: list[str],
    actions: list[str],
) -> Insight:
    judged, steps = entries(snapshot, labels, names, actions), play.steps.without_true_reward()
    answers = {label.quantity: label.key for label in labels if label.kind == "reason"}
    reasons = _reasons(snapshot.effects(steps), names, actions)
    recent = [each.agreement > 0.5 for each in judged if each.agreement is not None][-RECENT_KEYS:]
    endings = snapshot.endings(steps)
    return Insight(
        reasons=[replace(x, answer=answers.get(x.quantity)) for x in reasons],
        predicted=sum(recent),
        recent=len(recent),
        slips=[entry for entry in judged if entry.slip],
        confidence=snapshot.confidence,
        goals=int((endings > 0).sum()),
        endings=len(endings),
        images=are_frames(steps.observations),
        said=[entry for entry in judged if entry.statement],
        outdated=len(snapshot.outdated),
    )


def _reasons(effects: list[Effect], names: list[str], actions: list[str]) -> list[Reason]:
    """Ranked by how far each makes one segment of the recent play differ from another."""
    sizes = [np.add.reduceat(x.rewards, np.arange(0, len(x.rewards), 20)).std() for x in effects]
    total = sum(sizes) + 1e-12
    reasons = []
    for size, effect in sorted(zip(sizes, effects, strict=True), key=lambda pair: -pair[0]):
        if (share := float(size / total)) < LEAST_SHARE:
            break
        related = effect.family in (SEPARATION, PARTING)
        if not effect.supported or (related and not makes_sense(effect.inputs, names)):
            continue
        grid, curve = _curve(effect.along, effect.rewards)
        if effect.family == VALUE:
            likes, phrase, quantity, more = _about_value(effect.inputs, names, grid, curve)
        else:
            quantity = Quantity(cast(Measure, effect.family), effect.inputs)
            more = bool(curve[-1] > curve[0])
            likes, phrase = _about_other(quantity, names, actions, more)
        span, key = (grid[0], grid[-1]), cast(Key, "more" if more else "less")
        reasons.append(Reason(likes, phrase, share, span, curve.tolist(), quantity, key))
    return reasons


def _curve(along: Array, rewards: Array) -> tuple[list[float], Array]:
    low, high = np.quantile(along, [0.02, 0.98])
    grid = np.linspace(*((low, high) if low < high else (along.min(), along.max())), CURVE_POINTS)
    order = np.argsort(along)
    return grid.tolist(), np.interp(grid, along[order], rewards[order])


def _about_value(
    inputs: tuple[int, ...], names: list[str], grid: list[float], curve: Array
) -> tuple[bool, str, Quantity, bool]:
    """Whether it is liked and what, then the quantity and whether more of that is better."""
    name, ends, margin = names[inputs[0]], curve[[0, -1]], 0.2 * np.ptp(curve)
    slack = 0.1 * (grid[-1] - grid[0])
    for likes, turn, depth in (
        (True, grid[curve.argmax()], curve.max() - ends.max()),
        (False, grid[curve.argmin()], ends.min() - curve.min()),
    ):
        if depth > margin and abs(turn) < slack:
            return not likes, f"{name}, either way", Quantity("size", inputs), not likes
        if depth > margin:
            quantity = Quantity("distance", inputs, float(f"{turn:.2g}"))
            return likes, f"{name} near {turn:.2g}", quantity, not likes
    rises, level = bool(ends[1] > ends[0]), Quantity("level", inputs)
    if grid[0] > -slack:
        return rises, name, level, rises
    return True, f"more {_sign(rises)} {name}", level, rises


def _about_other(
    quantity: Quantity, names: list[str], actions: list[str], more: bool
) -> tuple[bool, str]:
    if quantity.is_relation:
        point, other = points(quantity.inputs, names)
        if quantity.measure == PARTING:
            return True, f"{point} {'leaving' if more else 'approaching'} {other}"
        return True, f"{point} {'farther from' if more else 'nearer'} {other}"
    known = actions if quantity.measure == "action" else names
    subject = " and ".join(known[index] for index in quantity.inputs)
    match quantity.measure:
        case "change":
            return True, f"{subject} changing in the {_sign(more)} direction"
        case "growth":
            return True, f"{subject} {'moving from' if more else 'nearing'} zero"
        case "product":
            return more, f"{subject} going together"
        case "action":
            return more, f"the action {subject}"
    return more, quantity.measure


def _sign(positive: bool) -> str:
    return "positive" if positive else "negative"

"""The learned reward in words and curves."""

import re
from collections.abc import Sequence

import numpy as np

from engine.data.frames import are_frames
from engine.data.relations import LONGEST, ORIGIN
from engine.data.rollout import Rollout
from engine.data.transitions import Array
from engine.feedback.labels import Label
from engine.interfaces.reward_model import PARTING, SEPARATION, VALUE, Effect, RewardSnapshot
from engine.ipc.protocol import Entry, Insight, Reason

RECENT_KEYS = 20
LEAST_SHARE = 0.04
CURVE_POINTS = 24


def entries(snapshot: RewardSnapshot, labels: Sequence[Label]) -> list[Entry]:
    # A model takes "equal" for an answer each way, so it can neither predict nor doubt one.
    return [Entry.of(x, snapshot.agreement.get(x.id) if x.verdict else None) for x in labels]


def explain(
    snapshot: RewardSnapshot,
    labels: Sequence[Label],
    play: Rollout,
    names: list[str],
    actions: list[str],
) -> Insight:
    judged, steps = entries(snapshot, labels), play.steps.without_true_reward()
    recent = [each.agreement > 0.5 for each in judged if each.agreement is not None][-RECENT_KEYS:]
    endings = snapshot.endings(steps)
    return Insight(
        reasons=_reasons(snapshot.effects(steps), names, actions),
        predicted=sum(recent),
        recent=len(recent),
        slips=[entry for entry in judged if entry.slip],
        confidence=snapshot.confidence,
        goals=int((endings > 0).sum()),
        endings=len(endings),
        images=are_frames(steps.observations),
    )


def _reasons(effects: list[Effect], names: list[str], actions: list[str]) -> list[Reason]:
    """Ranked by how far each makes one segment of the recent play differ from another."""
    sizes = [np.add.reduceat(x.rewards, np.arange(0, len(x.rewards), 20)).std() for x in effects]
    total = sum(sizes) + 1e-12
    reasons = []
    for size, effect in sorted(zip(sizes, effects, strict=True), key=lambda pair: -pair[0]):
        if (share := float(size / total)) < LEAST_SHARE:
            break
        family, inputs = effect.family, effect.inputs
        grid, curve = _curve(effect.along, effect.rewards)
        if family == VALUE:
            likes, phrase = _about_value(names[inputs[0]], grid, curve)
        elif family in (SEPARATION, PARTING):
            likes, phrase = True, _about_relation(family, inputs, names, bool(curve[-1] > curve[0]))
        else:
            subjects = [(actions if family == "action" else names)[index] for index in inputs]
            likes, phrase = _about_other(family, subjects, rises=bool(curve[-1] > curve[0]))
        reasons.append(Reason(likes, phrase, share, (grid[0], grid[-1]), curve.tolist()))
    return reasons


def _curve(along: Array, rewards: Array) -> tuple[list[float], Array]:
    low, high = np.quantile(along, [0.02, 0.98])
    grid = np.linspace(*((low, high) if low < high else (along.min(), along.max())), CURVE_POINTS)
    order = np.argsort(along)
    return grid.tolist(), np.interp(grid, along[order], rewards[order])


def _about_value(name: str, grid: list[float], curve: Array) -> tuple[bool, str]:
    ends, margin = curve[[0, -1]], 0.2 * np.ptp(curve)
    for likes, turn, depth in (
        (True, grid[curve.argmax()], curve.max() - ends.max()),
        (False, grid[curve.argmin()], ends.min() - curve.min()),
    ):
        if depth > margin and abs(turn) < 0.1 * (grid[-1] - grid[0]):
            return not likes, f"{name}, either way"
        if depth > margin:
            return likes, f"{name} near {turn:.2g}"
    rises, slack = bool(ends[1] > ends[0]), 0.1 * (grid[-1] - grid[0])
    if grid[0] > -slack:
        return rises, name
    return True, f"{'higher' if rises else 'lower'} {name}"


def _about_relation(family: str, run: tuple[int, ...], names: list[str], apart: bool) -> str:
    first, second, size = run
    point = _point(names, first, size)
    other = "zero" if second == ORIGIN else _point(names, second, size)
    if family == PARTING:
        return f"{point} {'leaving' if apart else 'approaching'} {other}"
    return f"{point} {'farther from' if apart else 'nearer'} {other}"


def _point(names: list[str], first: int, size: int) -> str:
    """One name for neighbouring observations: "peg" for peg_0 and peg_1, or "peg x" and "peg y".

    Their own numbers are kept where the name would fit too many others, as "obs" does.
    """
    own = names[first : first + size]
    if size == 1:
        return own[0]
    stem, *others = {re.sub(r"[^ _.\[]*$", "", name) for name in own}
    if others or not stem:
        return f"({', '.join(own)})"
    if sum(name.startswith(stem) for name in names) <= LONGEST:
        return stem[:-1]
    return f"{own[0]} to {own[-1].removeprefix(stem)}"


def _about_other(family: str, subjects: list[str], rises: bool) -> tuple[bool, str]:
    subject = " and ".join(subjects)
    match family:
        case "change":
            return True, f"{subject} {'rising' if rises else 'falling'}"
        case "growth":
            return True, f"{subject} {'moving from' if rises else 'nearing'} zero"
        case "product":
            return rises, f"{subject} going together"
        case "action":
            return rises, f"the action {subject}"
    return rises, f"{family} of {subject}" if subject else family

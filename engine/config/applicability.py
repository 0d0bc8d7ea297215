"""Refusing a setting that none of a run's components would read."""

from collections.abc import Iterable, Iterator

from engine.config.components import (
    CHECKS,
    DISCRIMINATORS,
    GATE,
    LEARNERS,
    PART_BUDGETS,
    REWARD_MODELS,
    RUN,
    SCHEDULE,
    TEACHER,
    Component,
    Need,
)
from engine.config.methods import METHODS, Method, Phase, method_of
from engine.config.settings import Settings
from engine.config.tasks import find_task
from engine.errors import InputError

Reading = tuple[str, Need | None]  # a setting, and what it needs in order to count

CONTINUOUS_ONLY = tuple(
    sorted({key for each in LEARNERS.values() for key in each.reads_if.get(Need.CONTINUOUS, ())})
)
_SOURCE_NEEDS = {"human": Need.LABELS, "discriminator": Need.DEMONSTRATIONS}


def reject_unused_settings(
    given: Iterable[str], settings: Settings, discrete: bool | None = None
) -> None:
    """`discrete` is None until the task's actions are known."""
    method = method_of(settings)
    if settings.learner is None:
        method = method.with_learner(method.default_learner)
    readings, met = list(_readings(method, discrete)), _needs_met(settings, discrete)
    for key in given:
        needs = [need for name, need in readings if name == key]
        if key == "learner":  # Every run looks at it, but only some methods offer a choice.
            needs = [Need.CONTINUOUS] if method.learners else []
        if any(need is None or need in met for need in needs):
            continue
        lacking = next((f"it needs {need.value}" for need in needs if need), None)
        raise InputError(
            f"{key} would have no effect on this {settings.method} run: "
            f"{lacking or _why_unread(key, method)}. Leave it out."
        )


def _readings(method: Method, discrete: bool | None) -> Iterator[Reading]:
    """Every setting that one of the method's components declares."""
    if method.actions != "any":
        discrete = method.actions == "discrete"
    for phase in method.phases:
        kinds = (True, False) if discrete is None else (discrete,)
        for component in (RUN, *(LEARNERS[phase.learner_for(kind)] for kind in kinds)):
            for key, need in component.settings.items():
                yield phase.substitutes.get(key, key), need
        for term in phase.terms:
            if isinstance(term.weight, str):
                yield term.weight, _SOURCE_NEEDS.get(term.source)
    used = [
        (TEACHER, True),
        (SCHEDULE, True),
        (CHECKS, method.uses_labels and method.reward_model == "bayesian"),
        (GATE, any(phase.gate for phase in method.phases)),
        (PART_BUDGETS, any(phase.second_part for phase in method.phases[1:])),
        (REWARD_MODELS[method.reward_model], method.uses_labels),
        (DISCRIMINATORS[method.discriminator], method.uses("discriminator")),
    ]
    for component, present in used:
        if present:
            yield from component.settings.items()


def _needs_met(settings: Settings, discrete: bool | None) -> set[Need]:
    method, teacher = method_of(settings), settings.teacher_spec
    met = {
        Need.CONTINUOUS: not discrete,
        Need.DEMONSTRATIONS: settings.demos != "none",
        Need.EARLIER_POLICY: len(METHODS[settings.method].phases) > 1 or bool(settings.origin),
        Need.LABELS: teacher.kind != "none" or settings.control == "constant",
        Need.MODULE: find_task(settings.task).own_module,
        Need.NEW_LABELS: teacher.gives_new_labels,
        Need.PLAY: method.plays,
    }
    return {need for need in Need if met[need]}


def _why_unread(key: str, method: Method) -> str:
    """For a setting that the run has no reader for: what would read it."""
    for phase in method.phases:
        if key in phase.substitutes:
            return f"its phase '{phase.name}' reads {phase.substitutes[key]} in its place"
    if key == "learner":
        offering = [name for name, each in METHODS.items() if each.learners]
        return f"it needs the method {' or '.join(offering)}"
    for name in method.learners:
        if key in LEARNERS[name].settings:
            return f"it needs {name}, which --set learner={name} chooses for continuous actions"
    named: dict[str, Component] = {
        **LEARNERS,
        **{f"the {name} model of the labels": each for name, each in REWARD_MODELS.items()},
        **{f"the {name} discriminator": each for name, each in DISCRIMINATORS.items()},
        "the method gairl": CHECKS,
        "a paper method's first part": GATE,
        "both parts of a paper method": PART_BUDGETS,
    }
    if readers := [name for name, each in named.items() if key in each.settings]:
        return f"it needs {' or '.join(readers)}"
    phases = [
        f"'{phase.name}' of {name}"
        for name, each in METHODS.items()
        for phase in each.phases
        if key in _named_by(phase)
    ]
    return f"it needs a phase that uses it, such as {phases[0]}" if phases else "nothing reads it"


def _named_by(phase: Phase) -> list[object]:
    return [*phase.substitutes.values(), *(term.weight for term in phase.terms)]

"""`gairl compare`."""

import os
from contextlib import closing
from dataclasses import asdict
from functools import cache
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from engine.errors import InputError, RunError
from gairl_tui.cli.options import Json, Trust
from gairl_tui.cli.output import print_json, stdout_reserved

if TYPE_CHECKING:
    from engine.evaluation.comparison import Comparison
    from engine.scenes.rendered_clip import RenderedClip
    from engine.service.contest import Contest

BY_PERSON, BY_TEACHER = 10, 100  # pairs
_SIDE = "A run, RUN@SNAPSHOT, demonstrations, or a built-in task for those that come with it."


def compare(
    a: Annotated[str, Argument(metavar="A", help=_SIDE)],
    b: Annotated[str, Argument(metavar="B", help="Likewise.")],
    teacher: Annotated[
        str | None,
        Option(metavar="WHO", help="FILE.py or simulated[:VARIANT]. [default: you judge]"),
    ] = None,
    episodes: Annotated[
        int | None,
        Option(
            min=1,
            max=100_000,
            metavar="N",
            help=f"Of each. [default: {BY_PERSON}, or {BY_TEACHER} with --teacher]",
        ),
    ] = None,
    seed: Annotated[int, Option(min=0, metavar="N", help="Chooses the episodes.")] = 0,
    as_json: Json = False,
    trust: Trust = False,
) -> None:
    """Compare two policies blind, on whole episodes that start alike."""
    from engine.service.contest import open_contest

    teacher = None if teacher == "person" else teacher
    wanted, failure = episodes or (BY_TEACHER if teacher else BY_PERSON), None
    with stdout_reserved(), closing(open_contest(a, b, wanted, seed, trust)) as contest:
        if teacher:
            found = contest.judged_by(teacher)
        else:
            found, failure = _ask(contest)
    if as_json:
        print_json({"a": a, "b": b, "teacher": teacher or "person", **asdict(found)})
    else:
        who = f"The simulated teacher ({teacher})" if teacher else "You"
        print(*found.words(who.removesuffix(" (simulated)"), a, b), sep="\n")
        if contest.count < (episodes or 0):
            print(f"The demonstrations have only {contest.count} episodes.")
    if failure:
        raise failure


def _ask(contest: "Contest") -> tuple["Comparison", BaseException | None]:
    """The person's answers, however the screen ended, and the error that ended it, if one did."""
    if not (os.isatty(0) and os.isatty(2)):
        raise InputError("Judging needs a terminal. Without one, name a --teacher.")

    from concurrent.futures import ThreadPoolExecutor

    from engine.evaluation.comparison import Comparison
    from gairl_tui.app import Console
    from gairl_tui.screens.comparing import Comparing

    answers: list[int] = []
    pair = cache(contest.pair)  # An undo shows the same episodes, even of a task with no seed.
    with closing(contest.renderer()) as renderer, ThreadPoolExecutor(1) as thread:

        def render(index: int) -> tuple["RenderedClip", ...]:
            return tuple(map(renderer.render_clip, pair(index).episodes))

        # Simulators print and start processes as they set up, so that comes before the screen.
        first = thread.submit(render, 0)
        first.result()
        seconds = renderer.spaces.step_seconds
        console = Console(
            lambda: Comparing(
                lambda command: thread.submit(renderer.handle, "", command),
                lambda index: thread.submit(render, index) if index else first,
                contest.count,
                seconds,
                answers,
            )
        )
        failure = console.run()
    if console.return_code:
        failure = RunError("The screen failed. The answers above were given before that.")
    return Comparison.of([pair(n).verdict(each) for n, each in enumerate(answers)]), failure

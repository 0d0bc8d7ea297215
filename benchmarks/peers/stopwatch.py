"""How every side of the speed benchmark is timed. It must run in each side's environment."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

WINDOW_SECONDS = 3.0
RACE_SPACING = 1.1  # A policy is evaluated whenever the time has grown by this factor.


class Rate:
    """Steps a second over whole cycles of play and learning, once `warm_up` steps are done."""

    def __init__(self, warm_up: int) -> None:
        self.warm_up, self.first, self.value = warm_up, None, None

    def tick(self, steps: int) -> bool:
        """Call it between cycles. Returns whether to go on."""
        now = time.perf_counter()
        if self.first is None and steps >= self.warm_up:
            self.first = (steps, now)
        if self.first and now - self.first[1] >= WINDOW_SECONDS:
            self.value = (steps - self.first[0]) / (now - self.first[1])
        return self.value is None


def race(trials: Iterator[Callable[[], float]], work: dict) -> dict:
    """The time until a policy's mean return reaches the goal. The clock stops to evaluate it."""
    goal, cap, due = work["goal"], work["cap"], work.get("first_evaluation", 0.0)
    seconds, best, began = 0.0, -float("inf"), time.perf_counter()
    for evaluate in trials:
        seconds += time.perf_counter() - began
        if seconds >= due:
            best, due = max(best, float(evaluate())), min(cap, RACE_SPACING * seconds)
            if best >= goal or seconds >= cap:
                break
        began = time.perf_counter()
    else:  # The run's steps are spent, and its last policy counts too.
        best = max(best, float(evaluate()))
    return {"value": seconds, "reached": best >= goal, "return": best, "goal": goal}


def serve(**measures: Callable[..., dict]) -> None:
    """Measure the work in the first argument in each configuration, into the file in the second."""
    work = json.loads(sys.argv[1])
    found = [measures[work["kind"]](work, **each) | {"with": each} for each in work["tried"]]
    Path(sys.argv[2]).write_text(json.dumps(found))

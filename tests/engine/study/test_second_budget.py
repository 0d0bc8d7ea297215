"""A second part's budget is checked before its first part is trained."""

from pathlib import Path

import pytest
from small_studies import write

from engine.study.reading import read_study
from engine.study.runner import Runner


def study(second):
    return write(
        'tasks = ["cartpole"]\nseeds = 1\n'
        'methods = [{ method = "gairl-paper", name = "first", phase = 1, envs = 4 },\n'
        f'  {{ from = "first", {second} }}]'
    )


@pytest.mark.parametrize(
    ("second", "remedy"),
    [
        ('method = "dqnd", steps = 7', "too few for 4 environments. Give --steps 8 or more"),
        ('method = "gairl-paper", mode = "live", labels = 5, steps = 499', "--steps 500 or more"),
    ],
)
def test_too_few_steps_are_refused_before_anything_starts(gairl, second, remedy):
    assert remedy in gairl("study", study(second)).mistake
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    "second",
    [
        'method = "dqnd", steps = 8',
        'method = "gairl-paper", mode = "live", labels = 5, steps = 500',
        'method = "gairl-paper", mode = "live"',
    ],
)
def test_enough_steps_are_accepted(second):
    found = read_study(study(second))
    runner, jobs = Runner(found, Path("out")), found.manifest.jobs
    runner.check(jobs)
    assert [runner.state(job) for job in jobs] == ["waiting", "waiting"]

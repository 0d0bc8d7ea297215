"""Each component declares exactly the settings that it reads."""

import subprocess
import sys
from collections import defaultdict
from dataclasses import replace

import msgspec
import pytest
from toy_tasks import small, trained

from engine.config import components
from engine.config.applicability import reject_unused_settings
from engine.config.components import DISCRIMINATORS, LEARNERS, REWARD_MODELS, RUN, Component
from engine.config.methods import CLONE, METHODS
from engine.config.settings import Settings
from engine.config.tasks import TASKS
from engine.config.teacher_spec import TeacherSpec
from engine.demos.reading import read_demos
from engine.errors import InputError
from engine.launch.options import bundled_demos
from engine.training import feedback_source
from engine.training.schedule import Schedule

FIELDS = set(Settings.__struct_fields__)
BUILT = {**LEARNERS, **REWARD_MODELS, **DISCRIMINATORS}
DECLARED = {name: set(each.settings) for name, each in BUILT.items()} | {
    "teacher": set(components.TEACHER.settings),
    "schedule": {
        *components.SCHEDULE.settings,
        *components.GATE.settings,
        *components.PART_BUDGETS.settings,
    },
}
TAUGHT = {"teacher": "simulated", "labels": 4}
PARTS = TAUGHT | {"rl_steps": 200, "human_updates": 1, "updates_per_step": 0.1}
DDPG = {"learner": "ddpg", "warm_up_updates": 2, "updates_per_step": 0.1, "learning_starts": 0}
RUNS = [  # Between them they take every component through all that it does.
    ("double-pendulum", "gairl", TAUGHT),
    ("double-pendulum", "gairl", TAUGHT | DDPG),
    (
        "cartpole",
        "gairl-paper",
        PARTS | {"mode": "live", "labels": 2, "offline_updates": 2, "value_updates": 2},
    ),
    ("double-pendulum", "gairl-paper", PARTS | {"warm_up_updates": 2, "gate_accuracy": 0}),
    ("double-pendulum", "prefs", TAUGHT),
    ("double-pendulum", "a2c", {}),
    ("cartpole", "dqn", {"learning_starts": 0, "updates_per_step": 0.1}),
    (
        "double-pendulum",
        "td3",
        {"learning_starts": 0, "warm_up_updates": 2, "updates_per_step": 0.1},
    ),
    ("cartpole", "dqfd", {"pretrain_updates": 2, "updates_per_step": 0.1}),
]


def watched(settings, found):
    """A copy that adds the name of each setting that is read to `found`."""

    class Watched(Settings):
        def __getattribute__(self, name):
            if name in FIELDS:
                found.add(name)
            return super().__getattribute__(name)

    return Watched(**msgspec.structs.asdict(settings))


@pytest.fixture(scope="module")
def really_read(tmp_path_factory):
    found, build, begin = defaultdict(set), Component.build, Schedule.__init__

    def watched_build(component, setup, *others):
        (name,) = (name for name, each in BUILT.items() if each is component)
        settings = watched(setup.settings, found[name])
        return build(component, replace(setup, settings=settings), *others)

    def watched_teacher(kind):
        return lambda settings, *others: kind(watched(settings, found["teacher"]), *others)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Component, "build", watched_build)
        patch.setattr(Schedule, "__init__", lambda x, s: begin(x, watched(s, found["schedule"])))
        td3 = METHODS["td3"]  # It is given a clone, so that it has a policy to take over.
        patch.setitem(METHODS, "td3", replace(td3, phases=(CLONE, *td3.phases)))
        for name in ("QueryPool", "SimulatedTeacher"):
            patch.setattr(feedback_source, name, watched_teacher(getattr(feedback_source, name)))
        for task, method, changes in RUNS:
            demos = read_demos(bundled_demos(TASKS[task])).steps
            settings = small(task, method, steps=800, **changes)
            trained(tmp_path_factory.mktemp("run"), settings, demos)
    return found


@pytest.mark.parametrize("name", DECLARED)
def test_a_component_reads_what_it_declares_and_no_more(really_read, name):
    assert really_read[name] - set(RUN.settings) == DECLARED[name]


def test_every_setting_has_a_reader():
    phases = [phase for method in METHODS.values() for phase in method.phases]
    weights = {term.weight for phase in phases for term in phase.terms}
    named = {key for phase in phases for key in phase.substitutes.values()}
    named |= {weight for weight in weights if isinstance(weight, str)}
    assert named.union(RUN.settings, components.CHECKS.settings, *DECLARED.values()) == FIELDS


@pytest.mark.parametrize(
    ("key", "changes", "cause"),
    [
        ("leash", {}, "it needs demonstrations"),
        ("predictors", {}, "it needs the ensemble model"),
        ("rl_std", {}, "such as 'reinforce' of gairl-paper"),
        ("rollout_steps", {"method": "dqnd", "phase": 2}, "reads rl_rollout_steps in its place"),
        ("warm_up_updates", {"method": "td3"}, "it needs a policy to take over"),
    ],
)
def test_a_setting_that_nothing_would_read_is_refused_with_what_it_needs(key, changes, cause):
    with pytest.raises(InputError, match=cause):
        reject_unused_settings([key], small(**changes))


def test_checking_a_run_loads_no_torch():
    program = (
        "import sys; from engine.launch.options import Options; "
        "from engine.launch.plan import plan_run; "
        "plan_run(Options('cartpole', overrides=['leash=2'])); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize(
    ("text", "kind", "variant"),
    [
        ("none", "none", "standard"),
        ("person", "person", "standard"),
        ("simulated", "simulated", "standard"),
        ("simulated:myopic", "simulated", "myopic"),
        ("/lab/a:b/simulated.py", "file", "standard"),
        ("/lab/wish.py:tiring", "file", "tiring"),
        ("/lab/wish.py/", "run", "standard"),
    ],
)
def test_the_kind_of_teacher(text, kind, variant):
    spec = TeacherSpec.parse(text)
    assert (spec.kind, spec.variant) == (kind, variant)

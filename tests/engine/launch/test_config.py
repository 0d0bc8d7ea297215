from pathlib import Path

import pytest

from engine.config.methods import METHODS
from engine.config.tasks import TASKS
from engine.errors import InputError
from engine.launch.options import Options, bundled_demos, resolve


def test_a_built_in_task_brings_its_budget_demonstrations_and_teacher():
    settings, task = resolve(Options("CartPole-v1")), TASKS["cartpole"]
    assert (settings.task, settings.steps, settings.labels) == ("cartpole", task.steps, task.labels)
    assert (settings.demos, settings.teacher) == (str(bundled_demos(task)), "simulated")


def test_options_go_over_the_file_and_the_file_over_the_method():
    Path("c.toml").write_text('method = "dqn"\nseed = 1\nsteps = 900\nbatch_size = 7\nenv.a = 1')
    options = Options("cartpole", seed=2, config=Path("c.toml"), overrides=["steps=1e3", "env.b=2"])
    settings = resolve(options)
    assert (settings.seed, settings.steps, settings.batch_size) == (2, 1000, 7)
    assert settings.env == {"a": 1, "b": 2}
    for key in METHODS["dqn"].defaults.keys() - {"batch_size", "steps"}:
        assert getattr(settings, key) == METHODS["dqn"].defaults[key]


def test_paths_in_a_file_are_taken_from_beside_it():
    Path("lab").mkdir()
    Path("lab/wish.py").touch()
    Path("lab/c.toml").write_text('teacher = "wish.py"')
    settings = resolve(Options("cartpole", config=Path("lab/c.toml")))
    assert settings.teacher == str(Path("lab/wish.py").absolute())


def test_a_modules_folder_is_stored_whole():
    Path("lab/rigs").mkdir(parents=True)
    Path("lab/c.toml").write_text('module_folder = "rigs"')
    for given in ({"config": Path("lab/c.toml")}, {"overrides": ["module_folder=lab/rigs"]}):
        settings = resolve(Options("rig:Rig-v0", "ppo", **given))
        assert settings.module_folder == str(Path("lab/rigs").absolute())


@pytest.mark.parametrize(
    ("text", "value"),
    [("False", False), ("true", True), ("-1.5", -1.5), ("(1, 2)", [1, 2]), ("a b=c", "a b=c")],
)
def test_values_are_read_as_people_type_them(text, value):
    assert resolve(Options("cartpole", overrides=[f"env.x={text}"])).env == {"x": value}


@pytest.mark.parametrize("given", [{"labels": 0}, {"teacher": "none"}, {"method": "gail"}])
def test_no_labels_means_no_teacher(given):
    settings = resolve(Options("cartpole", **given))
    assert (settings.teacher, settings.labels) == ("none", 0)


def test_at_the_console_a_person_teaches_if_the_method_takes_labels():
    assert resolve(Options("Pendulum-v1", at_console=True)).teacher == "person"
    assert resolve(Options("cartpole", "bc", at_console=True)).teacher == "none"


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"method": "gairll"}, "Did you mean 'gairl'"),
        ({"mode": "clip"}, "Did you mean 'clips'"),
        ({"control": "x"}, "Choose from constant, shuffled"),
        ({"teacher": "simulated:perfct"}, "Did you mean 'perfect'"),
        ({"teacher": "nobody"}, "no run 'nobody'"),
        ({"steps": 0}, "steps cannot be 0"),
        ({"steps": 5}, "too few"),
        ({"seed": -1}, "seed cannot be -1"),
        ({"overrides": ["alhpa=1"]}, "Did you mean 'alpha'"),
        ({"overrides": ["alpha"]}, "KEY=VALUE"),
        ({"overrides": ["alpha=nan"]}, "alpha cannot be"),
        ({"overrides": ["hidden=[0]"]}, "hidden cannot be"),
        ({"overrides": ["hidden=[1000000, 1000000]"]}, "hidden cannot be .* <= 4096"),
        ({"overrides": ["batch_size=1000000000000"]}, "batch_size cannot be"),
        ({"overrides": ["hidden={[1]}"]}, "hidden cannot be"),
        ({"overrides": ["task=hopper"]}, "command's argument"),
        ({"seed": 1, "overrides": ["seed=2"]}, "both --seed and --set"),
        ({"config": Path("absent.toml")}, "Could not read absent.toml"),
        ({"teacher": "none", "labels": 5}, "gives no labels"),
        ({"teacher": "none", "control": "shuffled"}, "labels to shuffle"),
        ({"teacher": "none", "demos": "none"}, "nothing to learn from"),
        ({"method": "bc", "demos": "none"}, "needs demonstrations"),
        ({"method": "gail", "labels": 5}, "Leave out --labels"),
        ({"method": "gail", "teacher": "simulated"}, "Leave out --teacher"),
        ({"method": "gail", "control": "constant"}, "Leave out --control"),
        ({"mode": "live", "labels": 20, "steps": 600}, "give --steps 2000 or more"),
        ({"method": "gail", "mode": "live"}, "mode would have no effect"),
        ({"method": "dqn", "demos": "a.npz"}, "Leave out --demos"),
        ({"method": "dqn", "overrides": ["alpha=2"]}, "alpha would have no effect"),
        ({"overrides": ["target_interval=2"]}, "needs dqn or dqfd"),
        ({"task": "Pendulum-v1"}, "name a --teacher"),
    ],
)
def test_a_mistake_is_named(given, cause):
    with pytest.raises(InputError, match=cause):
        resolve(Options(**{"task": "cartpole", **given}))

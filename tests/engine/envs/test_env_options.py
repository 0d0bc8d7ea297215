"""A task's options are read as the types that its constructor takes."""

from pathlib import Path

import pytest

from engine.config.settings import Settings
from engine.envs.make import EnvFactory
from engine.errors import InputError
from engine.launch.options import Options, resolve

TUNED = "awkward_tasks:Tuned-v0"


def options(task=TUNED, **given):
    return resolve(Options(task, method="ppo", **given)).env


@pytest.mark.parametrize("word", ["no", "false", "False", "off"])
def test_no_wind_is_no_wind_wherever_it_is_said(word):
    pytest.importorskip("Box2D")
    Path("calm.toml").write_text(f'env.enable_wind = "{word}"')
    for given in (
        {"overrides": [f"env.enable_wind={word}"]},
        {"config": Path("calm.toml")},
        {"values": {"env": {"enable_wind": word}}},
    ):
        assert options("lunarlander", **given)["enable_wind"] is False


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("windy=yes", True),
        ("fog=no", False),
        ("fog=none", None),
        ("mass='2.5'", 2.5),
        ("level=1.10", "1.10"),
        ("level=no", "no"),
        ("brake=off", "off"),
        ("anything=sunny", "sunny"),
        ("table={'lit': 'no'}", {"lit": False}),
        ('table={"lit": false}', {"lit": False}),
        ("max_episode_steps='7'", 7),
    ],
)
def test_a_value_takes_its_parameters_type(setting, value):
    (found,) = options(overrides=[f"env.{setting}"]).values()
    assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("windy=maybe", "env.windy must be true or false"),
        ("mass=heavy", "env.mass must be a finite number"),
        ("anything=no", "which Python takes as true"),
    ],
)
def test_a_value_that_cannot_is_refused(setting, message):
    with pytest.raises(InputError, match=message):
        options(overrides=[f"env.{setting}"])


def test_a_stored_run_keeps_the_wind_that_it_was_trained_in():
    stored = Settings(task="lunarlander", env={"enable_wind": "no"}, labels=0, steps=1)
    assert EnvFactory.of(stored).make().unwrapped.enable_wind

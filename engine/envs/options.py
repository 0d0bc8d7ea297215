"""Converts a task's options to the types that its constructor takes, so that "no" is false."""

import importlib
import inspect
import json
import math
import types
import typing
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import find_highest_version, load_env_creator, parse_env_id

from engine.config.tasks import Task
from engine.envs.loading import loading
from engine.envs.plain import exited
from engine.errors import InputError

_TRUTHS = dict.fromkeys(("true", "yes", "on", "y", "t", "1"), True)
_TRUTHS |= dict.fromkeys(("false", "no", "off", "n", "f", "0"), False)
_MISLEADING = ("false", "no")  # as text these are truthy, so need a parameter that wants text
_NONE = type(None)


@dataclass(frozen=True)
class _Parameter:
    kinds: frozenset[type] = frozenset()  # the accepted types; empty if unknown
    default: Any = None
    annotated: bool = False


def typed_options(
    task: Task, module_folder: str | None, options: dict[str, Any], typed: Mapping[str, str]
) -> dict[str, Any]:
    """Convert options to their parameters' types. `typed` has the command line's raw text."""
    parameters = _parameters(task, module_folder)
    if parameters is None:
        return options
    found = {}
    for key, value in options.items():
        parameter = parameters.get(key, _Parameter())
        wants_text = parameter.annotated and parameter.kinds - {_NONE} == {str}
        if wants_text and isinstance(value, int | float):
            value = typed.get(key, value)
        found[key] = _read(f"env.{key}", value, parameter)
    return found


def _read(name: str, value: Any, parameter: _Parameter) -> Any:
    if isinstance(value, dict):
        defaults = parameter.default if isinstance(parameter.default, Mapping) else {}
        return {k: _read(f"{name}.{k}", x, _like(defaults.get(k))) for k, x in value.items()}
    if not isinstance(value, str):
        return value
    kinds, word = parameter.kinds, value.strip().lower()
    if bool in kinds and word in _TRUTHS:
        return _TRUTHS[word]
    if str in kinds:
        return value
    if _NONE in kinds and word in ("none", "null"):
        return None
    if kinds & {int, float}:
        for number in (int, float):
            with suppress(ValueError):
                if math.isfinite(read := number(word)):
                    return read
    if kinds & {list, tuple, dict} and word.startswith(("[", "{")):
        with suppress(ValueError):
            return json.loads(value)
    if kinds - {_NONE} and kinds <= {bool, int, float, _NONE}:
        wanted = "true or false" if bool in kinds else "a finite number"
        hint = "" if parameter.annotated else " If it takes text too, annotate it with `| str`."
        raise InputError(f"{name} must be {wanted}, not {value!r}.{hint}")
    if word in _MISLEADING:
        raise InputError(
            f"{name} is the text {value!r}, which Python takes as true. Write false, with no "
            "quotes, or annotate the parameter as `str` if text is meant."
        )
    return value


def _parameters(task: Task, module_folder: str | None) -> dict[str, _Parameter] | None:
    """The constructor's parameters, or None if the task cannot be loaded. Making it says why."""
    try:
        with loading(task, module_folder):
            if task.module:
                importlib.import_module(task.module)
            spec = _spec(task.env_id.rpartition(":")[2])
            creator: Any = spec.entry_point
            creator = load_env_creator(creator) if isinstance(creator, str) else creator
    except SystemExit as error:
        raise exited(error) from error
    except Exception:
        return None
    # A subclass often hands its keywords on to its parent.
    makers = [vars(kind).get("__init__") for kind in getattr(creator, "__mro__", ())] or [creator]
    found = {key: _like(value) for key, value in spec.kwargs.items()}
    for maker in reversed(makers):
        with suppress(TypeError, ValueError):  # It has no signature.
            for name, declared in inspect.signature(maker).parameters.items():
                if (parameter := _declared(declared, maker)).kinds:
                    found[name] = parameter
    return found | {"max_episode_steps": _Parameter(frozenset({int, _NONE}), annotated=True)}


def _spec(env_id: str) -> gym.envs.registration.EnvSpec:
    namespace, name, version = parse_env_id(env_id)
    newest = find_highest_version(namespace, name) if version is None else None
    return gym.spec(env_id if newest is None else f"{env_id}-v{newest}")


def _declared(parameter: inspect.Parameter, maker: Any) -> _Parameter:
    default = None if parameter.default is parameter.empty else parameter.default
    if parameter.annotation is not parameter.empty:
        holder = types.SimpleNamespace(__annotations__={"it": parameter.annotation})
        with suppress(Exception):  # It names a type that is imported only for checking.
            hint = typing.get_type_hints(holder, getattr(maker, "__globals__", {}))["it"]
            if hint is not Any:
                return _Parameter(_kinds(hint) | _like(default).kinds, default, annotated=True)
    return _like(default)


def _like(default: Any) -> _Parameter:
    return _Parameter() if default is None else _Parameter(frozenset({type(default)}), default)


def _kinds(hint: Any) -> frozenset[type]:
    origin, members = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Literal:
        return frozenset(map(type, members))
    if origin in (typing.Union, types.UnionType):
        return frozenset().union(*map(_kinds, members))
    return frozenset({origin or hint})

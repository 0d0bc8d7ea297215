"""Reads a study from a TOML file, or by the name of a built-in one."""

from collections.abc import Sequence

from engine.config.tasks import TASKS
from engine.errors import InputError
from engine.launch.options import Options, bundled_demos, chosen, read_toml
from engine.paths import user_path
from engine.study.grid import Study, expand
from engine.study.paper import BUILT_IN
from engine.study.sharing import flat


def read_study(name: str, overrides: Sequence[str] = ()) -> Study:
    """Read a study and apply the overrides, each of which is KEY=VALUE."""
    over = flat(chosen(Options("", overrides=overrides)))
    if name in BUILT_IN:
        demos = bundled_demos(TASKS["cartpole"])
        assert demos is not None
        return expand(name, BUILT_IN[name](), demos.parent, over)
    path = user_path(name)
    if path.suffix != ".toml":
        raise InputError(f"A study is a FILE.toml, {' or '.join(BUILT_IN)}, not '{name}'.")
    table = read_toml(path)
    try:
        return expand(path.stem, table, path.absolute().parent, over)
    except InputError as error:
        raise InputError(f"Could not use {path}. {error}") from error

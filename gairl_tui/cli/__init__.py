"""The `gairl` command."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()
demos = typer.Typer()
app.add_typer(demos, name="demos")


@demos.command()
def generate(
    task: str,
    target: Annotated[float, typer.Option("--return")],
    out: Annotated[Path, typer.Option()],
    episodes: int = 10,
    steps: int = 2_000_000,
    seed: int = 0,
    overrides: Annotated[list[str] | None, typer.Option("--set")] = None,
) -> None:
    """Make demonstrations with a partly trained policy."""
    import msgspec

    from engine.demos.generate import generate
    from engine.demos.native import write_native
    from engine.settings import Settings

    given = dict(each.split("=", 1) for each in overrides or [])
    chosen = {"task": task, "method": "ppo", "labels": 0, "steps": steps, "seed": seed, **given}
    settings = msgspec.convert(chosen, Settings, strict=False)
    played = generate(settings, target, episodes, lambda p: print(p.steps, p.recent_return))
    write_native(out, played, {"task": task, "command": shlex.join(["gairl", *sys.argv[1:]])})
    print(played.returns())


def main() -> None:
    app()

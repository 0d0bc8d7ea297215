"""`gairl demos generate`."""

import math
import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from engine.config.methods import METHODS
from engine.errors import InputError
from gairl_tui.cli.options import Overrides, TaskName
from gairl_tui.cli.output import check_new_file
from gairl_tui.cli.policy import describe_cut


def generate(
    task: TaskName,
    target: Annotated[
        float, Option("--return", metavar="R", help="Their mean return, or up to a tenth less.")
    ],
    out: Annotated[Path, Option(metavar="FILE.npz", help="Where to write them.")],
    episodes: Annotated[int, Option(min=1, metavar="N", help="How many.")] = 10,
    steps: Annotated[
        int, Option(metavar="N", help="Give up after training for this long.")
    ] = 2_000_000,
    seed: Annotated[int, Option(metavar="N")] = 0,
    overrides: Overrides = None,
) -> None:
    """Make demonstrations with a policy partly trained on the true reward."""
    from engine.launch.options import Options
    from engine.launch.plan import plan_run

    if not math.isfinite(target):
        raise InputError(f"--return must be a finite number, not {target}.")
    check_new_file(out, ".npz")
    overrides = overrides or []
    method = None if any(each.startswith("method=") for each in overrides) else "ppo"
    options = Options(task, method, "none", steps=steps, seed=seed, overrides=overrides)
    settings = plan_run(options).settings
    if settings.origin:
        raise InputError(
            "To record a policy that you have, use: gairl eval RUN[@STEP] --record FILE.npz"
        )
    if not METHODS[settings.method].uses_true_reward:
        raise InputError(f"The method {settings.method} does not learn from the true reward.")

    from engine.demos.formats.native import write_native
    from engine.training import generate_demos as demonstrator
    from gairl_tui.headless import progress_display

    with progress_display() as show:
        found = demonstrator.generate(settings, target, episodes, show)
    played = found.steps
    command = shlex.join(["gairl", *sys.argv[1:]])
    write_native(out, played, {"task": settings.task, "command": command})
    returns = played.returns()
    assert returns is not None
    print(f"Wrote {out}: {episodes} episodes, {len(played):,} steps, return {returns.mean():.1f}.")
    if found.cut:
        print(describe_cut(found.cut))

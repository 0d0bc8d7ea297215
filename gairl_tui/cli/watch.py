"""`gairl watch`."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from engine.errors import InputError
from gairl_tui.cli.options import EnvOptions, Trust
from gairl_tui.cli.output import check_new_file


def watch(
    source: Annotated[
        str,
        Argument(
            metavar="RUN|DEMOS",
            help="A run, demonstrations, or a built-in task's name for those that come with it.",
        ),
    ],
    gif: Annotated[
        Path | None, Option(metavar="FILE.gif", help="Write one episode there instead.")
    ] = None,
    task: Annotated[
        str | None,
        Option("--task", metavar="TASK", help="For demonstrations that do not name their own."),
    ] = None,
    overrides: EnvOptions = None,
    episode: Annotated[int, Option(metavar="N", min=1, help="The episode to start at.")] = 1,
    seed: Annotated[
        int, Option(metavar="N", min=0, help="A run plays the episodes of `eval --seed N`.")
    ] = 0,
    trust: Trust = False,
) -> None:
    """Play a run's policy or demonstrations in the terminal, or write a GIF."""
    if gif is not None:
        check_new_file(gif, ".gif")
    from engine.data.serialisation import write_atomically
    from engine.scenes import pictures
    from engine.viewers.watch import open_playlist

    with closing(open_playlist(source, task, seed, trust, overrides or ())) as playlist:
        if playlist.count is not None and episode > playlist.count:
            raise InputError(f"{source} has {playlist.count} episodes, not {episode}.")
        if gif is not None:
            shown, seconds = playlist.episode(episode - 1), playlist.spaces.step_seconds
            write_atomically(gif, pictures.gif(map(playlist.completed, shown.scenes()), seconds))
            cut = len(shown.steps) * seconds > pictures.GIF_SECONDS
            part = f"the first {pictures.GIF_SECONDS} s of " if cut else ""
            print(f"Wrote {part}episode {episode} to {gif}.")
        elif sys.stdin.isatty() and sys.stdout.isatty():
            from gairl_tui.player import Player

            Player(playlist, source, episode - 1).play()
        else:
            raise InputError("Watching needs a terminal. Without one, use --gif FILE.gif.")

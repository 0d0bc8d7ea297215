"""What drawing costs: `python benchmarks/drawing.py`.

For each built-in task it times a pose and a scene, then runs `gairl watch TASK` on the bundled
demonstrations in a pseudo-terminal, and measures its frames, its output and its processor time.
"""

import argparse
import os
import pty
import re
import select
import subprocess
import sys
import termios
import time
import timeit
from contextlib import closing
from functools import partial
from pathlib import Path

from engine.config.tasks import TASKS
from engine.viewers.watch import open_playlist

SIZES = ((50, 16), (140, 42), (200, 50))  # two rows are the player's own
STEP = re.compile(rb"step (\d+)/")


def processor_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def read_for(terminal: int, seconds: float) -> bytes:
    output, end = bytearray(), time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        if select.select([terminal], [], [], left)[0]:
            output += os.read(terminal, 1 << 16)
    return bytes(output)


def watch(task: str, columns: int, rows: int, seconds: float) -> str:
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (rows, columns))
    command = [Path(sys.executable).with_name("gairl"), "watch", task]
    colours = {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
    with subprocess.Popen(
        command, stdin=theirs, stdout=theirs, stderr=theirs, env=os.environ | colours
    ) as player:
        os.close(theirs)
        try:
            while not STEP.search(read_for(ours, 0.5)):
                pass
            before = processor_seconds(player.pid)
            output = read_for(ours, seconds)
            share = (processor_seconds(player.pid) - before) / seconds
        finally:
            player.kill()
            os.close(ours)
    frames = len(STEP.findall(output))
    # Per frame, so that the rest at an episode's end does not flatter the figure.
    rate = 30 * len(output) / frames / 1000
    return f"{frames / seconds:4.1f} frames/s, {rate:5.1f} kB/s at 30, {share:4.0%} of a core"


def microseconds(call, number: int) -> float:
    return min(timeit.repeat(call, number=number, repeat=5)) / number * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(TASKS))
    parser.add_argument("--seconds", type=float, default=3)
    arguments = parser.parse_args()
    for task in arguments.tasks:
        with closing(open_playlist(task, None, 0, False)) as playlist:
            playlist.camera.env.reset(seed=0)
            clip = playlist.episode(0).clip.thinned(50)
            pose = microseconds(playlist.camera.pose, 1000)
            scene = microseconds(partial(playlist.camera.scenes, clip), 2) / len(clip.steps)
        print(f"{task}: pose {pose:.1f} µs, scene {scene:.0f} µs")
        for columns, rows in SIZES:
            print(f"  {columns:3}x{rows}: {watch(task, columns, rows, arguments.seconds)}")


if __name__ == "__main__":
    main()

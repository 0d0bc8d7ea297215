"""What the console costs while training runs: `python benchmarks/console.py`.

It runs the real `gairl teach` in a pseudo-terminal, and measures from the terminal's side.
Training is told not to wait for keys, so every core is busy throughout.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import pyte

from engine.feedback.journal import Journal
from engine.ipc.client import Client
from engine.ipc.protocol import Hello, Score
from engine.runs.address import is_live

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from terminal import PROBE, Terminal, wait_for

BRAILLE = re.compile(rb"\xe2[\xa0-\xa3]")
HOLD_SECONDS = 0.7  # A longer gap between frames is the hold on an episode's last.


def help_seconds() -> float:
    times = []
    for _ in range(7):
        began = time.monotonic()
        command = [Path(sys.executable).with_name("gairl"), "--help"]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        times.append(time.monotonic() - began)
    return float(np.median(times))


def arrival(terminal: Terminal, pattern: re.Pattern[bytes], since: int = 0) -> float:
    """When the pattern first reached the screen, from the `since`th packet on."""

    def found() -> float | None:
        tail = b""
        for moment, data in terminal.received[since:]:
            if pattern.search(tail + data):
                return moment
            tail = (tail + data)[-160:]
        return None

    return wait_for(found, terminal.text)


def frames(terminal: Terminal, begin: float, end: float) -> tuple[float, float]:
    """Frames and kB a second while an episode plays. A frame is a new step number on screen."""
    screen = pyte.Screen(*terminal.size)
    stream, row = pyte.ByteStream(screen), terminal.size[1] - 7
    shown, last, sent = [], "", 0
    for moment, data in terminal.received:
        if moment > end:
            break
        for part in data.split(PROBE):
            stream.feed(part)
            sent += len(part) + len(PROBE)
            if (step := "".join(screen.buffer[row][x].data for x in range(14))) != last:
                last = step
                if moment >= begin:
                    shown.append((moment, sent))
    seconds, sizes = np.diff(shown, axis=0).T
    playing = seconds < HOLD_SECONDS
    return playing.sum() / seconds[playing].sum(), sizes[playing].sum() / seconds[
        playing
    ].sum() / 1e3


def acknowledgements(terminal: Terminal, run: Path, keys: int) -> np.ndarray:
    """In milliseconds, at four keys a second."""
    first, presses = Journal(run / "labels.jsonl").next_id, []
    for key in np.random.default_rng(0).choice(["+", "-"], keys):
        presses.append((time.monotonic(), len(terminal.received)))
        terminal.press(str(key))
        time.sleep(0.25)
    wait_for(
        lambda: len(Journal(run / "labels.jsonl")) == first - 1 + keys, lambda: "A key is lost."
    )
    return 1e3 * np.array(
        [
            arrival(terminal, _acknowledgement(number), since) - pressed
            for number, (pressed, since) in enumerate(presses, first)
        ]
    )


def rescorings(terminal: Terminal, client: Client, run: Path, keys: int = 20) -> list[float]:
    """Seconds from a key until the engine has scored a clip by a model that includes it."""
    journal, times = Journal(run / "labels.jsonl"), []
    steps = journal.in_force()[-1].clips[0].steps
    for number in range(journal.next_id, journal.next_id + keys):
        time.sleep(1)
        pressed, since = time.monotonic(), len(terminal.received)
        terminal.press("+-"[number % 2])
        arrival(terminal, _acknowledgement(number), since)
        client.ask(Score(steps))
        times.append(time.monotonic() - pressed)
    return times


def _acknowledgement(number: int) -> re.Pattern[bytes]:
    """Of that label or a later one, which can replace it before the screen is next painted."""
    later = b"|".join(b"%d" % each for each in range(number, number + 20))
    return re.compile(rb"\xe2\x9c\x93 [^#]{0,120}#(%s) " % later)


def memory(*pids: int) -> tuple[float, float]:
    """GB over the processes and their children: resident, and with shared pages counted once."""
    roots = [psutil.Process(pid) for pid in pids]
    family = {*roots, *(child for root in roots for child in root.children(recursive=True))}
    sizes = [process.memory_full_info() for process in family]
    return sum(size.rss for size in sizes) / 1e9, sum(size.pss for size in sizes) / 1e9


def measure(terminal: Terminal, run: Path, given: argparse.Namespace) -> None:
    print(f"first frame        {arrival(terminal, BRAILLE) - terminal.started:.2f} s")
    agent = arrival(terminal, re.compile(b"Judge what|Goal or"))
    print(f"agent on screen    {agent - terminal.started:.2f} s")
    terminal.press("f")
    time.sleep(0.3)  # Keys that come together are taken for pasted text.
    terminal.press("]")
    time.sleep(2)
    with Client(run) as client:
        before, begin = client.wait_until(lambda status: status.open).progress, time.monotonic()
        time.sleep(given.seconds)
        end = time.monotonic()
        terminal.press("[")
        time.sleep(0.3)
        live = acknowledgements(terminal, run, given.keys // 2)
        since = len(terminal.received)
        terminal.press("\t")
        arrival(terminal, re.compile(b"skip"), since)
        time.sleep(1)
        clips = acknowledgements(terminal, run, given.keys // 2)
        rescored = rescorings(terminal, client, run)
        resident, proportional = memory(terminal.process.pid, client.ask(Hello()).pid)
        steps = client.wait_until(lambda status: status.open).progress.steps - before.steps
        print(f"training           {steps / (time.monotonic() - begin):,.0f} steps/s throughout")
        client.stop()
    print("at 40 steps/s      {:.1f} frames/s, {:.1f} kB/s".format(*frames(terminal, begin, end)))
    for name, times in (("live", live), ("clips", clips), ("all", np.append(live, clips))):
        median, p99 = np.percentile(times, [50, 99])
        print(f"key to ✓, {name:8} median {median:.0f} ms, p99 {p99:.0f} ms, of {len(times)} keys")
    print(f"key to new reward  median {np.median(rescored):.2f} s, at most {max(rescored):.2f} s")
    print(f"memory             {resident:.2f} GB resident, {proportional:.2f} GB proportional")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--task", default="lunarlander")
    parser.add_argument("--size", default="200x50", help="columns x rows")
    parser.add_argument("--seconds", type=float, default=15, help="over which frames are counted")
    parser.add_argument("--keys", type=int, default=200)
    parser.add_argument("--slow", action="store_true", help="200 ms round trip, and 50 kB/s")
    given = parser.parse_args()
    print(f"gairl --help       {help_seconds():.2f} s")
    size = tuple(map(int, given.size.split("x")))
    link = {"round_trip": 0.2, "rate": 50e3} if given.slow else {}
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder) / "run"
        command = ["teach", given.task, "--mode", "live", "--steps", 10**8, "--out", run]
        try:
            with Terminal(*command, size=size, env={"COLORTERM": "truecolor"}, **link) as terminal:
                measure(terminal, run, given)
        finally:
            if is_live(run):
                Client(run).stop()


if __name__ == "__main__":
    main()

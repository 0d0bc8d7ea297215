"""Scores on two games, for docs/how-it-works/images.md. Needs the atari extra.

    python benchmarks/atari.py [GAME ...] [--seeds N] [--device cuda] [--workers N]

Each result is saved as it ends, so the command can be stopped and given again.
"""

import argparse
import platform
import re
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
import torch
from pages import NOT_RUN, RESULT_PAGES, save_result, saved_results, write_tables

from engine import api
from engine.config.tasks import find_task
from engine.data.transitions import Transitions
from engine.demos.formats.native import write_native
from engine.envs.make import EnvFactory

BREAKOUT, ENDURO = "ALE/Breakout-v5", "ALE/Enduro-v5"
ENV = {"max_episode_steps": 1000}
SHOWN, SEEDS = 10, 3  # episodes of a script, and runs
EPISODES = {BREAKOUT: 100, ENDURO: 20}  # that score a run
FIRE, RIGHT, LEFT = 1, 2, 3

# A script reads the game's memory, as it is now and as it was a step ago.
Script = Callable[[np.ndarray, np.ndarray], int]


def _breakout(memory: np.ndarray, before: np.ndarray) -> int:
    """Keep the paddle under where the ball is going."""
    ball, flying, paddle = memory[99], memory[101] > 0, memory[72]
    gap = ball + np.clip(ball - before[99], -8, 8) - paddle - 6
    return FIRE if not flying or abs(gap) <= 8 else RIGHT if gap > 0 else LEFT


def _at_random(actions: int) -> Script:
    rng = np.random.default_rng(0)
    return lambda memory, before: rng.integers(actions)


DEMONSTRATIONS = "the demonstrations"
SCRIPTS: dict[str, dict[str, Script]] = {
    BREAKOUT: {"random play": _at_random(4), DEMONSTRATIONS: _breakout},
    ENDURO: {"random play": _at_random(9), "the accelerator held down": lambda *_: FIRE},
}

DQFD = {"method": "dqfd", "steps": 40_000}
PREFS = {"method": "prefs", "teacher": "simulated", "steps": 40_000, "labels": 400}
RUNS = {
    BREAKOUT: {"`bc`": {"method": "bc"}, "`dqfd`": DQFD},
    ENDURO: {"`prefs`": PREFS, "`prefs`, shuffled labels": {**PREFS, "control": "shuffled"}},
}


def hardware(device: str) -> str:
    if device != "cpu":
        return torch.cuda.get_device_name(device)
    described = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    found = re.search(r"model name\s*: (.*)", described)
    return found[1] if found else platform.processor()


def play(game: str, script: Script, episodes: int = SHOWN) -> Transitions:
    rows = []
    with closing(EnvFactory(find_task(game), ENV).make()) as env:
        for seed in range(episodes):
            seen, ended, before = env.reset(seed=seed)[0], False, np.zeros(128, int)
            while not ended:
                memory = env.unwrapped.ale.getRAM().astype(int)
                action = script(memory, before)
                following, reward, terminated, truncated, _ = env.step(action)
                rows.append((seen, action, following, terminated, truncated, reward))
                seen, ended, before = following, terminated or truncated, memory
    return Transitions.from_rows(rows)


def write_demonstrations(game: str, folder: Path, episodes: int = SHOWN) -> str:
    shown = play(game, SCRIPTS[game][DEMONSTRATIONS], episodes)
    write_native(folder / "demos.npz", shown, {"task": game})
    return str(folder / "demos.npz")


def _train(game: str, settings: dict, folder: Path) -> dict:
    if settings["method"] in ("bc", "dqfd"):
        settings = settings | {"demos": write_demonstrations(game, folder)}
    began = time.monotonic()
    run = api.train(game, out=folder / "run", env=ENV, **settings)
    seconds = round(time.monotonic() - began)
    scored = api.evaluate(run, episodes=EPISODES[game], seed=settings["seed"]).true
    # A run that was never paid has no true return.
    return {"seconds": seconds, "returns": scored.returns if scored else [0.0] * EPISODES[game]}


def measure(game: str, name: str, seed: int, device: str, workers: int) -> None:
    if name in SCRIPTS[game]:
        found = {"returns": play(game, SCRIPTS[game][name]).returns().tolist()}
    else:
        settings = RUNS[game][name] | {"seed": seed, "device": device, "workers": workers}
        with tempfile.TemporaryDirectory() as scratch:
            found = _train(game, settings, Path(scratch))
        found |= {"settings": settings, "hardware": hardware(device)}
    save_result("atari", {"game": game, "name": name, "seed": seed, **found})
    print(f"{game}, {name}, seed {seed}: {np.mean(found['returns']):.1f}", flush=True)


def _table(game: str) -> list[list[str]]:
    results = sorted(saved_results("atari"), key=lambda row: row["seed"])
    table = [["", "mean score", "each seed's", "lowest and highest episode", "time a run"]]
    for name in (*SCRIPTS[game], *RUNS[game]):
        cells = [NOT_RUN, "", "", ""]
        if rows := [row for row in results if (row["game"], row["name"]) == (game, name)]:
            scores = np.array([row["returns"] for row in rows])
            cells = [f"{scores.mean():.1f}", "", f"{scores.min():.0f} to {scores.max():.0f}", ""]
        if rows and name in RUNS[game]:
            cells[1] = ", ".join(f"{mean:.1f}" for mean in scores.mean(axis=1))
            cells[3] = f"{np.mean([row['seconds'] for row in rows]):.0f} s"
        table.append([name, *cells])
    return table


def write_pages() -> None:
    write_tables(RESULT_PAGES / "images.md", {game: _table(game) for game in RUNS})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=RUNS, help=", ".join(RUNS))
    parser.add_argument("--seeds", type=int, default=SEEDS)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--workers", type=int, default=0)
    given = parser.parse_args()
    done = {(row["game"], row["name"], row["seed"]) for row in saved_results("atari")}
    for seed in range(given.seeds):
        for game in given.games:
            for name in RUNS[game] if seed else (*SCRIPTS[game], *RUNS[game]):
                if (game, name, seed) not in done:
                    measure(game, name, seed, given.device, given.workers)
                    write_pages()
    write_pages()


if __name__ == "__main__":
    main()

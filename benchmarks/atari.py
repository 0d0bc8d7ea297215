"""DQfD beside DQN on two games, for docs/how-it-works/images.md. Needs the atari extra.

    python benchmarks/atari.py [GAME ...] [--seeds N]

Each result is saved as it ends, so the command can be stopped and given again.
"""

import argparse
import platform
import re
import tempfile
import time
from contextlib import closing
from itertools import product
from pathlib import Path

import numpy as np
import torch
from pages import NOT_RUN, RESULT_PAGES, save_result, saved_results, write_tables

from engine import api
from engine.config.tasks import find_task
from engine.data.transitions import Transitions
from engine.demos.formats.native import write_native
from engine.envs.make import EnvFactory

ENV = {"max_episode_steps": 1000}
STEPS, LABELS, EPISODES, SEEDS = {"prefs": 400_000}, 2000, 10, 3
BREAKOUT = "ALE/Breakout-v5"
METHODS = ("dqfd", "dqn")
NOOP, FIRE, RIGHT, LEFT = range(4)


def _pong(memory: np.ndarray, before: np.ndarray) -> int:
    """Keep the paddle level with the ball."""
    ball, paddle = memory[54], memory[51]
    gap = ball - paddle - 5
    return NOOP if not ball or abs(gap) <= 6 else LEFT if gap > 0 else RIGHT


def _breakout(memory: np.ndarray, before: np.ndarray) -> int:
    """Keep the paddle under where the ball is going."""
    ball, flying, paddle = memory[99], memory[101] > 0, memory[72]
    gap = ball + np.clip(ball - before[99], -8, 8) - paddle - 6
    return FIRE if not flying or abs(gap) <= 8 else RIGHT if gap > 0 else LEFT


# Each game's demonstrator reads its memory, as it is now and as it was a step ago.
GAMES = {"ALE/Pong-v5": _pong, "ALE/Breakout-v5": _breakout}


def hardware(device: str) -> str:
    if device != "cpu":
        return torch.cuda.get_device_name(device)
    described = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    found = re.search(r"model name\s*: (.*)", described)
    return found[1] if found else platform.processor()


def demonstrations(game: str, episodes: int = EPISODES) -> Transitions:
    rows = []
    with closing(EnvFactory(find_task(game), ENV).make()) as env:
        for seed in range(episodes):
            seen, ended, before = env.reset(seed=seed)[0], False, np.zeros(128, int)
            while not ended:
                memory = env.unwrapped.ale.getRAM().astype(int)
                action = GAMES[game](memory, before)
                following, reward, terminated, truncated, _ = env.step(action)
                rows.append((seen, action, following, terminated, truncated, reward))
                seen, ended, before = following, terminated or truncated, memory
    return Transitions.from_rows(rows)


def measure(game: str, method: str, seed: int, folder: Path) -> dict:
    """On one core. Both methods have the defaults for images, and the same updates online."""
    settings, found = {"method": method, "seed": seed, "steps": STEPS, "env": ENV, "workers": 0}, {}
    if method == "dqfd":
        shown = demonstrations(game)
        write_native(folder / "demos.npz", shown, {"task": game})
        settings["demos"] = folder / "demos.npz"
        found = {"demonstrations": float(shown.returns().mean()), "shown_steps": len(shown)}
    began = time.process_time()
    run = api.train(game, out=folder / "run", **settings)
    found["seconds"] = round(time.process_time() - began)
    return found | {"returns": api.evaluate(run, episodes=EPISODES, seed=seed).true.returns}


def _table(game: str) -> list[list[str]]:
    results = [row for row in saved_results("atari") if row["game"] == game]
    table = [["", "seeds", "mean score", "lowest and highest episode", "processor time a run"]]
    if shown := next((row for row in results if "demonstrations" in row), None):
        title = f"the demonstrations, {shown['shown_steps']:,} steps"
        table.append([title, "", f"{shown['demonstrations']:.1f}", "", ""])
    for method in METHODS:
        cells = ["0", NOT_RUN, "", ""]
        if rows := [row for row in results if row["method"] == method]:
            scores = np.array([row["returns"] for row in rows])
            seconds = np.mean([row["seconds"] for row in rows])
            spread = f"{scores.min():.0f} to {scores.max():.0f}"
            cells = [str(len(rows)), f"{scores.mean():.1f}", spread, f"{seconds:.0f} s"]
        table.append([f"`{method}`", *cells])
    return table


def write_pages() -> None:
    write_tables(RESULT_PAGES / "images.md", {game: _table(game) for game in GAMES})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=GAMES, help=", ".join(GAMES))
    parser.add_argument("--seeds", type=int, default=SEEDS)
    given = parser.parse_args()
    done = {(row["game"], row["method"], row["seed"]) for row in saved_results("atari")}
    for seed, game, method in product(range(given.seeds), given.games, METHODS):
        if (game, method, seed) not in done:
            with tempfile.TemporaryDirectory() as scratch:
                result = measure(game, method, seed, Path(scratch))
            save_result("atari", {"game": game, "method": method, "seed": seed, **result})
            print(f"{game}, {method}, seed {seed}: {np.mean(result['returns']):.1f}", flush=True)
            write_pages()
    write_pages()


if __name__ == "__main__":
    main()

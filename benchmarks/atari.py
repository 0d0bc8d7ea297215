"""DQfD beside plain DQN on Breakout, at equal steps, for docs/images.md. Needs the atari extra.

    python benchmarks/atari.py [--seeds N]

Each result is saved as it ends, so the command can be stopped and given again.
"""

import argparse
import tempfile
import time
from contextlib import closing
from itertools import product
from pathlib import Path

import numpy as np
from pages import NOT_RUN, save_result, saved_results, write_tables

from engine import api
from engine.demos.native import write_native
from engine.envs.make import Recipe
from engine.tasks import find_task
from engine.transitions import Transitions

GAME, ENV = "ALE/Breakout-v5", {"max_episode_steps": 1000}
STEPS, EPISODES, SEEDS = 10_000, 10, 3
METHODS = ("dqfd", "dqn")
FIRE, RIGHT, LEFT = 1, 2, 3
PADDLE_X, BALL_X, BALL_Y = 72, 99, 101  # addresses in the game's memory


def demonstrations() -> Transitions:
    """A script that reads the game's memory, and keeps the paddle under where the ball is going."""
    rows = []
    with closing(Recipe(find_task(GAME), ENV).make()) as env:
        for seed in range(EPISODES):
            seen, ended, before = env.reset(seed=seed)[0], False, 0
            while not ended:
                memory = env.unwrapped.ale.getRAM().astype(int)
                ball, flying = memory[BALL_X], memory[BALL_Y] > 0
                gap = ball + np.clip(ball - before, -8, 8) - memory[PADDLE_X] - 6
                action = FIRE if not flying or abs(gap) <= 8 else RIGHT if gap > 0 else LEFT
                following, reward, terminated, truncated, _ = env.step(action)
                rows.append((seen, action, following, terminated, truncated, reward))
                seen, ended, before = following, terminated or truncated, ball
    return Transitions.from_rows(rows)


def measure(method: str, seed: int, folder: Path) -> dict:
    """On one core. Both methods have the defaults for images, and the same updates online."""
    settings, found = {"method": method, "seed": seed, "steps": STEPS, "env": ENV, "workers": 0}, {}
    if method == "dqfd":
        shown = demonstrations()
        write_native(folder / "demos.npz", shown, {"task": GAME})
        settings["demos"] = folder / "demos.npz"
        found = {"demonstrations": float(shown.returns().mean()), "shown_steps": len(shown)}
    began = time.process_time()
    run = api.train(GAME, out=folder / "run", **settings)
    found["seconds"] = round(time.process_time() - began)
    return found | {"returns": api.evaluate(run, episodes=EPISODES, seed=seed).true.returns}


def write_report() -> None:
    results = saved_results("atari")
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
    write_tables("images.md", {"breakout": table})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=SEEDS)
    done = {(row["method"], row["seed"]) for row in saved_results("atari")}
    for seed, method in product(range(parser.parse_args().seeds), METHODS):
        if (method, seed) not in done:
            with tempfile.TemporaryDirectory() as scratch:
                result = measure(method, seed, Path(scratch))
            save_result("atari", {"method": method, "seed": seed, **result})
            print(f"{method}, seed {seed}: {np.mean(result['returns']):.1f}", flush=True)
            write_report()
    write_report()


if __name__ == "__main__":
    main()

"""Nine tasks from other packages, as the console draws them.

    python benchmarks/gallery.py                          the gallery in docs/teaching/viewing.md
    python benchmarks/gallery.py --blind FOLDER --key KEY.json      sheets for a reader to judge
    python benchmarks/gallery.py --score ANSWERS.json --key KEY.json

A sheet holds frames of a whole episode, or of two where a task has no success flag. The reader's
answers are a JSON object such as {"reacher-1": "B", "door-key-2": "yes"}.
"""

import argparse
import json
import pickle
import subprocess
import sys
import tempfile
import time
import zlib
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from overlays import environment_with
from pages import MEDIA, ROOT, write_tables
from rich.console import Console
from rich.style import Style
from robots import players
from sheets import as_terminal, captioned, tiled
from textual.geometry import Offset

from engine.config.settings import Settings
from engine.scenes.episodes import film_episode, open_camera
from engine.scenes.geometry import Scene
from engine.scenes.shading.framing import common_framing
from engine.service.clip_renderer import ClipRenderer
from gairl_tui.widgets.scene_cells import rasterise
from gairl_tui.widgets.scene_patch import Patch
from gairl_tui.widgets.scene_view import cell_style

# For each terminal: the cells of the console's picture, and a cell's width here in pixels.
TERMINALS = {"80x24": ((76, 15), 6), "160x45": ((106, 37), 4)}
BESIDE_ANOTHER = {"80x24": ((36, 15), 8), "160x45": ((51, 37), 5)}
FRAMES, SHEETS = 6, 3  # of an episode on a sheet, and sheets for each task


@dataclass(frozen=True)
class Task:
    name: str  # as gairl is given it
    overlay: str | None
    player: players.Player
    steps: int
    aim: str  # all that the reader is told
    paired: bool = False
    options: dict = field(default_factory=dict)


# A pair's right answer is the higher return, without the cost of effort: the aims leave it out.
_FREE_EFFORT = {"reward_control_weight": 0}
TASKS = {
    "fetch-pick-and-place": Task(
        "gymnasium_robotics:FetchPickAndPlace-v4",
        "farama",
        players.pick_and_place,
        50,
        "bring the block to the red goal",
    ),
    "meta-world-push": Task(
        "metaworld:Meta-World/MT1",
        "farama",
        players.sawyer_push,
        100,
        "bring the puck to the green goal",
        options={"env_name": "push-v3"},
    ),
    "point-maze": Task(
        "gymnasium_robotics:PointMaze_UMaze-v3",
        "farama",
        players.u_maze,
        300,
        "bring the green ball to the red goal",
    ),
    "walker": Task(
        "shimmy:dm_control/walker-walk-v0",
        "dm_control",
        players.walk,
        120,
        "stand up and walk",
        paired=True,
    ),
    "panda-push": Task(
        "panda_gym:PandaPush-v3",
        "panda",
        players.panda_push,
        50,
        "push the block onto the see-through goal",
    ),
    "pusher": Task(
        "Pusher-v5",
        None,
        players.push_with_arm,
        100,
        "reach the white cylinder and push it to the red goal",
        paired=True,
        options=_FREE_EFFORT,
    ),
    "reacher": Task(
        "Reacher-v5",
        None,
        players.reach,
        50,
        "keep the arm's tip on the red goal",
        paired=True,
        options=_FREE_EFFORT,
    ),
    "parking": Task(
        "highway_env:parking-v0",
        "pictures",
        players.park,
        60,
        "park the car in the bay with the blue mark",
    ),
    "door-key": Task(
        "minigrid:MiniGrid-DoorKey-6x6-v0",
        "pictures",
        players.door_key,
        24,
        "bring the red arrow to the green square, through the locked door",
    ),
}


def film(name: str, seeds: range, wishes: list[bool]) -> list[dict]:
    """An episode for each wish, good or poor. A script that fails its wish tries the next seed."""
    task, episodes = TASKS[name], []
    settings = Settings(task=task.name, env=task.options, labels=0, steps=1)
    spaces, camera = open_camera(settings)
    with closing(ClipRenderer(settings)) as renderer:  # Another instance draws, as in a run.
        unused = iter(seeds)
        for number, well in enumerate(wishes):
            for seed in [seeds[number // 2]] if task.paired else unused:
                act = task.player(camera.core, np.random.default_rng(seed), well)
                kind = int if spaces.discrete else np.float32
                script = SimpleNamespace(act=lambda seen: np.array([act(seen[0])], kind))  # noqa: B023
                clip = film_episode(camera, script, seed, task.steps)
                total = float(clip.steps.rewards.sum())
                succeeded = total > 0 if clip.succeeded is None else clip.succeeded
                if task.paired or succeeded == well:
                    break
            began = time.process_time()
            scenes = renderer.render_clip(clip).scenes
            seconds = time.process_time() - began
            episodes.append(
                {
                    "scenes": scenes,
                    "return": total,
                    "succeeded": succeeded,
                    "seconds": seconds,
                }
            )
    return episodes


def filmed(name: str, seeds: range, wishes: list[bool]) -> list[dict]:
    """`film`, in a process that has the task's overlay and the default view."""
    with tempfile.TemporaryDirectory() as folder:
        job = Path(folder) / "job"
        job.write_bytes(pickle.dumps((name, seeds, wishes)))
        command = [sys.executable, "-W", "ignore", __file__, "--job", job]
        variables = environment_with(TASKS[name].overlay)
        subprocess.run(command, env=variables, check=True, stdout=subprocess.DEVNULL)
        episodes = pickle.loads(job.read_bytes())
    for episode in episodes:  # With no reel, a view that has been kept does not apply.
        episode["scenes"] = [scene._replace(reel=None, window=None) for scene in episode["scenes"]]
    return episodes


def cost(scenes: list[Scene], size: tuple[int, int]) -> str:
    """Processor time for a frame, and bytes at 20 frames a second with a step in each."""
    console, began, sent = Console(color_system="truecolor"), time.process_time(), 0
    before = rasterise(scenes[0], *size)
    for scene in scenes[1:]:
        cells = rasterise(scene, *size)
        patch = Patch(cells, cells.differs(before), Offset(1, 2), partial(cell_style, Style()))
        before, sent = cells, sent + len(patch.render_segments(console).encode())
    frames = len(scenes) - 1
    return f"{1000 * (time.process_time() - began) / frames:.0f} ms, {sent / frames / 50:.0f} kB/s"


def gallery(names: list[str]) -> None:
    rows, pictures = [["task", "first frame", *(f"at {each}" for each in TERMINALS)]], []
    for name in names:
        (episode,) = filmed(name, range(20), [True])
        scenes = episode["scenes"]
        costs = [cost(scenes[:50], size) for size, _ in TERMINALS.values()]
        rows.append([f"`{TASKS[name].name}`", f"{episode['seconds']:.2f} s", *costs])
        print(*rows[-1], sep="   ")
        shown = scenes[len(scenes) * 2 // 5]
        pictures.append([captioned(as_terminal(shown, *each), name) for each in TERMINALS.values()])
    for terminal, column in zip(TERMINALS, zip(*pictures, strict=True), strict=True):
        tiled(column, 3).save(MEDIA / f"gallery-{terminal}.png", optimize=True)
    write_tables(ROOT / "docs" / "teaching" / "viewing.md", {"gallery": rows})


def _frames(episode: dict, terminal: str, prefix: str = "") -> list:
    """Evenly spaced, from first to last. Steps are not numbered: an early end would tell."""
    scenes = episode["scenes"]
    rows = np.linspace(0, len(scenes) - 1, FRAMES).round().astype(int)
    return [
        captioned(
            as_terminal(scenes[row], *(BESIDE_ANOTHER if prefix else TERMINALS)[terminal]),
            f"{prefix}frame {number} of {FRAMES}",
        )
        for number, row in enumerate(rows, 1)
    ]


def blind(names: list[str], folder: Path, key_path: Path, seed: int) -> None:
    key = {}
    for name in names:
        task, rng = TASKS[name], np.random.default_rng([seed, zlib.crc32(name.encode())])
        wishes = (rng.random(SHEETS) < 0.5).tolist()
        if task.paired:
            wishes = [each for first in wishes for each in (first, not first)]
        episodes = iter(filmed(name, range(seed, seed + 40), wishes))
        for number, one in zip(count(1), episodes):
            other, sheet = next(episodes) if task.paired else None, f"{name}-{number}"
            if other:
                framing = common_framing(one["scenes"][0].shot, other["scenes"][0].shot)
                for episode in (one, other):
                    episode["scenes"] = [scene.framed(framing) for scene in episode["scenes"]]
                key[sheet] = "A" if one["return"] > other["return"] else "B"
            else:
                key[sheet] = "yes" if one["succeeded"] else "no"
            question = "Which went better, A or B?" if other else "Did it succeed, yes or no?"
            for terminal in TERMINALS:
                frames = _frames(one, terminal, "A, " if other else "")
                frames += _frames(other, terminal, "B, ") if other else []
                (folder / terminal).mkdir(parents=True, exist_ok=True)
                page = captioned(
                    tiled(frames, FRAMES if other else 3),
                    f"{sheet}. The aim is to {task.aim}. {question}",
                )
                page.save(folder / terminal / f"{sheet}.png")
    key_path.write_text(json.dumps(key, indent=1))
    print(
        f"Wrote {len(key)} sheets for each terminal to {folder}, and their answers to {key_path}."
    )


def score(answers_path: Path, key_path: Path) -> None:
    answers, key = (json.loads(path.read_text()) for path in (answers_path, key_path))
    wrong = [sheet for sheet in key if str(answers.get(sheet)).lower() != key[sheet].lower()]
    print(f"{len(key) - len(wrong)} of {len(key)} right. Missed: {', '.join(wrong) or 'none'}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tasks", nargs="*", default=list(TASKS))
    for option in ("--blind", "--score", "--key", "--job"):
        parser.add_argument(option, type=Path)
    parser.add_argument("--seed", type=int, default=1000, help="of the blind sheets")
    given = parser.parse_args()
    if (given.blind or given.score) and not given.key:
        parser.error("--blind and --score need --key")
    if given.job:
        given.job.write_bytes(pickle.dumps(film(*pickle.loads(given.job.read_bytes()))))
    elif given.blind:
        blind(given.tasks, given.blind, given.key, given.seed)
    elif given.score:
        score(given.score, given.key)
    else:
        gallery(given.tasks)


if __name__ == "__main__":
    main()

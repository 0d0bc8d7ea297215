"""A simulated teacher for the real console. It judges what is on screen by the task's own reward.

Only the console's process knows which clips it shows, so the teacher sits there, and writes its
answer to a file. Whoever holds the terminal reads that file and presses the key.
"""

import json
from pathlib import Path
from typing import NamedTuple

from gairl_tui.playback.questions import Asking

RIGHT, LEFT = "\x1b[C", "\x1b[D"


class Answer(NamedTuple):
    number: int  # counts the questions that have been on screen
    key: str
    check: bool


def seated(folder: Path) -> str:
    """What to put first on `gairl teach`'s PYTHONPATH, so that the teacher watches it."""
    (folder / "sitecustomize.py").write_text(
        "import sys\n"
        "if 'teach' in sys.orig_argv:\n"
        f"    sys.path.append({str(Path(__file__).parent)!r})\n"
        "    import screen_teacher\n"
        f"    screen_teacher.watch({str(folder)!r})\n"
    )
    return str(folder)


def latest_answer(folder: Path) -> Answer | None:
    path = folder / "answer.json"
    return Answer(*json.loads(path.read_text())) if path.exists() else None


def watch(folder: str) -> None:
    drawn, last, number = Asking.drawn, None, 0

    def judged(playback: Asking, now: float) -> None:
        nonlocal last, number
        drawn(playback, now)
        if playback.question is last or len(playback.rendered_clips) < 2:
            return
        last, number = playback.question, number + 1
        left, right = (clip.steps.rewards.mean() for clip in playback.rendered_clips)
        keys = (RIGHT, LEFT) if playback.choosing else "-+"
        answer = Answer(number, keys[int(left > right)], last[0].played_by is not None)
        (draft := Path(folder, "draft.json")).write_text(json.dumps(answer))
        draft.replace(Path(folder, "answer.json"))

    Asking.drawn = judged

"""The starting policy and the result, playing the same episodes in two animations of one length."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from engine.collection.whole_episodes import EpisodePlayer
from engine.errors import InputError, RunError
from engine.policy.frozen import Policy
from engine.report.page import Film
from engine.runs.folder import FIRST, Run
from engine.runs.permissions import may_make_task
from engine.runs.verdict import Verdict
from engine.scenes import pictures
from engine.scenes.geometry import Scene
from engine.seeds import Stream, integer
from engine.service.clip_renderer import ClipRenderer

SECONDS, FRAME_SECONDS = 6.0, 0.08  # of an animation, roughly, and of a frame at least
FASTEST = 4  # times the task's own speed
MOST_EPISODES, REST_SECONDS = 3, 0.6  # and the pause between two


@dataclass(frozen=True)
class Films:
    films: Sequence[Film]
    caption: str  # or why there are none


def film_run(run: Run) -> Films:
    if not run.policy_path.exists():
        return Films((), "It has not saved a policy yet.")
    if run.settings.one_instance:
        return Films((), "There are no pictures: a report never moves a rig. Use gairl watch.")
    if not may_make_task(run):
        return Films(
            (),
            "There are no pictures, since making them would run the task's module. If you trust "
            "that code, add --trust to gairl report.",
        )
    try:
        return _film(run, {title: each.load_policy() for title, each in _cast(run).items()})
    except (InputError, RunError):  # Their words may name folders, which a report never does.
        return Films((), "There are no pictures: its policy cannot be played. gairl eval says why.")


def _cast(run: Run) -> dict[str, Run]:
    verdict = Verdict.load(run)
    if not run.snapshot_path(FIRST).exists():
        return {"The result": run}
    if verdict and verdict.step == FIRST and not verdict.last:
        return {"The starting policy, which is the result": run, "The last policy": run.at("last")}
    return {"The starting policy": run.at("first"), "The result": run}


def _film(run: Run, policies: dict[str, Policy]) -> Films:
    reels: list[list[Scene]] = [[] for _ in policies]
    with (
        closing(EpisodePlayer(run.settings)) as player,
        closing(ClipRenderer(run.settings)) as renderer,
    ):
        step_seconds = renderer.spaces.step_seconds
        for episode in range(MOST_EPISODES):
            seed = integer(0, Stream.EVALUATION, episode)
            clips = [player.play(policy, seed) for policy in policies.values()]
            if episode == 0:
                seconds = step_seconds * max(len(clip.steps) for clip in clips)
                speed = min(FASTEST, max(1, round(seconds / SECONDS)))
                stride = max(1, round(speed * FRAME_SECONDS / step_seconds))
                frame_seconds = stride * step_seconds / speed
            shown = [clip.thinned(1 + len(clip.steps) // stride) for clip in clips]
            length = max(len(clip.steps) for clip in shown) + round(REST_SECONDS / frame_seconds)
            for reel, clip in zip(reels, shown, strict=True):
                scenes = renderer.render_clip(clip).scenes
                reel += scenes + scenes[-1:] * (length - len(scenes))
            if len(reels[0]) * frame_seconds > SECONDS / 2:
                break
        gifs = [pictures.gif(reel, frame_seconds) for reel in reels]
    played = f"{episode + 1} episodes" if episode else "episode"
    pace = f"{speed} times " * (speed > 1)
    caption = f"The first {played} of gairl eval, at {pace}the task's own speed."
    return Films(list(map(Film, policies, gifs)), caption)

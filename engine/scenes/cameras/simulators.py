"""Any task with MuJoCo or PyBullet inside it, drawn from what was captured after each step."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby

import gymnasium as gym
import numpy as np

from engine.data.transitions import Array, Transitions
from engine.feedback.clips import Clip
from engine.scenes.camera import Camera
from engine.scenes.cameras.solids import ModelCamera
from engine.scenes.geometry import Scene
from engine.scenes.shading.framing import shots_of
from engine.scenes.shading.shots import Frame, Model
from engine.scenes.stages.stage import Stage

_TRIAL_RESETS = 6


class SimulatorCamera(Camera):
    """`posed` draws steps that have only a pose: early labels, and some demonstrations."""

    captures = True

    def __init__(
        self, env: gym.Env, names: Sequence[str], stage: Stage, posed: type[ModelCamera] | None
    ) -> None:
        super().__init__(env, names)
        self._stage, self._posed_kind = stage, posed

    def begin(self) -> None:
        super().begin()
        self._stage.begin()

    def look(self) -> tuple[bytes, bytes]:
        return self._stage.capture()

    def infer_poses(self, episode: Transitions) -> Array:
        # Without the parts that each reset moves, a demonstration could seem to have no aim.
        if self._posed and self._steady is not None and self._steady[1].all():
            return self._posed.infer_poses(episode)
        return super().infer_poses(episode)

    def close(self) -> None:
        if vars(self).get("_posed"):
            self._posed.close()  # type: ignore[union-attr]
        super().close()

    def _scenes(self, clip: Clip, before: Scene | None) -> list[Scene | None]:
        if clip.footage is None:
            frames = [self._from_pose(pose) for pose in clip.poses]
        else:
            looks, take = self._looks(clip), clip.footage.take
            if looks[0][0] and not self._stage.frame(*looks[0]) and take and not self.alone:
                self.replay.reset(take.seed)  # The task builds another model for each episode.
            frames = [self._stage.frame(*look) if look[0] else None for look in looks]
        scenes: list[Scene | None] = []
        # Steps are framed together for as long as they have the same parts.
        for parts, run in groupby(frames, lambda frame: frame and frame.model.roles.tobytes()):
            alike = list(run)
            earlier = before.shot if before and not scenes else None
            if earlier and earlier.frame.model.roles.tobytes() != parts:
                earlier = None
            shots = shots_of([frame for frame in alike if frame], earlier) if parts else []
            scenes += [Scene(shot=shot) for shot in shots] or [None] * len(alike)
        return scenes

    @cached_property
    def _posed(self) -> ModelCamera | None:
        kind = None if self.alone else self._posed_kind
        return kind(self.env, self.names) if kind else None

    @cached_property
    def _steady(self) -> tuple[Model, Array] | None:
        """Which parts a pose is enough to place, and a model of only those."""
        assert self._posed is not None
        frames, pose = [], None
        for seed in range(_TRIAL_RESETS):
            self.replay.reset(seed)
            camera = type(self._posed)(self.env) if self._posed.reads_model else self._posed
            pose = np.array(camera.pose(), np.float32) if pose is None else pose
            frames.append(camera.frame(pose))
        first = frames[0]
        if not first or any(not f or len(f.positions) != len(first.positions) for f in frames):
            return None
        looks = [
            np.hstack([f.positions, f.rotations[:, 0], f.model.corners[:, 0], f.model.colours])
            for f in frames
            if f
        ]
        steady = np.ptp(looks, axis=0).max(axis=1) < 1e-5
        parts = [part for part, kept in zip(first.model.parts, steady, strict=True) if kept]
        return (replace(first.model, parts=parts), steady) if parts else None

    def _from_pose(self, pose: Array) -> Frame | None:
        if not (len(pose) and self._posed and self._steady and (frame := self._posed.frame(pose))):
            return None
        model, steady = self._steady
        return Frame(model, frame.positions[steady], frame.rotations[steady], frame.cameras)

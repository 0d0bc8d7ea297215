"""What an engine does for the commands that ask for something to show."""

from __future__ import annotations

import threading
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from engine.collection.rig import Rig
from engine.data.transitions import Array, Transitions
from engine.errors import InputError
from engine.feedback.clips import Clip, Source
from engine.feedback.standings import Tally
from engine.ipc import showing
from engine.ipc.protocol import Command, Which
from engine.scenes.geometry import Scene
from engine.scenes.rendered_clip import RenderedClip
from engine.service.clip_renderer import ClipRenderer
from engine.service.typical import typical_rows

if TYPE_CHECKING:
    from engine.service.handlers import Service

ONLY_TRAINING = "A rig moves only to train. Afterwards, use gairl eval or gairl watch."


class Display:
    def __init__(self, service: Service) -> None:
        self._service, self._lock = service, threading.Lock()
        self._renderer: ClipRenderer | None = None
        self._watched: dict[str, tuple[int, Scene]] = {}  # each client's next step, and last scene

    @property
    def renderer(self) -> ClipRenderer:
        """It is made on first use, as most headless runs are never watched."""
        service = self._service
        with self._lock:
            self._renderer = self._renderer or ClipRenderer(service.settings, service.rig)
            return self._renderer

    def handle(self, client: str, command: Command[Any]) -> object:
        service = self._service
        match command:
            case showing.Watch(first) if service.rig:
                return self._watch(service.rig, client, first)
            case showing.Compare(episode, which) if service.rig:
                return self._compared_in_a_check(episode, which)
            case showing.Play() | showing.ShowEpisode() | showing.WindBack() | showing.Act() if (
                service.rig
            ):
                raise InputError(ONLY_TRAINING)
            case showing.ShowDemonstration(episode):
                try:
                    demos = service.demos
                    return None if demos is None else self.renderer.preview(demos, episode)
                finally:
                    service.pictured.set()
            case showing.Play(steps):
                self.renderer.keep_only(service.server.clients())
                source, policy = self._source(), service.training.policy
                return self._scored(self.renderer.play(client, policy, steps), source)
            case showing.StepSeconds():
                return self.renderer.spaces.step_seconds
            case showing.ShowTypical():
                play = service.query_pool.play
                rows = typical_rows(play, service.settings.clip_steps, self.rewards)
                return self.renderer.render_clip(Clip.cut(play, rows))
            case showing.ShowEpisode():
                return self.renderer.best_effort(service.policy("newest"), 0)
            case showing.ShowEvidence():
                estimate = service.training.episode_returns.estimate
                return showing.Evidence(estimate, *self._latest_check())
            case showing.Drive():
                return self.renderer.controls()
            case showing.WindBack() | showing.Act():
                rendered = self.renderer.drive(client, command, service.training.policy)
                return rendered and self._scored(rendered, self._source())
            case showing.ShowLabel(label_id):
                return self.render(service.label(label_id).clips)
            case showing.Compare(episode, which):
                policies = service.policy("first"), service.policy(which)
                return tuple(self._scored(self.renderer.best_effort(p, episode)) for p in policies)
        return self.renderer.handle(client, command)

    def _watch(self, rig: Rig, client: str, first: int) -> tuple[int, RenderedClip] | None:
        if (seen := rig.since(first)) is None:
            return None
        following, scene = self._watched.get(client, (None, None))
        before = scene if seen.clip.start and following == seen.first else None
        rendered = self._scored(self.renderer.render_clip(seen.clip, before), self._source())
        self._watched[client] = seen.first + len(rendered), rendered.scenes[-1]
        return seen.first, replace(rendered, corrected=seen.corrected)

    def _compared_in_a_check(self, episode: int, which: Which) -> tuple[RenderedClip, ...]:
        """Stored episodes of the first policy and another, since a rig plays none for show."""
        players = self._start, self._service.policy(which).fingerprint
        labels = self._service.training.journal.in_force()
        pairs = [x.clips for x in labels if sorted(x.players) == sorted(players)]
        if not pairs:
            raise InputError(ONLY_TRAINING)
        pair = sorted(pairs[episode % len(pairs)], key=lambda clip: clip.played_by != self._start)
        return self.render(tuple(pair))

    def render(self, clips: tuple[Clip, ...]) -> tuple[RenderedClip, ...]:
        return tuple(self._scored(self.renderer.render_clip(clip), clip.source) for clip in clips)

    def rewards(self, steps: Transitions) -> Array:
        """Each step's learned reward, by the latest snapshot so that no picture waits for a fit."""
        service, method = self._service, self._service.method
        if method.uses_labels:
            if service.snapshot:
                return service.snapshot.rewards(steps.without_true_reward())
        elif (reward := service.training.reward).terms:
            return reward.score(steps if method.uses_true_reward else steps.without_true_reward())
        return np.full(len(steps), np.nan, np.float32)

    def close(self) -> None:
        if self._renderer:
            self._renderer.close()

    @cached_property
    def _start(self) -> str:
        return self._service.policy("first").fingerprint

    def _latest_check(self) -> tuple[Tally, int]:
        labels = [x for x in self._service.training.journal.in_force() if len(x.players) == 2]
        for label in reversed(labels):
            if self._start in label.players and (others := set(label.players) - {self._start}):
                return Tally.of(labels, others.pop(), self._start), label.step
        return Tally(), 0

    def _scored(self, rendered: RenderedClip, source: Source | None = None) -> RenderedClip:
        rewards = self.rewards(rendered.steps)
        return replace(rendered, rewards=rewards, sources=[source] * len(rendered))

    def _source(self) -> Source | None:
        query_pool = self._service.training.feedback.query_pool
        judged = self._service.method.uses_labels and query_pool.opened.is_set()
        return query_pool.source() if judged else None

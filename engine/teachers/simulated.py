"""The simulated teacher, which rates clips, chooses between pairs, or watches live."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Protocol

import numpy as np

from engine.collection.display_env import DisplayEnv
from engine.config.pacing import ROUND
from engine.config.settings import Mode, Settings
from engine.data.frames import are_frames
from engine.data.rollout import Rollout
from engine.data.serialisation import State
from engine.feedback.clips import Clip
from engine.feedback.credit import REACTION, live_credit
from engine.feedback.labels import Key, Label
from engine.feedback.outgrown import needs_pairs
from engine.feedback.quantities import Quantity
from engine.policy.frozen import Policy
from engine.seeds import Stream, generator
from engine.teachers.judge import Judge, judge_episodes
from engine.teachers.objectives import TeacherObjective, stillness
from engine.teachers.reasoning import mistaken, next_reason
from engine.teachers.variants import Variant

SHOWN_PER_SECOND = 20
SPEED_UP = 4  # of whole episodes, over the task's own speed
GAP_SECONDS = (1.8, 3.2)  # between live keys; at least the second judged plus the slowest reaction
PATIENCE = 20  # A teacher that skips is asked at most this many questions for each key wanted.
REASON_SECONDS = 10.0  # to name a reason

Answer = tuple[Key | None, Sequence[Clip]]


class TeacherPort(Protocol):
    """The part of the query pool that a teacher uses."""

    @property
    def play(self) -> Rollout: ...

    @property
    def label_count(self) -> int: ...

    def clips(self, count: int) -> list[Clip]: ...

    def pairs(self, count: int) -> list[tuple[Clip, ...]]: ...

    def record(self, key: Key, clips: Sequence[Clip], by: str, mode: Mode) -> Label: ...

    def record_reason(self, key: Key, quantity: Quantity, by: str) -> Label: ...

    def named_by(self, by: str) -> list[Quantity]: ...

    def keys_of(self, by: str) -> list[Key]: ...


class SimulatedTeacher:
    def __init__(
        self, settings: Settings, name: str, objective: TeacherObjective, variant: Variant
    ) -> None:
        self.settings, self.name, self.objective, self.variant = settings, name, objective, variant
        self.display_env = DisplayEnv(settings) if settings.mode == "live" else None
        self.seconds = 0.0  # what the same teaching would have cost a person
        self._remembered: list[float] = []
        self._first_wish = variant.changes_wish

    def _as_of(self, given: int) -> tuple[TeacherObjective, Variant]:
        """What it wants and how it errs, once the run has that many labels."""
        share, variant = min(1.0, given / max(1, self.settings.labels)), self.variant
        if self._first_wish and share >= 0.5:
            self._first_wish, self._remembered = False, []
        objective = replace(self.objective, score=stillness) if self._first_wish else self.objective
        return objective, replace(variant, mistakes=variant.mistakes + share * variant.tiring)

    def check(self, query_pool: TeacherPort, episodes: tuple[Clip, ...], policy: Policy) -> None:
        """Answer a question about whole episodes."""
        given = query_pool.label_count
        rng = generator(self.settings.seed, Stream.TEACHER, given, 1)
        key = judge_episodes(*self._as_of(given), episodes, rng)
        longest = max(len(episode.steps) for episode in episodes)
        self.seconds += longest * policy.spaces.step_seconds / SPEED_UP + len(episodes)
        query_pool.record(key, episodes, self.name, "pairs" if len(episodes) == 2 else "clips")

    def teach(self, query_pool: TeacherPort, policy: Policy, count: int, step: int) -> int:
        """Give up to `count` labels on the agent at `step`. Returns the steps watched live."""
        watched = self._watched
        while count and self._give_reason(query_pool, policy):
            count -= 1
        mode, rng = self.settings.mode, generator(self.settings.seed, Stream.TEACHER, step)
        if mode == "clips" and needs_pairs(query_pool.keys_of(self.name), self.settings):
            mode = "pairs"
        length = SHOWN_PER_SECOND if self.display_env else self.settings.clip_steps
        objective, variant = self._as_of(query_pool.label_count)
        judge = Judge(objective, variant, query_pool.play, length, rng, self._remembered)
        answers = (
            self._watch(self.display_env, policy, judge)
            if self.display_env
            else self._sit(query_pool, judge, pairs=mode == "pairs")
        )
        pressed = ((key, clips) for key, clips in islice(answers, PATIENCE * count) if key)
        for key, clips in islice(pressed, count):
            query_pool.record(key, clips, self.name, mode)
        return self._watched - watched

    def _give_reason(self, query_pool: TeacherPort, policy: Policy) -> bool:
        """Give one if any is left. They come straight after the first round of keys."""
        given, play = query_pool.label_count, query_pool.play
        if not self.variant.reasons or given < ROUND or are_frames(play.steps.observations):
            return False
        if len(named := query_pool.named_by(self.name)) >= self.variant.reasons:
            return False
        objective, variant = self._as_of(given)
        if not (reason := next_reason(objective, play, policy.spaces.observation_names, named)):
            return False
        (key, quantity), rng = reason, generator(self.settings.seed, Stream.TEACHER, given, 2)
        key = mistaken(key, rng) if rng.random() < variant.mistakes else key
        query_pool.record_reason(key, quantity, self.name)
        self.seconds += REASON_SECONDS
        return True

    @property
    def _watched(self) -> int:
        return self.display_env.slot.played if self.display_env else 0

    def _sit(self, query_pool: TeacherPort, judge: Judge, pairs: bool) -> Iterator[Answer]:
        """Answer the query pool's clips or pairs, one after another."""
        while questions := query_pool.pairs(ROUND) if pairs else list(zip(query_pool.clips(ROUND))):
            for clips in questions:
                shown = [clip.steps for clip in clips]
                self.seconds += max(map(len, shown)) / SHOWN_PER_SECOND + len(clips)
                yield judge.choose(*shown) if pairs else judge.rate(*shown), clips

    def _watch(self, display_env: DisplayEnv, policy: Policy, judge: Judge) -> Iterator[Answer]:
        """Watch live play: judge the last second shown, and press the key a reaction time later.

        As on the console, an episode's last frame stays on screen until the key is pressed. An
        episode that times out before the moment of judging gets no key, unless the one before was
        missed too: otherwise short episodes would never be judged.
        """
        missed = False
        while True:
            delay = judge.rng.uniform(*REACTION)
            landing = int(judge.rng.uniform(*GAP_SECONDS) * SHOWN_PER_SECOND)
            moment = landing - int(delay * SHOWN_PER_SECOND)
            shown = display_env.play(policy, landing)
            if shown.steps.terminations[-1] or (missed and moment > len(shown)):
                moment = len(shown)
            held = max(0.0, delay - (len(shown) - moment) / SHOWN_PER_SECOND)
            self.seconds += len(shown) / SHOWN_PER_SECOND + held
            if missed := moment > len(shown):  # A time-out came first.
                continue
            ages = held + np.arange(len(shown))[::-1] / SHOWN_PER_SECOND
            key = judge.rate(shown.steps[max(0, moment - SHOWN_PER_SECOND) : moment])
            credit = live_credit(ages, self.settings.judged_seconds)
            yield key, [replace(Clip.cut(shown, slice(0, len(shown))), credit=credit)]

    def state(self) -> State:
        return {
            "seconds": self.seconds,
            "stage": self.display_env and self.display_env.state(),
            "memory": [self._remembered, self._first_wish],
        }

    def restore(self, state: State) -> None:
        self.seconds = state["seconds"]
        self._remembered, self._first_wish = state.get("memory", [[], False])
        if self.display_env:
            self.display_env.restore(state["stage"])

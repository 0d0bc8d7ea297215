"""Where every teacher, simulated or not, is given clips to judge and hands in keys."""

import copy
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from engine.config.settings import Mode, Settings
from engine.data.frames import are_frames
from engine.data.rollout import Rollout
from engine.feedback.baseline_clips import BaselineClips
from engine.feedback.clips import Clip, Source
from engine.feedback.journal import Journal
from engine.feedback.labels import Key, Label
from engine.feedback.quantities import Quantity
from engine.interfaces.reward_model import RewardModel
from engine.seeds import Stream, generator

BASELINE_SEGMENTS = 80  # enough to place a median, and a small file
FEWEST_SEGMENTS, BASELINE_NUMBERS = 24, 160_000  # Of wide observations, a sample has fewer.
EPISODE_NUMBERS, FEWEST_STEPS = 100_000, 60  # and so has a whole episode that is stored


@dataclass
class _Candidates:
    """The play that questions are drawn from."""

    play: Rollout
    step: int
    segments: list[slice]
    asked: set[int] = field(default_factory=set)
    usual: str | None = None


class QueryPool:
    """Safe to use from any thread, once the loop has made its first `offer`.

    Clips leave the pool with their true reward, for the display and the simulated teacher.
    It is taken off them when they come back with a key.
    """

    def __init__(
        self,
        settings: Settings,
        journal: Journal,
        baseline_clips: BaselineClips,
        human: RewardModel,
    ) -> None:
        self.settings, self.journal, self.baseline_clips = settings, journal, baseline_clips
        self.human = human
        self.opened = threading.Event()

    def offer(self, play: Rollout, step: int) -> None:
        """Replace the play that questions are drawn from."""
        segments = play.segments(self.settings.clip_steps)
        self._offer = _Candidates(play, step, segments)
        self.opened.set()

    @property
    def play(self) -> Rollout:
        return self._offer.play

    @property
    def label_count(self) -> int:
        return len(self.journal)

    def clips(self, count: int) -> list[Clip]:
        """Up to `count` clips that were not asked about yet, the most informative first."""
        return [clip for (clip,) in self._questions(count, pairs=False)]

    def pairs(self, count: int) -> list[tuple[Clip, ...]]:
        return self._questions(count, pairs=True)

    def record(self, key: Key, clips: Sequence[Clip], by: str, mode: Mode) -> Label:
        """Store a key. When this returns, the label is on disk.

        It is stored against the play that its clips came from, however far training has gone
        since. Clips that do not say where they came from count as the present play.
        """
        drawn = [clip.source for clip in clips if clip.source]
        source = max(drawn, key=lambda each: each.step) if drawn else self.source()
        self._save(source)
        blind = tuple(map(_for_storing, clips))
        return self.journal.add(
            Label(0, key, blind, by, mode, time.time(), source.step, source.usual)
        )[0]

    def record_reason(self, key: Key, quantity: Quantity, by: str) -> Label:
        mode, step = self.settings.mode, self._offer.step
        return self.journal.add(Label(0, key, (), by, mode, time.time(), step, None, quantity))[0]

    def named_by(self, by: str) -> list[Quantity]:
        return [x.quantity for x in self.journal.in_force() if x.quantity and x.by == by]

    def keys_of(self, by: str) -> list[Key]:
        return [label.key for label in self.journal.in_force() if label.by == by]

    def source(self) -> Source:
        """What play by the agent as it is now should carry, to be judged later."""
        return self._source(self._offer)

    def _source(self, offer: _Candidates) -> Source:
        # No model of images compares a clip with usual play, and a sample of that is large.
        if offer.usual is None and not are_frames(offer.play.steps.observations):
            rng = generator(self.settings.seed, Stream.QUERIES, offer.step)
            sample = rng.permutation(len(offer.segments))[: self._baseline_segments(offer)]
            offer.usual = self.baseline_clips.hold(
                [offer.play.steps[offer.segments[i]] for i in sample]
            )
        return Source(offer.step, offer.usual)

    def _baseline_segments(self, offer: _Candidates) -> int:
        numbers = offer.play.steps.observations.shape[1] * self.settings.clip_steps
        return min(BASELINE_SEGMENTS, max(FEWEST_SEGMENTS, BASELINE_NUMBERS // numbers))

    def _save(self, source: Source) -> None:
        if source.usual:
            self.baseline_clips.save(source.usual)

    def _questions(self, count: int, pairs: bool) -> list[tuple[Clip, ...]]:
        offer, snapshot = self._offer, self.human.snapshot()
        if len(offer.asked) + 1 >= len(offer.segments):
            offer.asked.clear()
        rng = generator(self.settings.seed, Stream.QUERIES, offer.step, 1 + len(offer.asked))
        segments = [offer.play.steps[rows] for rows in offer.segments]
        blind = [segment.without_true_reward() for segment in segments]
        ranked = snapshot.rank_pairs(blind, rng) if pairs else zip(snapshot.rank_clips(blind, rng))
        chosen = list(islice((each for each in ranked if offer.asked.isdisjoint(each)), count))
        if offer.asked and not chosen:  # Each segment that is left was paired with an asked one.
            offer.asked.clear()
            return self._questions(count, pairs)
        offer.asked.update(np.ravel(chosen).tolist())
        self._save(source := self._source(offer))  # A script's answer may come to a later engine.
        return [
            tuple(Clip.cut(offer.play, offer.segments[i], source) for i in question)
            for question in chosen
        ]


def _for_storing(clip: Clip) -> Clip:
    if clip.whole:
        clip = clip.thinned(max(FEWEST_STEPS, EPISODE_NUMBERS // clip.steps.observations.shape[1]))
    blind = replace(clip, steps=clip.steps.without_true_reward(), source=None, succeeded=None)
    # Copied, since a view would keep all the play that it was cut from in memory.
    return copy.deepcopy(blind)

"""The one door for teachers, simulated or not: they are shown clips, and answer with keys."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from engine.config.settings import Mode, Settings
from engine.data.frames import are_frames
from engine.data.rollout import Rollout
from engine.feedback.baseline_clips import UsualPlay
from engine.feedback.credit import even_credit
from engine.feedback.journal import Journal
from engine.feedback.labels import Clip, Key, Label, Source
from engine.interfaces.reward_model import LabelModel
from engine.seeds import Stream, generator

USUAL_STRETCHES = 80  # enough to place a median, and a small file


@dataclass
class _Offer:
    """The play that is on the desk."""

    play: Rollout
    step: int
    stretches: list[slice]
    asked: set[int] = field(default_factory=set)
    usual: str | None = None


class Desk:
    """Safe to use from any thread, once the loop has made its first `offer`.

    Clips leave the desk with their true reward, for the display and the simulated teacher.
    It is taken off them when they come back with a key.
    """

    def __init__(
        self, settings: Settings, journal: Journal, usual_play: UsualPlay, human: LabelModel
    ) -> None:
        self.settings, self.journal, self.usual_play = settings, journal, usual_play
        self.human = human
        self.opened = threading.Event()

    def offer(self, play: Rollout, step: int) -> None:
        """Replace the play that questions are drawn from."""
        stretches = play.stretches(self.settings.clip_steps)
        self._offer = _Offer(play, step, stretches)
        self.opened.set()

    @property
    def play(self) -> Rollout:
        return self._offer.play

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
        blind = tuple(Clip(clip.steps.blind(), clip.poses, clip.credit) for clip in clips)
        return self.journal.add(
            Label(0, key, blind, by, mode, time.time(), source.step, source.usual)
        )[0]

    def source(self) -> Source:
        """What play by the agent as it is now should carry, to be judged later."""
        return self._source(self._offer)

    def _source(self, offer: _Offer) -> Source:
        # No model of images compares a clip with usual play, and a sample of that is large.
        if offer.usual is None and not are_frames(offer.play.steps.observations):
            rng = generator(self.settings.seed, Stream.QUERIES, offer.step)
            sample = rng.permutation(len(offer.stretches))[:USUAL_STRETCHES]
            offer.usual = self.usual_play.hold(
                [offer.play.steps[offer.stretches[i]] for i in sample]
            )
        return Source(offer.step, offer.usual)

    def _save(self, source: Source) -> None:
        if source.usual:
            self.usual_play.save(source.usual)

    def _questions(self, count: int, pairs: bool) -> list[tuple[Clip, ...]]:
        offer, opinion = self._offer, self.human.opinion()
        if len(offer.asked) + 1 >= len(offer.stretches):
            offer.asked.clear()
        rng = generator(self.settings.seed, Stream.QUERIES, offer.step, 1 + len(offer.asked))
        stretches = [offer.play.steps[rows] for rows in offer.stretches]
        blind = [stretch.blind() for stretch in stretches]
        ranked = opinion.pairs(blind, rng) if pairs else zip(opinion.clips(blind, rng))
        chosen = list(islice((each for each in ranked if offer.asked.isdisjoint(each)), count))
        if offer.asked and not chosen:  # Each stretch that is left was paired with an asked one.
            offer.asked.clear()
            return self._questions(count, pairs)
        offer.asked.update(np.ravel(chosen).tolist())
        self._save(source := self._source(offer))  # A script's answer may come to a later engine.
        return [
            tuple(
                Clip(
                    stretches[i],
                    offer.play.poses[offer.stretches[i]],
                    even_credit(len(stretches[i])),
                    source,
                )
                for i in question
            )
            for question in chosen
        ]

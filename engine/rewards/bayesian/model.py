"""The reward learned from a trainer's keys: a pure function of the labels in force."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from engine.data.relation_search import Demonstrated
from engine.data.rollout import Rollout
from engine.data.serialisation import State
from engine.data.transitions import Array, Transitions
from engine.feedback.baseline_clips import BaselineClips
from engine.feedback.label_feed import LabelFeed
from engine.feedback.labels import Label, failed_time_outs
from engine.feedback.trainers import RANDOM
from engine.interfaces.reward import Metrics
from engine.interfaces.reward_model import RewardSnapshot
from engine.interfaces.setup import Setup
from engine.rewards.bayesian.fit import BayesianFit
from engine.rewards.bayesian.outcomes import OutcomeModel
from engine.rewards.bayesian.probit import LAPSE
from engine.rewards.bayesian.ratings import RatingFitter
from engine.rewards.bayesian.snapshot import BayesianSnapshot
from engine.rewards.bayesian.standards import Standard
from engine.rewards.bayesian.told import told_by

CENTRED_OVER = 2048  # recent steps, whose mean reward is taken for that of usual play
SHORT_CLIP = 20  # steps
EPISODES = 20  # recent ones, over which the share of time-outs is taken
EPISODE_SAMPLE = 60  # steps, which stand for a whole episode in the fit
ENDING_EVERY = 12  # labels, after which an ending is asked about again
CAREFUL = 0.25  # Only beside a trainer who slips less than this is another taken to be random.
MOST_FITS = 4  # for one set of labels


class BayesianRewardModel:
    """Refits the rating and outcome models whenever the labels change."""

    def __init__(self, setup: Setup, feed: LabelFeed, baseline_clips: BaselineClips) -> None:
        self.settings, self.normaliser, self.feed = setup.settings, setup.normaliser, feed
        self._demonstrated = Demonstrated.find(setup.demos)
        self._fitters = [
            RatingFitter(setup.spaces, baseline_clips, self._demonstrated) for _ in range(MOST_FITS)
        ]
        self._lock = threading.Lock()
        self._newest, self._version = BayesianFit(), 0
        self._in_use, self._centre = BayesianFit(), 0.0
        self._updated = False
        self._timing_out = 0.0  # the share of recent episodes that did

    def newest_fit(self) -> BayesianFit:
        """As of the newest label. Any thread may ask."""
        with self._lock:
            if (version := self.feed.version) != self._version:
                self._newest, self._version = self._fit(self.feed.in_force()), version
            return self._newest

    def snapshot(self) -> RewardSnapshot:
        return BayesianSnapshot(self.newest_fit(), self.settings)

    @property
    def confidence(self) -> float:
        return self._in_use.confidence

    def update(self, rollout: Rollout) -> Metrics:
        share = min(1.0, len(rollout) / CENTRED_OVER) if self._updated else 1.0
        self._in_use, self._updated = self.newest_fit(), True
        mean = float(self._in_use.step_rewards(rollout.steps).mean())
        self._centre += share * (mean - self._centre)
        ended = rollout.steps.terminations[rollout.steps.ends]
        self._timing_out += float((~ended - self._timing_out).sum()) / max(len(ended), EPISODES)
        return {}

    def score(self, steps: Transitions) -> Array:
        """Ratings fix no zero, so usual play earns 0, and only goal and fail keys price an end:
        as if play went on for ever, that many deviations better or worse than usual.
        """
        if self.settings.learner == "ddpg" and self._in_use.only_failures:
            end_values = steps.terminations * self._certain_failure()
        else:
            end_values = self._in_use.end_values(steps, self.settings, self._timing_out)
        rewards = self._in_use.step_rewards(steps) - self._centre
        return (rewards + end_values / (1 - self.settings.discount)).astype(np.float32)

    def _certain_failure(self) -> float:
        """The price of every ending, for a learner with no trust region, while no goal is known.

        It would seek out a new way to fall, which the outcome model is unsure of. And once it
        falls at every start, usual play may outscore all that survives, so the price is measured
        from the rated clips if they are lower. Its unit is the deviation between short clips: long
        ones differ less, which would make a fall cheap.
        """
        ratings = self._in_use.ratings
        below_usual = min(0.0, ratings.rated - self._centre) if ratings else 0.0
        unit = max(1.0, self.settings.clip_steps / SHORT_CLIP) ** 0.5
        return below_usual - unit * self.settings.fail_value

    def _fit(self, labels: Sequence[Label]) -> BayesianFit:
        """Fits all the labels, and again without any that prove random or outdated."""
        standard: Standard = "play"
        fit = self._fit_to(labels, self._fitters[0], {}, standard)
        slips, concord = (fit.ratings.slips, fit.ratings.concord) if fit.ratings else ({}, {})
        outdated: set[int] = set()
        careful = any(chance < CAREFUL for chance in slips.values())
        for fitter in self._fitters[1:]:
            kept = [x for x in labels if not (careful and slips.get(x.by, 0) >= RANDOM)]
            if len(kept) == len(labels) and fit.ratings and fit.ratings.changed_at:
                # How an episode ended stays true, whatever is wanted on the way.
                older = (x for x in labels if x.id < fit.ratings.changed_at)
                outdated |= {x.id for x in older if x.quantity or _is_about_steps(x, fit.outcomes)}
                kept = [x for x in labels if x.id not in outdated]
                standard = fit.ratings.standard  # A new wish is judged in the old way.
            if len(kept) == len(labels):
                break
            labels, fit = kept, self._fit_to(kept, fitter, slips, standard)
        return replace(fit, slips=slips, concord=concord, outdated=frozenset(outdated))

    def _fit_to(
        self,
        labels: Sequence[Label],
        fitter: RatingFitter,
        slips: Mapping[str, float],
        standard: Standard,
    ) -> BayesianFit:
        # A key is taken for what it can say: "bad" on a fall tells how the episode ended, and
        # "goal" in mid-flight is praise.
        told, single = told_by(labels), [x for x in labels if len(x.clips) == 1]
        ended = [x for x in single if x.clips[0].terminated]
        outcomes = None
        if ended:
            endings = Transitions.join([label.clips[0].steps[-1:] for label in ended])
            verdicts = np.array([label.verdict for label in ended])
            lapses = np.array([slips.get(label.by, LAPSE) for label in ended])
            units = self.normaliser.std
            outcomes = OutcomeModel.fit(endings, verdicts, lapses, units, self._demonstrated, told)
        rated = [_brief(x) for x in labels if x.clips and _is_about_steps(x, outcomes)]
        ending_due = not any(x.clips[0].terminated for x in single[-ENDING_EVERY:])
        ratings = fitter.fit(rated, told, standard) if rated else None
        failed, one_sided = failed_time_outs(labels), _is_one_sided(labels)
        return BayesianFit(ratings, outcomes, failed, ending_due, one_sided, len(told))

    def state(self) -> State:
        return {"centre": self._centre, "timing_out": self._timing_out} if self._updated else {}

    def restore(self, state: State) -> None:
        """The journal holds the rest. A phase that only scores never calls `update`."""
        if "centre" in state:
            self._in_use, self._centre, self._updated = self.newest_fit(), state["centre"], True
            self._timing_out = state.get("timing_out", 0.0)


def _is_about_steps(label: Label, outcomes: OutcomeModel | None) -> bool:
    """A choice between whole episodes is, unless they ended differently: that would explain it."""
    if not label.whole:
        return label.kind != "outcome" or not label.clips[0].terminated
    if label.kind != "choice":
        return False
    left, right = label.clips
    if left.terminated and right.terminated and outcomes:
        last = np.array([clip.steps.next_observations[-1] for clip in label.clips])
        return bool(outcomes.verdicts(last).prod() > 0)
    return left.terminated == right.terminated


def _is_one_sided(labels: Sequence[Label]) -> bool:
    """Whether two thirds of the ratings are alike, and more so than tossed coins would be."""
    verdicts = [label.verdict for label in labels if label.kind == "rating"]
    return abs(sum(verdicts)) > max(len(verdicts) / 3, 2 * len(verdicts) ** 0.5)


def _brief(label: Label) -> Label:
    if not label.whole:
        return label
    return replace(label, clips=tuple(clip.thinned(EPISODE_SAMPLE) for clip in label.clips))

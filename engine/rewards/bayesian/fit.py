"""The rating and outcome models, fitted to one set of labels."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from engine.config.settings import Settings
from engine.data.transitions import Array, Transitions
from engine.rewards.bayesian.outcomes import OutcomeModel
from engine.rewards.bayesian.ratings import RatingModel
from engine.rewards.confidence import confidence_from

TIME_OUT_SHARE = 0.8  # of the price of a failure
REASON_EVIDENCE = 1.0  # nats for each reason, but no more than the keys themselves have earned


@dataclass(frozen=True)
class BayesianFit:
    """What the labels say so far. Either part is None until it has a label."""

    ratings: RatingModel | None = None
    outcomes: OutcomeModel | None = None
    failed_time_outs: float = 1.0  # the share of whole episodes that ran out of time and so failed
    ending_due: bool = True  # whether none of the latest labels was about an ending
    one_sided: bool = False  # whether the ratings are mostly praise, or mostly blame
    reasons: int = 0  # how many the trainers have given
    # Of several trainers, as in `RatingModel`, but with those whose keys were left out.
    slips: Mapping[str, float] = field(default_factory=dict)
    concord: Mapping[str, float] = field(default_factory=dict)
    outdated: frozenset[int] = frozenset()  # the labels that followed an earlier wish

    def step_rewards(self, steps: Transitions) -> Array:
        """Above zero is better than the agent's usual play; 1 is a typical difference."""
        if self.ratings is None:
            return np.zeros(len(steps), np.float32)
        return self.ratings.rewards(steps)

    def endings(self, steps: Transitions) -> Array:
        """On each termination, from -1 for a failure to +1 for the goal. Elsewhere 0."""
        verdicts = np.zeros(len(steps), np.float32)
        if self.outcomes is not None:
            ended = steps.next_observations[steps.terminations]
            verdicts[steps.terminations] = self.outcomes.verdicts(ended)
        return verdicts

    def end_values(self, steps: Transitions, settings: Settings, timing_out: float = 0.0) -> Array:
        """On each termination, what that end is worth for each step after it. Elsewhere 0.

        Once the goal has been reached, running out of time is most of a failure too. Play that goes
        on for ever earns 0, so that price is taken off failures and added to goals. An ending in
        doubt stays near 0: were it raised as well, crashing would pay. It is raised only by the
        share of episodes that are `timing_out`. An agent that hovers for fear of such an ending
        shows the trainer none, and so would never find out.
        """
        if self.outcomes is None or not steps.terminations.any():
            return np.zeros(len(steps), np.float32)
        endings = self.endings(steps)
        share = TIME_OUT_SHARE * self.outcomes.reachable * self.failed_time_outs
        time_out = share * settings.fail_value
        goal, failure = settings.goal_value + time_out, settings.fail_value - time_out
        in_doubt = steps.terminations * (1 - abs(endings))
        return endings * np.where(endings > 0, goal, failure) + in_doubt * timing_out * time_out

    @property
    def only_failures(self) -> bool:
        """Whether endings have been labelled, and none of them is taken for a goal."""
        return self.outcomes is not None and not self.outcomes.reachable

    @property
    def confidence(self) -> float:
        models = (self.ratings, self.outcomes)
        evidence = sum(max(0.0, model.evidence) for model in models if model)
        return confidence_from(evidence + min(evidence, REASON_EVIDENCE * self.reasons))

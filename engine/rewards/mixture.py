"""A phase's whole reward: the weighted sum of its terms."""

from collections.abc import Mapping, Sequence

import numpy as np

from engine.config.methods import Term
from engine.config.settings import Settings
from engine.data.rollout import Rollout
from engine.data.serialisation import State
from engine.data.transitions import Array, Transitions
from engine.interfaces.reward import Metrics, Reward

NEGLIGIBLE = 0.01  # A fading term is not scored once its share has fallen this low.


class Mixture:
    """Sums the weighted terms. A term that `fades` is also scaled by 1 - confidence."""

    def __init__(
        self, terms: Sequence[Term], sources: Mapping[str, Reward], settings: Settings
    ) -> None:
        """Terms whose source is not in `sources` are left out."""
        self.terms = [term for term in terms if term.source in sources]
        self.sources, self.settings = sources, settings
        self.most_confidence = 1.0  # lowered when checks on whole episodes go badly

    @property
    def confidence(self) -> float:
        own = max((self.sources[term.source].confidence for term in self.terms), default=0.0)
        return min(own, self.most_confidence)

    def update(self, rollout: Rollout) -> Metrics:
        metrics: Metrics = {}
        for term in self.terms:
            if term.learning:
                metrics |= self.sources[term.source].update(rollout)
        if any(term.source == "human" for term in self.terms):
            metrics["trust"] = min(self.sources["human"].confidence, self.most_confidence)
        return metrics

    def score(self, steps: Transitions) -> Array:
        total = np.zeros(len(steps), np.float32)
        for term in self.terms:
            weight = term.weight
            weight = getattr(self.settings, weight) if isinstance(weight, str) else weight
            share = 1 - self.confidence if term.fades else 1.0
            if share > NEGLIGIBLE:
                total += weight * share * self.sources[term.source].score(steps)
        return total

    def state(self) -> State:
        return {name: source.state() for name, source in self.sources.items()}

    def restore(self, state: State) -> None:
        for name, source in self.sources.items():
            source.restore(state[name])

"""One reward predictor of Christiano et al. (2017): r(o, a), fitted to choices between clips."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from engine.data.transitions import Transitions
from engine.feedback.labels import Label
from engine.interfaces.setup import Setup
from engine.nn import losses
from engine.nn.networks import INPUTS_AT_ONCE, network_for

HIDDEN = [64, 64]


class Predictor(nn.Module):
    """It sees neither the next observation nor whether an episode has ended."""

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        spaces = setup.spaces
        self.network = network_for(
            spaces, setup.settings, 1, 0.01, spaces.action_size, hidden=HIDDEN, activation="relu"
        )
        self._at_once = INPUTS_AT_ONCE // spaces.input_size + 1
        self._pairs, self._noise = setup.pairs, setup.settings.response_noise

    def forward(self, steps: Transitions) -> Tensor:
        """Each step's reward, [steps], at no particular scale."""
        parts = (steps[row : row + self._at_once] for row in range(0, len(steps), self._at_once))
        return torch.cat([self.network(torch.from_numpy(self._pairs(x)))[:, 0] for x in parts])

    def loss(self, labels: Sequence[Label]) -> Tensor:
        """A choice has the Bradley-Terry loss. Any other key is an absolute score of ±1."""
        totals = self.totals(labels)
        verdicts = torch.tensor([float(label.verdict) for label in labels])
        chosen = torch.tensor([label.kind == "choice" for label in labels])
        choices = losses.preference_losses(totals, (verdicts + 1) / 2, self._noise)
        return torch.where(chosen, choices, (totals - verdicts).square()).mean()

    def totals(self, labels: Sequence[Label]) -> Tensor:
        """For each label, the summed reward of its clip, or the left clip's less the right's.

        Two clips are weighed as if equally long, so that one cut short gives nothing away.
        """
        weights, owners = [], []
        for index, label in enumerate(labels):
            length = max(1 / clip.credit.max() for clip in label.clips)
            for clip, sign in zip(label.clips, (1, -1), strict=False):
                weights.append(sign * length * clip.credit)
                owners.append(np.full(len(clip.credit), index))
        rewards = self(Transitions.join([clip.steps for label in labels for clip in label.clips]))
        weighted = rewards * torch.from_numpy(np.concatenate(weights, dtype=np.float32))
        rows = torch.from_numpy(np.concatenate(owners))
        return torch.zeros(len(labels)).index_add(0, rows, weighted)

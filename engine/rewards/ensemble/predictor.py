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
    """A reward network. It sees neither the next observation nor whether the episode ended."""

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        spaces = setup.spaces
        self.network = network_for(
            spaces, setup.settings, 1, 0.01, spaces.action_size, hidden=HIDDEN, activation="relu"
        )
        self._at_once = INPUTS_AT_ONCE // spaces.input_size + 1
        self._pairs, self._noise = setup.pairs, setup.settings.response_noise

    def forward(self, steps: Transitions) -> Tensor:
        """Each step's unnormalised reward, [steps]."""
        parts = (steps[row : row + self._at_once] for row in range(0, len(steps), self._at_once))
        return torch.cat([self.network(torch.from_numpy(self._pairs(x)))[:, 0] for x in parts])

    def loss(self, labels: Sequence[Label]) -> Tensor:
        """The mean loss: Bradley-Terry for a choice, and squared error from ±1 for other keys."""
        totals = self.totals(labels)
        verdicts = torch.tensor([float(label.verdict) for label in labels])
        chosen = torch.tensor([label.kind == "choice" for label in labels])
        choices = losses.preference_losses(totals, (verdicts + 1) / 2, self._noise)
        return torch.where(chosen, choices, (totals - verdicts).square()).mean()

    def totals(self, labels: Sequence[Label]) -> Tensor:
        """For each label, its clip's credit-weighted return, or the left clip's minus the right's.

        The two clips of a choice are scaled to the same length, so that a clip's being cut short
        carries no information.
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

"""One reward predictor of Christiano et al. (2017): r(o, a), fitted to choices between clips."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from engine.data.frames import are_frames
from engine.data.transitions import Array, Transitions
from engine.feedback.labels import Label
from engine.interfaces.setup import Setup
from engine.nn import losses
from engine.nn.inputs import Inputs
from engine.nn.layers import linear_layers
from engine.nn.networks import network_for

HIDDEN = [64, 64]
ACTION_SHARE = 0.2  # of the length of an image's features, among which an action would be lost
GLIMPSES = 4  # of a clip of images. Neighbouring steps share all their frames but one.


def glimpses(steps: Transitions, phase: float = 0.5) -> Array:
    """The evenly spaced rows that stand for a clip: of states, all. `phase` is from 0 to 1."""
    if len(steps) <= GLIMPSES or not are_frames(steps.observations):
        return np.arange(len(steps))
    return ((np.arange(GLIMPSES) + phase) * (len(steps) / GLIMPSES)).astype(int)


class Predictor(nn.Module):
    """A reward network. It sees neither the next observation nor whether the episode ended."""

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        spaces = setup.spaces
        self.network = network_for(
            spaces, setup.settings, 1, 0.01, spaces.action_size, hidden=HIDDEN, activation="relu"
        )
        self.inputs = Inputs(spaces, setup.normaliser, setup.settings.device)
        self._noise = setup.settings.response_noise
        self._on_images = bool(spaces.frame)
        if self._on_images:
            features = len(linear_layers(self.network)[0][0])
            self.inputs.action_gain = max(1.0, ACTION_SHARE * features**0.5)

    def forward(self, steps: Transitions, shifted: bool = False) -> Tensor:
        """Each step's unnormalised reward, [steps]."""
        size = self.inputs.rows_at_once
        parts = (steps[row : row + size] for row in range(0, len(steps), size))
        return torch.cat([self.network(self.inputs.with_actions(x, shifted))[:, 0] for x in parts])

    def loss(self, labels: Sequence[Label], side_bias: float = 0.0) -> Tensor:
        """The mean loss: Bradley-Terry for a choice, and squared error from ±1 for other keys.

        `side_bias` is the log-odds that the left of two equal clips is chosen.
        """
        totals = self.totals(labels, augmented=self._on_images)
        verdicts = torch.tensor([float(label.verdict) for label in labels])
        chosen = torch.tensor([label.kind == "choice" for label in labels])
        choices = losses.preference_losses(totals + side_bias, (verdicts + 1) / 2, self._noise)
        return torch.where(chosen, choices, (totals - verdicts).square()).mean()

    def totals(self, labels: Sequence[Label], augmented: bool = False) -> Tensor:
        """For each label, its clip's credit-weighted return, or the left clip's minus the right's.

        The two clips of a choice are scaled to the same length, so that a clip's being cut short
        carries no information. `augmented` images are shifted, and glimpsed at random moments.
        """
        phase = torch.rand(()).item() if augmented else 0.5
        seen, weights, owners = [], [], []
        for index, label in enumerate(labels):
            length = max(1 / clip.credit.max() for clip in label.clips)
            for clip, sign in zip(label.clips, (1, -1), strict=False):
                rows = glimpses(clip.steps, phase)
                seen.append(clip.steps[rows])
                weights.append(sign * length * clip.credit[rows] * (len(clip.steps) / len(rows)))
                owners.append(np.full(len(rows), index))
        rewards = self(Transitions.join(seen), shifted=augmented)
        weighted = rewards * torch.from_numpy(np.concatenate(weights, dtype=np.float32))
        places = torch.from_numpy(np.concatenate(owners))
        return torch.zeros(len(labels)).index_add(0, places, weighted)

"""Turning observations into a network's inputs, on its device, and shifting images at random."""

import torch
from torch import Tensor

from engine.data.frames import pixels
from engine.data.spaces import ObservationNormaliser, Spaces
from engine.data.transitions import Array, Transitions
from engine.nn.convnet import usable_device
from engine.nn.networks import INPUTS_AT_ONCE

SIDE_PER_SHIFT = 21  # An image of 84 pixels moves by up to 4.
OFFSETS = 8  # for each batch, since each takes a copy of its own
GPU_ROOM = 32  # times as many inputs at once as suit a processor's cache


class Inputs:
    """Gives what the run's normaliser does, as a tensor. Images reach the device as bytes."""

    def __init__(self, spaces: Spaces, normaliser: ObservationNormaliser, device: str) -> None:
        self._spaces, self._normaliser, self._frame = spaces, normaliser, spaces.frame
        self._device = usable_device(device)
        room = INPUTS_AT_ONCE * (1 if self._device == "cpu" else GPU_ROOM)
        self.rows_at_once = room // spaces.input_size + 1
        self.action_gain = 1.0  # multiplies an action that follows an image
        # The most pixels by which `shifted` moves an image.
        self.shift = min(self._frame[:2]) // SIDE_PER_SHIFT if self._frame else 0

    def __call__(self, observations: Array, shifted: bool = False) -> Tensor:
        """`shifted` is for fitting a network to few images, which it would else learn by heart."""
        if not (self._frame and len(observations)):
            return torch.from_numpy(self._normaliser(observations))
        stacks = torch.from_numpy(pixels(observations).copy()).to(self._device)
        images = stacks.movedim(-1, -3).to(torch.float32, memory_format=torch.contiguous_format)
        rows = self._normaliser.image_rows(images, images.new_tensor)
        if shifted and self.shift:
            return _shifted(rows.view_as(images), self.shift).view_as(rows)
        return rows

    def with_actions(self, steps: Transitions, shifted: bool = False) -> Tensor:
        """Each row is followed by the step's encoded action."""
        actions = torch.tensor(self._spaces.encode(steps.actions), dtype=torch.float32)
        rows = self(steps.observations, shifted).float()
        return torch.cat([rows, (self.action_gain * actions).to(rows.device)], dim=1)


def _shifted(images: Tensor, most: int) -> Tensor:
    """The frames of a stack move together. What they uncover is zero, which is the background."""
    moved, (height, width) = torch.zeros_like(images), images.shape[-2:]
    offsets = torch.randint(-most, most + 1, (OFFSETS, 2)).tolist()
    parts = zip(images.chunk(OFFSETS), moved.chunk(OFFSETS), offsets, strict=False)
    for source, target, (down, right) in parts:
        seen = source[..., _kept(-down, height), _kept(-right, width)]
        target[..., _kept(down, height), _kept(right, width)] = seen
    return moved


def _kept(offset: int, side: int) -> slice:
    return slice(max(offset, 0), side + min(offset, 0))

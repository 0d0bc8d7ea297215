"""Image observations, with each frame stored once.

An image observation is a row of `STACK` references to frames, oldest first, in an object array. A
frame is the immutable bytes of a Netpbm image, shared by every observation that includes it. So
steps with images are indexed, joined, compared and sent like any others, without copying pixels.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

STACK = 4
CHANNELS = {1: b"P5", 3: b"P6"}  # Netpbm's magic numbers for grey and for colour


def are_frames(observations: NDArray) -> bool:
    return observations.dtype == object


def as_observations(values: Any) -> NDArray:
    """Copy one observation or several into an array: of frames for images, else of float32."""
    found = np.array(values)
    return found if are_frames(found) else found.astype(np.float32, copy=False)


def frame_of(image: NDArray) -> bytes:
    """Encode a uint8 image, [height, width, channels], as a frame."""
    height, width, channels = image.shape
    return _shared(b"%b %d %d 255\n" % (CHANNELS[channels], width, height) + image.tobytes())


@lru_cache(maxsize=1024)
def _shared(frame: bytes) -> bytes:
    """Intern a frame: return an equal one that was made recently, if there is one."""
    return frame


def frame_shape(observations: NDArray) -> list[int] | None:
    """Height, width and channels, if these are observations of images."""
    stacks = are_frames(observations) and observations.shape[1:] == (STACK,)
    return list(_shape_of(observations.flat[0])) if stacks else None


def _shape_of(frame: bytes) -> tuple[int, int, int]:
    mark, width, height, _ = frame[: frame.index(b"\n")].split()
    return int(height), int(width), 1 if mark == CHANNELS[1] else 3


def pixels(frames: NDArray) -> NDArray:
    """Decode frames to a uint8 array, [*frames.shape, height, width, channels]."""
    first = frames.flat[0]
    rows = np.frombuffer(b"".join(frames.flat), np.uint8).reshape(frames.size, -1)
    return rows[:, first.index(b"\n") + 1 :].reshape(*frames.shape, *_shape_of(first))


def from_pixels(images: NDArray) -> NDArray:
    """The reverse of `pixels`."""
    frames = [frame_of(image) for image in images.reshape(-1, *images.shape[-3:])]
    return np.array(frames, object).reshape(images.shape[:-3])


def from_stacks(images: NDArray) -> NDArray | None:
    """Convert Gymnasium's frame stacks to observations. Returns None for any other array.

    `images` is uint8, [steps, STACK, height, width], with a last axis of channels for colour.
    """
    images = images[..., None] if images.ndim == 4 else images
    stacked = images.ndim == 5 and images.shape[1] == STACK and images.shape[4] in CHANNELS
    return from_pixels(images) if stacked and images.size and images.dtype == np.uint8 else None


class Album:
    """Deduplicates frames for saving: each is stored once, and references become indices."""

    def __init__(self) -> None:
        self._numbers: dict[bytes, int] = {}

    def __len__(self) -> int:
        return len(self._numbers)

    def number(self, frames: NDArray) -> NDArray:
        """Add the frames, and return their indices in an array of the same shape."""
        known: Iterable[int] = (self._numbers.setdefault(each, len(self)) for each in frames.flat)
        return np.fromiter(known, np.int32).reshape(frames.shape)

    def pixels(self) -> NDArray:
        """The distinct frames' pixels. `from_pixels(pixels)[indices]` gives the frames back."""
        return np.ascontiguousarray(pixels(np.array(list(self._numbers), object)))

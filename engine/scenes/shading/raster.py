"""A depth-buffered triangle rasteriser, vectorised over all triangles at once."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.data.transitions import Array

_FIELD = math.radians(30)  # of view, across the picture's shorter side


@dataclass(frozen=True)
class Eye:
    """A pinhole camera. The rows of `axes` point right, down and forwards."""

    place: Array
    axes: Array
    focal: float  # pixels
    width: int
    height: int

    @classmethod
    def on(
        cls, points: Array, azimuth: float, elevation: float, size: tuple[int, int], zoom: float = 1
    ) -> Self:
        """As near as it can be, from that side, with all the points in view."""
        turn, rise = math.radians(azimuth), math.radians(elevation)
        right = np.array([math.cos(turn), math.sin(turn), 0])
        ahead = math.cos(rise) * np.array([-right[1], right[0], 0]) - (0, 0, math.sin(rise))
        axes = np.array([right, np.cross(ahead, right), ahead])
        local, focal = points @ axes.T, min(size) / 2 / math.tan(_FIELD / 2)
        slopes = np.array(size) / 2 / focal
        high = (local[:, :2] - slopes * local[:, 2:]).max(axis=0)
        low = (local[:, :2] + slopes * local[:, 2:]).min(axis=0)
        place = np.append((high + low) / 2, -((high - low) / 2 / slopes).max())
        return cls(place @ axes, axes, focal * zoom, *size)

    @classmethod
    def mounted(cls, camera: Array, size: tuple[int, int], zoom: float = 1) -> Self:
        """One of a frame's own cameras, which looks along its negative z axis."""
        axes = camera[3:12].reshape(3, 3).T * [[1], [-1], [-1]]
        focal = size[1] / 2 / math.tan(math.radians(camera[12]) / 2)
        return cls(camera[:3], axes, focal * zoom, *size)

    @property
    def _matrix(self) -> Array:
        middle = (self.width - 1) / 2, (self.height - 1) / 2
        lens = [[self.focal, 0, middle[0]], [0, self.focal, middle[1]], [0, 0, 1]]
        return np.array(lens) @ self.axes

    def project(self, points: Array) -> Array:
        """Homogeneous coordinates: column times depth, row times depth, and depth."""
        return ((points.reshape(-1, 3) - self.place) @ self._matrix.T).reshape(points.shape)

    def pixels(self, points: Array) -> tuple[Array, Array, Array]:
        """Each point's index in the flattened picture, its nearness, and whether it is in view."""
        x, y, depth = self.project(points).T
        nearness = 1 / np.maximum(depth, 1e-9)
        x, y = np.rint(x * nearness), np.rint(y * nearness)
        seen = (depth > 0) & (x >= 0) & (x < self.width) & (y >= 0) & (y < self.height)
        return np.where(seen, y * self.width + x, 0).astype(int), nearness, seen

    def points(self, pixels: Array, nearness: Array) -> Array:
        """The reverse of `pixels`."""
        row, column = np.divmod(pixels, self.width)
        rays = np.column_stack([column, row, np.ones(len(row))]) @ np.linalg.inv(self._matrix).T
        return self.place + rays / nearness[:, None]


def nearest(eye: Eye, triangles: Array) -> tuple[Array, Array]:
    """For each pixel, the nearest triangle that faces the eye or -1, and 1 over its depth or 0.

    Edges are tested in homogeneous coordinates, so a triangle that passes behind the eye needs no
    clipping.
    """
    x, y, z = np.ascontiguousarray(eye.project(triangles).T)  # each [corner, triangle]
    ahead, depth = z.min(axis=0) > 1e-6, np.maximum(z, 1e-6)
    rows, columns = y / depth, x / depth
    top = np.ceil(np.where(ahead, rows.min(axis=0), 0).clip(0, eye.height))
    bottom = np.floor(np.where(ahead, rows.max(axis=0), np.inf).clip(-1, eye.height - 1))
    aside = ahead & ((columns.max(axis=0) < 0) | (columns.min(axis=0) > eye.width))
    kept = np.flatnonzero((bottom >= top) & ~aside & (z.max(axis=0) > 0))
    x, y, z, i, j = x[:, kept], y[:, kept], z[:, kept], [1, 2, 0], [2, 0, 1]
    a, b, c = y[i] * z[j] - z[i] * y[j], z[i] * x[j] - x[i] * z[j], x[i] * y[j] - y[i] * x[j]
    volume = a[0] * x[0] + b[0] * y[0] + c[0] * z[0]
    facing = volume < -1e-12
    kept, (a, b, c) = kept[facing], (edge[:, facing] / volume[facing] for edge in (a, b, c))

    # A pixel is inside where a * column + b * row + c >= 0 on all edges. Their sum is its nearness.
    owner, row = _ranges(top[kept], bottom[kept])
    a, rest = a[:, owner], b[:, owner] * row + c[:, owner]
    crossing = -rest / np.where(a == 0, 1e-30, a)
    left = np.ceil(np.where(a >= 0, crossing, 0).max(axis=0).clip(0, eye.width) - 1e-6)
    right = np.floor(np.where(a < 0, crossing, np.inf).min(axis=0).clip(-1, eye.width - 1) + 1e-6)
    span, column = _ranges(left, right)
    nearness = (a.sum(axis=0)[span] * column + rest.sum(axis=0)[span]).astype(np.float32)

    # Positive floats sort as their bits do, so one maximum finds both the depth and the triangle.
    keys = np.zeros(eye.width * eye.height, np.int64)
    fragments = nearness.view(np.int32).astype(np.int64) << 32 | (kept[owner] + 1)[span]
    np.maximum.at(keys, (row * eye.width)[span] + column, fragments)
    return (keys & 0xFFFFFFFF) - 1, (keys >> 32).astype(np.int32).view(np.float32)


def _ranges(first: Array, last: Array) -> tuple[Array, Array]:
    """Every whole number from each `first` to its `last`: the range that it is in, and itself."""
    counts = np.maximum(last - first + 1, 0).astype(int)
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (first.astype(int) - np.cumsum(counts) + counts)[owner]

"""Surfaces as arrays of triangles, [triangles, 3 corners, 3], anticlockwise seen from outside."""

import math
from pathlib import Path

import numpy as np

from engine.data.transitions import Array

MOST_TRIANGLES = 300  # of one mesh. A part is seldom more than 20 pixels across.
_AROUND = np.linspace(0, math.tau, 13)


def sheet(grid: Array) -> Array:
    """The surface through a [rows, columns, 3] grid of points."""
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    triangles = np.stack([np.stack([a, b, c], 2), np.stack([a, c, d], 2)]).reshape(-1, 3, 3)
    return triangles[np.linalg.norm(normals(triangles), axis=1) > 1e-14].astype(np.float32)


def normals(triangles: Array) -> Array:
    """Each is as long as twice its triangle's area."""
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])


def _turned(profile: list[tuple[float, float]], around: Array = _AROUND) -> Array:
    """A solid of revolution, from radii and heights listed upwards."""
    x, y = np.cos(around), np.sin(around)
    return sheet(
        np.array([np.column_stack([r * x, r * y, np.full_like(x, z)]) for r, z in profile])
    )


def capsule(radius: float, half_length: float) -> Array:
    cap = [(radius * math.cos(a), half_length + radius * math.sin(a)) for a in _AROUND[:4]]
    return _turned([(r, -z) for r, z in reversed(cap)] + cap)


def _prism(radius: float, around: Array) -> Array:
    return _turned([(0, -1), (radius, -1), (radius, 1), (0, 1)], around)


# Each reaches 1 along every axis.
BALL = capsule(1, 0)
CYLINDER = _prism(1, _AROUND)
CUBE = _prism(math.sqrt(2), math.tau * (np.arange(5) + 0.5) / 4)
SQUARE = sheet(np.array([[(-1, -1, 0), (1, -1, 0)], [(-1, 1, 0), (1, 1, 0)]], float))


def simplified(vertices: Array, faces: Array) -> Array:
    """At most about `MOST_TRIANGLES`, by vertex clustering on ever coarser grids."""
    triangles, low = vertices[faces], vertices.min(axis=0)
    span = np.maximum(np.ptp(vertices, axis=0), 1e-9)
    for across in (16, 11, 8, 6, 4):
        if len(triangles) <= MOST_TRIANGLES:
            break
        cells = ((vertices - low) / span * (across - 1)).round().astype(int)
        cluster = np.unique(cells @ (1, across, across**2), return_inverse=True)[1]
        sums = np.column_stack([np.bincount(cluster, axis) for axis in vertices.T])
        merged = cluster[faces]
        merged = merged[(merged != np.roll(merged, 1, axis=1)).all(axis=1)]
        turn = (merged.argmin(axis=1)[:, None] + np.arange(3)) % 3
        merged = np.unique(np.take_along_axis(merged, turn, axis=1), axis=0)
        triangles = (sums / np.bincount(cluster)[:, None])[merged]
    return triangles.astype(np.float32)


def read_mesh(path: Path) -> Array | None:
    """A Wavefront or binary STL file, simplified. None for any other, or if it is unreadable."""
    try:
        if path.suffix.lower() == ".stl":
            record = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
            content = path.read_bytes()
            count = int.from_bytes(content[80:84], "little")
            vertices = np.frombuffer(content, record, count, 84)["corners"].reshape(-1, 3)
            return simplified(vertices, np.arange(len(vertices)).reshape(-1, 3))
        if path.suffix.lower() == ".obj":
            return simplified(*_wavefront(path.read_text(errors="replace")))
    except (OSError, ValueError, IndexError):
        pass
    return None


def _wavefront(text: str) -> tuple[Array, Array]:
    vertices, faces = [], []
    for line in text.splitlines():
        if line.startswith("v "):
            vertices.append(line.split()[1:4])
        elif line.startswith("f "):
            numbers = (int(corner.partition("/")[0]) for corner in line.split()[1:])
            first, *rest = (n - 1 if n > 0 else len(vertices) + n for n in numbers)
            faces += [(first, *rest[i : i + 2]) for i in range(len(rest) - 1)]
    return np.array(vertices, float), np.array(faces)

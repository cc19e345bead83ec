"""The places in a frame that could be the tip of a nose, and the way that a face there would look."""

import numpy as np

from ....arrays import Floats
from ....captures.capture import Frame
from ....geometry.surface import lengths, unit

# All in metres.
_RANGE = (0.1, 3.1)  # from the camera
_LATTICE = 0.005  # between the pixels that are tried
_NOSE_RADIUS = 0.02
_LEAST_HEIGHT = 0.003  # of a nose, above a ring of that radius
_DROP = 0.035  # A step down counts as no more than this, however far the background is.
_PEAK_CELL = 0.012
_FACE_RADIUS = 0.075
_SPACING = 0.02  # between the places that are returned

_PEAKS = 700
_SAMPLES = 64  # of the depth around each peak
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
_PROFILE = np.array(
    [(0, 0, 0.003), (0.011, 0.004, 0.004), (0.025, 0.015, 0.006), (0.044, 0.026, 0.009), (0.08, 0.04, 0.016)]
)
"""At each distance from the tip of a nose: how far behind the tip the face lies, and the spread of that."""
_FRONTAL = 20.0  # The precision of the guess that a face looks at the camera.
_HEAD = (0.16, 0.07)  # At this distance around a nose, a part of the scene is this much nearer or further.
_LEAST_CLEAR = 0.3  # that part


def find_noses(frame: Frame, count: int) -> tuple[Floats, Floats]:
    """Up to `count` tips (C, 3) in the camera's space, the likeliest first, and the axis (C, 3) of each.

    The axis is the direction about which the surface best follows `_PROFILE`, which needs no knowledge of the roll.
    """
    tips = _peaks(frame).astype(np.float32)
    steps = np.arange(_SAMPLES) + 0.5
    disc = _FACE_RADIUS * (steps / _SAMPLES) ** 0.7 * np.exp(1j * _GOLDEN_ANGLE * steps)
    offsets = np.column_stack([disc.real, disc.imag, np.zeros(_SAMPLES)]).astype(np.float32)
    rays = tips[:, None] + offsets
    camera, z = frame.camera, tips[:, 2:]
    depth = _depth_at(frame, rays[..., 0] / z * camera.fx + camera.cx, rays[..., 1] / z * camera.fy + camera.cy)
    arms = rays * (depth / z)[..., None] - tips[:, None]
    distances = lengths(arms)
    near = distances < _FACE_RADIUS
    expected, spread = (np.interp(distances, _PROFILE[:, 0], column).astype(np.float32) for column in _PROFILE.T[1:])
    weights = agreement = near.astype(np.float32)
    for _ in range(2):
        weighted = (arms * (weights / spread**2)[..., None]).swapaxes(1, 2)
        rhs = -weighted @ expected[..., None] - _FRONTAL * unit(tips)[..., None]
        axes = unit(np.linalg.solve(weighted @ arms + _FRONTAL * np.eye(3), rhs)[..., 0]).astype(np.float32)
        errors = np.square(((arms @ axes[..., None])[..., 0] + expected) / spread)
        weights, agreement = near / (1 + errors), near * (2 / (1 + errors) - 1)
    merit = agreement.sum(axis=1) / (near.sum(axis=1) + _SAMPLES / 4)

    chosen: list[int] = []
    while len(chosen) < count and (merit > 0).any():
        chosen.append(int(merit.argmax()))
        merit = merit * (lengths(tips - tips[chosen[-1]]) > _SPACING)
    return tips[chosen], axes[chosen]


def _peaks(frame: Frame) -> Floats:
    """(<= `_PEAKS`, 3): points that stand out of the surface in every direction, each the best of its cell."""
    camera = frame.camera
    stride = max(round(camera.fx / 250), 1)
    depth = frame.depth[::stride, ::stride] * np.float32(frame.unit)
    rows, columns = np.nonzero((depth > _RANGE[0]) & (depth < _RANGE[1]))
    z = depth[rows, columns]
    gaps = np.maximum(np.rint(camera.fx * _LATTICE / stride / z), 1).astype(np.int32)
    kept = np.flatnonzero((columns % gaps == 0) & (rows % gaps == 0))
    u, v, z = stride * columns[kept].astype(np.float32), stride * rows[kept].astype(np.float32), z[kept]

    bulges = np.zeros((0, len(z)), np.float32)
    for turn in np.exp(1j * np.pi * np.array([0, 0.5, 0.25, 0.75])).tolist():
        across, down = _NOSE_RADIUS * turn.real * camera.fx / z, _NOSE_RADIUS * turn.imag * camera.fy / z
        drops = (np.minimum(_depth_at(frame, u + side * across, v + side * down) - z, _DROP) for side in (1, -1))
        bulge = sum(drops) / 2  # Opposite sides, so that a tilt cancels.
        kept = np.flatnonzero(bulge > _LEAST_HEIGHT / 2)
        u, v, z, bulges = u[kept], v[kept], z[kept], np.vstack([bulges[:, kept], np.take(bulge, kept)])
    prominence = bulges.mean(axis=0) + bulges.min(axis=0)

    kept = np.flatnonzero(prominence > 2 * _LEAST_HEIGHT)
    u, v, z, prominence = u[kept], v[kept], z[kept], prominence[kept]

    radius, clearance = _HEAD
    ring = (radius * np.exp(2j * np.pi * np.arange(8) / 8)[:, None]).astype(np.complex64)
    around = _depth_at(frame, u + ring.real * camera.fx / z, v + ring.imag * camera.fy / z) - z
    clear = (np.abs(around[:4] + around[4:]) > 2 * clearance).mean(axis=0)
    order = np.flatnonzero(clear > _LEAST_CLEAR)
    order = order[np.argsort(-prominence[order] / z[order])]  # Noise grows with distance.
    places = np.column_stack([(u - camera.cx) / camera.fx * z, (v - camera.cy) / camera.fy * z, z])[order]
    cells = np.floor(places / _PEAK_CELL).astype(np.int64) @ [1, 1 << 16, 1 << 32]
    return places[np.sort(np.unique(cells, return_index=True)[1])[:_PEAKS]]


def _depth_at(frame: Frame, u: Floats, v: Floats) -> Floats:
    """Metres at the nearest pixels. A hole, and all that is outside the image, is out of range."""
    rows, columns = frame.depth.shape
    pixels = np.clip(v + 0.5, 0, rows - 1).astype(np.intp) * columns + np.clip(u + 0.5, 0, columns - 1).astype(np.intp)
    depth = frame.depth.take(pixels) * np.float32(frame.unit)
    inside = (u > -1) & (u < columns) & (v > -1) & (v < rows)
    return np.where(inside & (depth > 0), np.minimum(depth, 2 * _RANGE[1]), np.float32(2 * _RANGE[1]))

"""The depth around the tracked head as points, few enough to keep in a file."""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Indices
from ...captures.capture import Capture, Frame
from ...geometry.surface import lengths
from ...progress import Progress, no_progress
from ...takes.take import Take
from ..result import poses_of

MOST_POINTS = 1_500_000

_PER_FRAME = (1500, 6000)  # A take too long for the fewer keeps only some of its frames.
_REACH = 0.17  # metres from the head's origin


class PointCloud(NamedTuple):
    points: Floats
    """(P, 3): each in the head's space at its own frame."""
    spans: Floats
    """(P, 2): the take's seconds between which each is shown. The first and last frames hold, as keys do."""


def gather_cloud(capture: Capture, take: Take, progress: Progress = no_progress, most: int = MOST_POINTS) -> PointCloud:
    """Read the capture again, for at most `most` points in all. Lost frames have none."""
    rows, starts, ends = _kept(take, max(1, most // _PER_FRAME[0]))
    share, poses = min(most // len(rows), _PER_FRAME[1]), dict(zip(rows.tolist(), poses_of(take, rows), strict=True))
    random, parts = np.random.default_rng(0), dict.fromkeys(poses, np.empty((0, 3), np.float32))
    for item in capture.frames():
        progress("Gathering points", item.index + 1, len(take.times))
        if isinstance(item, Frame) and item.index in poses:
            points = _near_head(item, poses[item.index])
            parts[item.index] = points[random.permutation(len(points))[:share]].astype(np.float32)
    spans = np.repeat(np.column_stack([starts, ends]), [len(part) for part in parts.values()], axis=0)
    return PointCloud(np.concatenate(list(parts.values())), spans)


def _kept(take: Take, most: int) -> tuple[Indices, Floats, Floats]:
    """Evenly chosen tracked rows, and the seconds that each stands for: up to the next, or to a loss."""
    tracked = np.flatnonzero(take.posed)
    rows = tracked[:: -(-len(tracked) // most)]
    edges = np.concatenate([[-np.inf], (take.times[1:] + take.times[:-1]) / 2, [np.inf]])
    stops = np.union1d(rows, np.flatnonzero(np.append(~take.posed, True)))
    return rows, edges[rows], edges[stops[np.searchsorted(stops, rows, side="right")]]


def _near_head(frame: Frame, pose: Floats) -> Floats:
    camera, depth = frame.camera, frame.depth * np.float32(frame.unit)
    v, u = np.nonzero((depth > 0) & (np.abs(depth - pose[2, 3]) < _REACH))
    rays = np.column_stack([(u - camera.cx) / camera.fx, (v - camera.cy) / camera.fy, np.ones(len(u))])
    offsets = rays * depth[v, u, None] - pose[:, 3]
    return offsets[lengths(offsets) < _REACH] @ pose[:, :3]

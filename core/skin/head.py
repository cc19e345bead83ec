"""Where the head is in a mesh, and its size and axes. Unlike `geometry.orientation`, it keeps to the mesh's axes."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ..arrays import Floats, KeyedMesh
from ..errors import FaceDynamicsError
from ..geometry.orientation import REAL_WIDTH, moved, top_slab
from .roles import Part, key_part

_WIDTH_OVER_FACE = (1.0, 2.0)  # A head's width, over that of the region that its expressions move.
_ENOUGH_KEYS = 8  # Fewer expression keys than this may not span the face.


@dataclass(frozen=True, eq=False)
class Head:
    """In the mesh's own space and units."""

    centre: Floats
    """(3,): a point inside the head."""
    width: float
    up: Floats
    """(3,): the axis of the mesh that points up when the head is upright."""
    side: int
    """The axis across the head."""
    middle: float
    """Where the plane of symmetry cuts that axis."""

    @property
    def metre(self) -> float:
        """The mesh units that stand for a metre of a real head."""
        return self.width / REAL_WIDTH

    def mirror_vectors(self, vectors: Floats) -> Floats:
        """Directions (..., 3) as seen on the other side of the face."""
        return vectors * np.where(np.arange(3) == self.side, -1.0, 1.0)

    def mirror(self, points: Floats) -> Floats:
        """Places (..., 3) on the other side of the face."""
        return self.mirror_vectors(points) + 2 * self.middle * (np.arange(3) == self.side)


def measure_head(mesh: KeyedMesh, likely_up: Floats, width: float = 0) -> Head:
    """Measure the head at the top of a mesh, which may be a mask, a bust or a whole figure.

    Keys named for lids and mouth decide which way is up and where the face is; without them `likely_up` (3,)
    decides. A `width` above 0 replaces the measured one.
    """
    points = mesh.points[np.bincount(mesh.triangles.ravel(), minlength=len(mesh.points)) > 0]
    if not len(points) or not np.ptp(points, axis=0).any():
        raise FaceDynamicsError("The mesh has no surface: it needs faces with some area.")
    parts = [key_part(name, mesh.former_names) for name in mesh.names]
    eyes, mouth, flesh = (_regions(mesh, [p is part for p in parts]) for part in (Part.EYELID, Part.MOUTH, Part.FLESH))
    rise = likely_up
    if len(eyes) and len(mouth):
        sideways = np.argmax(np.median(np.ptp(eyes, axis=1), axis=0))
        towards_eyes = np.median(eyes.mean(axis=1), axis=0) - np.median(mouth.mean(axis=1), axis=0)
        towards_eyes[sideways] *= 0.1  # One eye alone lies as much aside as above.
        rise = towards_eyes if towards_eyes.any() else likely_up
    tall = int(np.argmax(np.abs(rise)))
    up = np.eye(3)[tall] * np.sign(rise[tall])
    side, middle = _symmetry(points, [axis for axis in range(3) if axis != tall])

    top = top_slab(points, up, side)
    measured, centre = float(np.ptp(top[:, side]) or np.ptp(points, axis=0).max()), _middle_of(top)
    face = np.concatenate([eyes, mouth, flesh])
    if len(face) >= _ENOUGH_KEYS:
        box = np.array([np.percentile(face[:, 0], 10, axis=0), np.percentile(face[:, 1], 90, axis=0)])
        least, most = np.multiply(_WIDTH_OVER_FACE, np.ptp(box[:, side]))
        measured, centre = float(np.clip(measured, least, most)) or measured, _middle_of(box)
    else:
        centre = centre - up * min(0.25 * measured, float(centre @ up - (points @ up).min()) / 2)
    return Head(centre, width or measured, up, side, middle)


def _middle_of(points: Floats) -> Floats:
    return (points.min(axis=0) + points.max(axis=0)) / 2


def _regions(mesh: KeyedMesh, chosen: list[bool]) -> Floats:
    """(R, 2, 3): the low and high corner of the box that each chosen key moves, unless it is empty."""
    regions = (mesh.points[moved(mesh.shapes[index])] for index in np.flatnonzero(chosen))
    return np.array([(each.min(axis=0), each.max(axis=0)) for each in regions if len(each)]).reshape(-1, 2, 3)


def _symmetry(points: Floats, axes: list[int]) -> tuple[int, float]:
    """The axis and coordinate of the best mirror plane. The earlier candidate wins unless clearly beaten."""
    tree = KDTree(points[:: 1 + len(points) // 50_000])
    queries = points[:: 1 + len(points) // 500]
    good_enough = 1e-4 * float(np.ptp(points, axis=0).max())
    best, least = (axes[0], 0.0), np.inf
    for axis in axes:
        for middle in (0.0, float(_middle_of(points)[axis])):
            mirrored = queries.copy()
            mirrored[:, axis] = 2 * middle - queries[:, axis]
            miss = float(np.mean(tree.query(mirrored)[0])) + good_enough
            if miss < 0.7 * least:
                best, least = (axis, middle), miss
    return best

"""Which pictures show the same person."""

import numpy as np

from ....arrays import Floats, Indices
from .search import likeness

_JUMP = 0.8  # the likeness of a face to the one before it, below which there may have been a cut
_AROUND = 4  # pictures on each side of a cut, of which none is like any on the other
_SAME = 0.85  # the likeness of two stretches' mean faces, above which they show one person
_SHORTEST = 8  # pictures; a shorter stretch tells too little, and goes to the likest person


def _is_cut(before: Floats, after: Floats) -> bool:
    return all(likeness(first, second) < _JUMP for first in before[::-1] for second in after)


def people_of(indices: Indices, thumbnails: Floats) -> Indices:
    """(T,): a number for each sighting's person, given its frame's index. Whoever shows longest is 0."""
    jumps = [
        _is_cut(thumbnails[max(row - _AROUND, 0) : row], thumbnails[row : row + _AROUND])
        for row in range(1, len(indices))
    ]
    stretches = np.split(np.arange(len(indices)), np.flatnonzero((np.diff(indices) > 1) | np.array(jumps, bool)) + 1)
    people, faces = np.zeros(len(indices), int), list[Floats]()
    for rows in sorted(stretches, key=len, reverse=True):
        face = thumbnails[rows].mean(axis=0)
        alike = [likeness(face, known) for known in faces]
        if faces and (max(alike) > _SAME or len(rows) < _SHORTEST):
            people[rows] = np.argmax(alike)
        else:
            people[rows] = len(faces)
            faces.append(face)
    return np.argsort(np.argsort(-np.bincount(people), kind="stable"))[people]

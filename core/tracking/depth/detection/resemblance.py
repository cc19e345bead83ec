"""Telling a face from anything else that a face can be fitted to.

A low visibility score is not enough: most of a face is a smooth dome, and so is a ball, a knee or the back of a
head. What only a face has is the detail that is left once the dome is taken away: nose, eye sockets, lips and chin.
"""

import numpy as np

from ....arrays import Floats, Indices
from ....geometry.poses import scale_of
from ..personal_model import PersonalModel, size_of
from .candidates import Candidates

FACE_THRESHOLD = 0.55
"""The least resemblance of a face: just above that of the most face-like of many lumpy balls."""

# In metres.
_TOLERANCE = 0.0025  # between an uncalibrated person and the fitted face
_FEATURES = 0.08  # around the tip of the nose
_NOSE = 0.03
_OTHER_SURFACE = 0.015  # A reading this far from the skin is of a hand, hair or the background.
_MISSING_SCALP = 0.025

_DOME = [(across, up) for across in range(4) for up in range(4 - across)]  # the powers of a cubic

_AROUND_NOSE = 0.3  # Faces agree this well even without the nose; a ball with a bump on it does not.
_SMALL = 0.9  # Below this size of head, chance lumps fit ever more easily.

# Weights of the terms beside the concordance, fitted by hand to separate faces from other things in test frames.
_PER_MATCH = 1.35  # for the share of the whole face that is seen on the surface
_PER_BLANKNESS = 2.2
_PER_SCORE = 0.6
_PER_MISSING_NOSE = 0.1
_PER_MISSING_SCALP = 2.4
_PER_ODDNESS = 0.02  # for each squared standard deviation of identity
_PER_SMALLNESS = 3.0


def resemblance(candidates: Candidates, person: PersonalModel) -> Floats:
    """(H,): a score that is higher the more each candidate looks like a face."""
    matches, size = candidates.matches, size_of(person.identity)
    on_face = person.samples.on_face[: matches.distances.shape[1]]
    variances = np.full_like(on_face, _TOLERANCE**2)
    on_surface = matches.labels(variances)[0]
    from_nose = np.linalg.norm(person.points[:, : len(on_face)].T - person.nose, axis=1) / size
    around_nose = _concordance(candidates, np.flatnonzero((from_nose > _NOSE) & (from_nose < _FEATURES)))
    return (
        _concordance(candidates, np.flatnonzero(from_nose < _FEATURES))
        + _PER_MATCH * (on_surface * matches.confidence) @ on_face / on_face.sum()
        - _PER_BLANKNESS * np.maximum(_AROUND_NOSE - around_nose, 0)
        - _PER_SCORE * matches.score(matches.costs(variances), on_face)
        - _PER_MISSING_NOSE * (1 - matches.share(on_surface, 1.0 * (from_nose < _NOSE)))
        - _PER_MISSING_SCALP * matches.share(matches.confidence * (matches.distances < -_MISSING_SCALP), 1 - on_face)
        - _PER_ODDNESS * (candidates.identities**2).sum(axis=1)
        - _PER_SMALLNESS * np.maximum(_SMALL - size * scale_of(candidates.poses), 0)
    )


def _concordance(candidates: Candidates, chosen: Indices) -> Floats:
    """(H,): the concordance 2 a.b / (a.a + b.b) of the model's detail and the measured one, at the chosen samples.

    Unlike a correlation, it is low for detail that has the right pattern but is too faint.
    """
    points, normals = candidates.points[..., chosen], candidates.normals[..., chosen]
    distances = candidates.matches.distances[:, chosen]
    seen = candidates.matches.confidence[:, chosen] * (np.abs(distances) < _OTHER_SURFACE)
    rays = points + np.linalg.solve(candidates.poses[..., :3], candidates.poses[..., 3:])
    along = np.divide(distances, (rays * normals).sum(axis=1), out=np.zeros(distances.shape), where=seen > 0)
    weights = seen * np.maximum(normals[:, 2], 0)
    model, measured = _detail(points, weights), _detail(points + along[:, None] * rays, weights)
    return 2 * (weights * model * measured).sum(axis=1) / ((weights * (model**2 + measured**2)).sum(axis=1) + 1e-12)


def _detail(points: Floats, weights: Floats) -> Floats:
    """(H, P): how far points (H, 3, P) stand in front of their best-fitting cubic, in units of `_FEATURES`."""
    x, y, z = np.moveaxis(points.astype(float) / _FEATURES, 1, 0)
    xs, ys = ([np.ones_like(each), each, each * each, each * each * each] for each in (x, y))
    terms = np.stack([xs[across] * ys[up] for across, up in _DOME], axis=1)
    weighted = terms * weights[:, None]
    dome = np.linalg.solve(weighted @ terms.swapaxes(1, 2) + 1e-6 * np.eye(len(_DOME)), weighted @ z[..., None])
    return z - (dome * terms).sum(axis=1)

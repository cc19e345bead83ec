"""Fitting the face model to any head, to give that head the model's expressions.

Landmarks are (8, 3), in the order of `landmarks.LANDMARKS`. Meshes have any unit and axes, and may be whole figures.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial.transform import Rotation

from ..arrays import Floats, Indices
from ..channels import CHANNELS, INDEX
from ..errors import FaceDynamicsError
from ..geometry.surface import Sparse, lengths
from ..geometry.surface_fields import barycentric_weights
from ..model.building import Similarity, fit_similarity
from ..skin.skin import Skin
from ..takes import gaze
from .eyelids import close_lid, swing_lashes
from .front_view import FrontView, front_view
from .landmark_detection import find_landmarks
from .landmarks import EYES, LANDMARKS, MOUTH, NOSE
from .loose_parts import PartBindings, find_parts
from .template import TargetSurface, bend_template, head_skin, load_template
from .transfer import JAW, SkinShapes, jaw_offsets, transfer

__all__ = ["FittedFace", "find_landmarks", "fit_face"]

_ORDER = ", ".join(mark.name for mark in LANDMARKS)

# Metres on a real head.
_ODDEST = 0.03  # from a landmark to its place on the average face
_OFF_THE_SKIN = 0.015
_BULGE = 0.009  # An eyeball stands no further before the corners of its eye.
_PARTED = 0.5  # the least jump in side from one lip to the other
_UNUSUAL = 2.0  # standard deviations of identity, beyond which expressions are not extrapolated


@dataclass(frozen=True, eq=False)
class FittedFace:
    """A mesh of N vertices with the model's expressions."""

    to_head: Similarity
    """From the mesh's space to the head's, which the other fields are in."""
    skin: Skin
    parts: PartBindings
    motions: SkinShapes
    sealed: tuple[str, ...]
    """Those of "mouth", "left eye" and "right eye" that have no opening, so that their skin stretches."""
    marks: Floats
    """(8, 3): the landmarks, on the skin."""
    rims: dict[int, Floats]
    """For each eye that has an opening, the left being 0: places (2, C, 3) on its upper and its lower lid's rim."""

    def offsets(self, channel: str) -> Floats:
        """(N, 3): how a channel moves the mesh, in the mesh's own space."""
        index, points, parts = INDEX[channel], self.skin.mesh.points, self.parts
        moves = parts.spread @ self.motions.shapes[index]
        if channel.startswith("eyeBlink"):
            moves += swing_lashes(parts.lashes, moves)
        if index in JAW:
            moves += parts.on_jaw[:, None] * jaw_offsets(self.motions.jawbone[JAW.index(index)], points)
        for side, eyeball, centre in zip(gaze.SIDES, parts.eyeballs, parts.eye_centres, strict=True):
            if index in gaze.columns(side) and eyeball.any():
                turn = Rotation.from_quat(gaze.eye_rotations(np.eye(len(CHANNELS))[[index]], side, gaze.FULL_TURN)[0])
                moves[eyeball] = turn.apply(points[eyeball] - centre) + centre - points[eyeball]
        return np.asarray(moves @ np.linalg.inv(self.to_head.matrix))


def fit_face(points: Floats, triangles: Indices, landmarks: Floats) -> FittedFace:
    """Lay the model on a mesh (N, 3): by a similarity, then its identity modes, then a smooth bending."""
    template = load_template()
    landmarks = _by_side(landmarks)
    to_head = _align(landmarks)
    marks = to_head.apply(landmarks)
    skin = head_skin(to_head.apply(points), triangles, marks[NOSE])
    _require_on_skin(skin, marks)
    view = front_view(skin.points, skin.triangles)
    marks = view.snap(marks)
    rims = {eye: rim for eye, ends in enumerate(EYES) if (rim := view.eye_rims(marks[ends])) is not None}

    anchors = Sparse(sparse.vstack([template.landmarks, *(template.rims[eye] for eye in rims)]))
    places = np.vstack([marks, *(rim.reshape(-1, 3) for rim in rims.values())])
    fitted, identity = bend_template(TargetSurface(skin.points, skin.triangles), anchors, places)
    expressions = template.model.expressions(identity.clip(-_UNUSUAL, _UNUSUAL))
    motions = transfer(skin.points, skin.triangles, view, fitted, expressions)

    parts = find_parts(skin, marks, places[len(marks) :])
    # Eyeballs are often flattened or cut, so all that stays still behind the lids counts.
    behind = (parts.spread.sum(axis=1) == 0) & (skin.mesh.points[:, 2] < marks[np.ravel(EYES), 2].max() + _BULGE)
    eyeballs = front_view(skin.mesh.points, triangles[behind[triangles].all(axis=1)])
    for eye, rim in rims.items():
        blink = motions.shapes[INDEX[f"eyeBlink{gaze.SIDES[eye]}"]]
        blink[:] = close_lid(skin, motions.sides, blink, marks[EYES[eye]], rim, eyeballs)
    is_open = {"mouth": _lips_part(skin, view, motions, marks), "left eye": 0 in rims, "right eye": 1 in rims}
    sealed = tuple(name for name in is_open if not is_open[name])
    return FittedFace(to_head, skin, parts, motions, sealed, marks, rims)


def _by_side(landmarks: Floats) -> Floats:
    """The landmarks with left and right of each pair as the face has them, whichever way round they were given."""
    if landmarks.shape != (len(LANDMARKS), 3) or not np.isfinite(landmarks).all() or not np.ptp(landmarks, 0).any():
        raise FaceDynamicsError(f"The landmarks are not {len(LANDMARKS)} different, finite points. Give: {_ORDER}.")
    eyes, twins = landmarks[np.ravel(EYES)].mean(axis=0), landmarks[[mark.twin for mark in LANDMARKS]]
    left = np.cross(eyes - landmarks[MOUTH].mean(axis=0), landmarks[NOSE] - eyes)
    is_left = np.array([mark.on_model[0] > 0 for mark in LANDMARKS])
    return np.where((((landmarks - twins) @ left > 0) == is_left)[:, None], landmarks, twins)


def _align(landmarks: Floats) -> Similarity:
    """The map to the head's space."""
    template = load_template()
    mean_landmarks = template.landmarks @ template.model.mean
    to_head = fit_similarity(landmarks, mean_landmarks, np.ones(len(mean_landmarks)))
    residuals = lengths(to_head.apply(landmarks) - mean_landmarks)
    if residuals.max() > _ODDEST:
        raise FaceDynamicsError(
            f'The landmarks do not form a face: "{LANDMARKS[residuals.argmax()].name}" is the furthest out of place. '
            f"The order is: {_ORDER}."
        )
    return to_head


def _require_on_skin(skin: Skin, marks: Floats) -> None:
    gaps = lengths(barycentric_weights(skin.points, skin.triangles, marks) @ skin.points - marks)
    if gaps.max() > _OFF_THE_SKIN:
        raise FaceDynamicsError(
            f'The landmark "{LANDMARKS[gaps.argmax()].name}" is not on the skin. '
            "Select the face itself, and give points on it, in world space."
        )


def _lips_part(skin: Skin, view: FrontView, motions: SkinShapes, marks: Floats) -> bool:
    """Whether the lips are separate: the upper-or-lower field of `transfer` then jumps between them."""
    column = view.foremost(marks[MOUTH].mean(axis=0) + np.outer(np.linspace(-0.008, 0.008, 17), (0, 1, 0)), 0)
    sides = barycentric_weights(skin.points, skin.triangles, column) @ motions.sides
    return bool(np.abs(np.diff(sides)).max() > _PARTED)

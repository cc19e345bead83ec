"""Finding faces in a frame with nothing known: any place, any way up, among any clutter.

Each bump that could be a nose is tried as one, with the face rolled every way around it. Rounds of rigid alignment
thin the guesses out. The last few are fitted more freely, and those that then resemble a face are kept.
The nose has to be in view.
"""

import numpy as np

from ....arrays import Floats, Mask
from ....captures.capture import Frame
from ....geometry import poses as pose_maths
from ....geometry.surface import lengths, unit
from ..alignment import align
from ..personal_model import PersonalModel, size_of
from .candidates import fit_candidates
from .noses import find_noses
from .resemblance import FACE_THRESHOLD, resemblance

_NOSES = 30
_ROLLS = 12
_FIRST_SIZE = 0.86  # A head that is too small still lies on a face; one that is too large floats beside it.
_ROUNDS = ((64, (0.008, 0.006), 80), (160, (0.005, 0.004, 0.004), 10))
"""For each round: how many surface samples it uses, the metres of blur at each step, and how many poses it keeps."""

_SIZES = (0.7, 1.25)  # of a head, over the model's mean
_FURTHEST_TURN = np.radians(72)  # From further round, a face shows too little detail to be told from a smooth thing.
_SAME_POSE = (0.02, 0.35)  # metres between noses, and radians
_SAME_HEAD = 0.12  # metres between middles


def find_faces(frame: Frame, person: PersonalModel) -> list[Floats]:
    """The pose (3, 4), with scale, that puts the person on each face in the frame, the clearest first."""
    poses = _guesses(*find_noses(frame, _NOSES), person.nose)
    for count, blurs, kept in _ROUNDS:
        poses, scores = align(person.neutral.coarse(count), poses, frame, blurs)
        poses = poses[np.argsort(scores)]
        poses = _distinct(poses[_plausible(poses, person)], person.nose, *_SAME_POSE, kept)

    candidates = fit_candidates(person, poses, frame)
    scores = resemblance(candidates, person) * _plausible(candidates.poses, person)
    faces = candidates.poses[np.argsort(-scores)[: np.count_nonzero(scores > FACE_THRESHOLD)]]
    return list(_distinct(faces, np.zeros(3), _SAME_HEAD, np.inf, len(faces)))


def _guesses(tips: Floats, axes: Floats, nose: Floats) -> Floats:
    """(H, 3, 4): heads with their noses at the tips (C, 3), looking along the axes (C, 3), every way up."""
    rolls = _FIRST_SIZE * pose_maths.rotation_matrices(np.outer(np.arange(_ROLLS) * 2 * np.pi / _ROLLS, [0, 0, 1]))
    across = unit(np.cross([0, -1, 0], axes))
    linear = np.stack([across, np.cross(axes, across), axes], axis=-1)[:, None] @ rolls
    return np.concatenate([linear, (tips[:, None] - linear @ nose)[..., None]], axis=-1).reshape(-1, 3, 4)


def _plausible(poses: Floats, person: PersonalModel) -> Mask:
    """(H,): whether each pose is of a head of human size that shows its face."""
    sizes = pose_maths.scale_of(poses) * size_of(person.identity)
    facing = -(unit(poses[..., 2]) * unit(poses @ np.append(person.nose, 1))).sum(axis=-1)
    return (sizes > _SIZES[0]) & (sizes < _SIZES[1]) & (facing > np.cos(_FURTHEST_TURN))


def _distinct(poses: Floats, point: Floats, metres: float, radians: float, count: int) -> Floats:
    """The first `count` poses that differ from all kept before them, in where they put a point, or in rotation."""
    places = poses @ np.append(point, 1)
    rotations = (poses[..., :3] / pose_maths.scale_of(poses)[:, None, None]).reshape(-1, 9)
    left = np.ones(len(poses), bool)
    kept: list[int] = []
    while len(kept) < count and left.any():
        kept.append(int(left.argmax()))
        angles = np.arccos(np.clip((rotations @ rotations[kept[-1]] - 1) / 2, -1, 1))
        left &= (lengths(places - places[kept[-1]]) > metres) | (angles > radians)
    return poses[kept]

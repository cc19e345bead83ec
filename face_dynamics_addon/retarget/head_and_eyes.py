"""Head motion and gaze as tracks for a face's rig, and back. Nothing here changes the scene.

Rotations are quaternions x, y, z, w in the head's axes: +X the character's left, +Y up, +Z out of the face.
"""

from itertools import compress

import numpy as np

from ...core.arrays import Floats
from ...core.channels import CHANNELS
from ...core.geometry.rotations import from_yaw_and_pitch, inverse, multiply, rotate
from ...core.phrases import listing
from ...core.takes.gaze import SIDES, columns, eye_rotations, eye_weights
from ...core.takes.metadata import ROTATIONS, TRANSLATIONS
from ...core.takes.take import unmeasured
from ..properties.pose import pose_settings
from ..scene.animation.tracks import Base, Track, laid_over
from ..scene.armature.constraints import aim_of, control_of, hangs_from, obstacle
from ..scene.armature.joints import Joint
from .evaluation import current_pose, moves_meshes
from .joints.joint_space import read_rotations, rotate_joint, rotation_obstacle
from .joints.neck import head_pose, head_tracks, read_head_motion
from .rig import FaceRig, Retargeted

_GLANCE = 0.2  # Radians by which an eye is turned, to see whether a mesh follows.


class HeadAndEyes:
    """The part of a binding that needs no links."""

    def __init__(self, rig: FaceRig) -> None:
        self._rig = rig
        self._moves_mesh: dict[Joint, bool] = {}

    def tracks(
        self, frames: Floats, rotations: Floats, translations: Floats | None, gaze: Floats | None, base: Base
    ) -> Retargeted:
        """Add rotations (S, 4), translations (S, 3) in metres and the gaze in weights (S, 52) to `base`."""
        translations = translations if _is_measured(translations) else None
        sides = [side for side in SIDES if gaze is not None and _is_measured(gaze[:, columns(side)])]
        moves, used = _is_measured(rotations) or translations is not None, np.zeros(TRANSLATIONS.stop, bool)
        if not moves and not sides:
            return Retargeted([], used, [])
        skeleton, share = self._rig.skeleton, pose_settings(self._rig.face).neck_share
        head, notes = head_tracks(skeleton, share, frames, rotations, translations, base) if moves else ([], [])
        used[ROTATIONS] = bool(head) and _is_measured(rotations)
        used[TRANSLATIONS] = translations is not None and any(track.path.endswith("location") for track in head)

        looks, eyes = list[Track](), {}
        for side, eye in skeleton.eyes.items():
            if gaze is None or side not in sides:
                continue
            if cause := _eye_obstacle(eye, skeleton.head):
                notes.append(f"The {side.lower()} eye does not turn: {cause}.")
                continue
            look, eyes[eye] = eye_rotations(gaze, side, skeleton.eye_range), side
            if eye in skeleton.loose:
                facing, _ = head_pose(skeleton, frames, base)
                look = multiply(multiply(facing, look), inverse(facing))
            looks += rotate_joint(eye, skeleton.spaces, frames, look, base)
        loose, remarks = self._loose_tracks(frames, head, laid_over(looks, base))
        tracks = list({(each.owner, each.path, each.index): each for each in (*head, *looks, *loose)}.values())
        for eye in self._moving(list(eyes)):
            used[columns(eyes[eye])] = True
        return Retargeted(tracks, used, notes + remarks)

    def read(self, frames: Floats, evaluate: Base, base: Base) -> tuple[Floats, Floats, Floats]:
        """The rotations, translations and gaze that `evaluate` adds to `base`; NaN for what it does not move."""
        skeleton, gaze = self._rig.skeleton, unmeasured(len(frames), len(CHANNELS))
        for side, eye in skeleton.eyes.items():
            if not _eye_obstacle(eye, skeleton.head):
                rotations = read_rotations(eye, skeleton.spaces, frames, evaluate, base)
                if eye in skeleton.loose:
                    start, end = (head_pose(skeleton, frames, source)[0] for source in (base, evaluate))
                    rotations = multiply(multiply(inverse(end), rotations), start)
                gaze[:, columns(side)] = eye_weights(rotations, skeleton.eye_range)
        return *read_head_motion(skeleton, frames, evaluate, base), gaze

    def _loose_tracks(self, frames: Floats, head: list[Track], base: Base) -> tuple[list[Track], list[str]]:
        """Tracks that give unparented eyes, teeth and hair the motion of the tracks `head`, and notes for the user."""
        skeleton = self._rig.skeleton
        if not head or not skeleton.loose:
            return [], []
        (before, start), (after, end) = (head_pose(skeleton, frames, each) for each in (base, laid_over(head, base)))
        motion = multiply(after, inverse(before))
        motion[np.isnan([track.values for track in head]).all(axis=0)] = np.nan
        tracks, notes, keyed = [], [], []
        for part in skeleton.loose:
            linked = part.owner.library and f'"{part.name}" is linked from another file'
            if cause := linked or obstacle(part, part.rotation) or obstacle(part, "location"):
                notes.append(f"A part of the head stays behind: {cause}.")
                continue
            space = skeleton.spaces(part, part)
            values, positions = space.read(part.rotation, frames, base), space.positions(frames, base)
            tracks += space.rotation_tracks(multiply(motion, space.rotations(values)), values)
            tracks += space.offset_tracks(rotate(motion, positions - start) + end - positions, frames, base)
            keyed.append(f'"{part.name}"')
        if keyed:
            notes.append(f"These do not hang from the head, so they are keyed to go along with it: {listing(keyed)}.")
        return tracks, notes

    def _moving(self, eyes: list[Joint]) -> list[Joint]:
        """Those of the eyes that move a mesh when each in turn looks up and aside."""
        untried = [eye for eye in eyes if eye not in self._moves_mesh]
        frames, tracks = np.zeros(len(untried) + 1), []
        for eye, angles in zip(untried, _GLANCE * np.eye(len(frames))[1:], strict=True):
            glance = from_yaw_and_pitch(angles, angles)
            tracks += rotate_joint(eye, self._rig.skeleton.spaces, frames, glance, current_pose())
        if tracks:
            self._moves_mesh.update(zip(untried, moves_meshes(self._rig.meshes, tracks), strict=True))
        return list(compress(eyes, map(self._moves_mesh.get, eyes)))


def _eye_obstacle(eye: Joint, head: Joint | None) -> str | None:
    """Gaze is measured against the head, so a target that stays behind when the head turns cannot play it."""
    target = aim_of(control_of(eye))
    if target and head and not hangs_from(target, head) and not any(each.part.constraints for each in target.lineage()):
        return f'"{eye.name}" looks at "{target.name}", which does not move with the head'
    return rotation_obstacle(eye)


def _is_measured(values: Floats | None) -> bool:
    return values is not None and not np.isnan(values).all()

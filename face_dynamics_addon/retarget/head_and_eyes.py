"""Head motion and gaze as tracks for a face's rig, and back. Nothing here changes the scene.

Turns are quaternions x, y, z, w in the head's axes: +X the character's left, +Y up, +Z out of the face.
"""

from dataclasses import dataclass, field
from itertools import compress

import numpy as np
from bpy.types import ID, Object

from ...core.arrays import Floats
from ...core.channels import CHANNELS
from ...core.geometry.rotations import from_yaw_and_pitch, inverse, multiply, rotate
from ...core.takes import gaze as looking
from ...core.takes.take import unmeasured
from ..properties.pose import pose_settings
from ..scene.animation.playback import read_value
from ..scene.animation.tracks import Base, Track, laid_over
from ..scene.armature.constraints import aim_of, control_of, hangs_from, obstacle
from ..scene.armature.joints import Joint, hides_pose, joint_at
from ..scene.character import shown_meshes
from .carrying import carry_tracks
from .evaluation import moves_meshes
from .joint_space import JointSpace, differ
from .neck import head_pose, head_tracks, read_head
from .skeleton import find_skeleton

_GLANCE = 0.2  # radians
_OFF_CENTRE = 0.25  # An origin this many of a mesh's sizes from its middle is no place to turn it about.


@dataclass(frozen=True)
class Posed:
    tracks: list[Track] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    head: list[Track] = field(default_factory=list)
    """Those of the tracks that are for the head and neck."""
    sides: list[str] = field(default_factory=list)
    """The eyes whose turning moves a mesh."""


def pose_tracks(
    face: Object, frames: Floats, rotations: Floats, translations: Floats | None, gaze: Floats | None, base: Base
) -> Posed:
    """Add turns (S, 4), shifts (S, 3) in metres and the gaze in weights (S, 52) to the animation `base`."""
    translations = translations if _is_measured(translations) else None
    sides = [side for side in looking.SIDES if gaze is not None and _is_measured(gaze[:, looking.columns(side)])]
    moves = _is_measured(rotations) or translations is not None
    if not moves and not sides:
        return Posed()
    skeleton = find_skeleton(face)
    share = pose_settings(face).neck_share
    head, notes = head_tracks(skeleton, share, frames, rotations, translations, base) if moves else ([], [])
    looks: list[Track] = []
    eyes = {}
    for side, eye in skeleton.eyes.items():
        if gaze is None or side not in sides:
            continue
        if cause := _eye_obstacle(eye, skeleton.head):
            notes.append(f"The {side.lower()} eye does not turn: {cause}.")
            continue
        look, eyes[side] = looking.eye_rotations(gaze, side, skeleton.eye_range), eye
        if eye in skeleton.loose:
            global_rotations = head_pose(skeleton, frames, base).global_rotations
            look = multiply(multiply(global_rotations, look), inverse(global_rotations))
        looks += rotation_tracks(eye, skeleton.orientation.axes, frames, look, base)
    carried, remarks = carry_tracks(skeleton, frames, head, laid_over(looks, base))
    tracks = list({(each.owner, each.path, each.index): each for each in (*head, *looks, *carried)}.values())
    for owner in filter(hides_pose, {track.owner for track in tracks}):
        notes.append(f'"{owner.name}" is in Rest Position. Switch it to Pose Position to see the head move.')
    return Posed(tracks, notes + remarks, head, _moving_eyes(face, eyes, skeleton.orientation.axes))


def _moving_eyes(face: Object, eyes: dict[str, Joint], axes: Floats) -> list[str]:
    """The sides of those eyes that move a mesh when each in turn looks up and aside."""

    def base(owner: ID, path: str, index: int, frames: Floats) -> Floats:
        return np.full(len(frames), read_value(owner, (path, index)))

    frames, tracks = np.zeros(len(eyes) + 1), []
    for sample, eye in enumerate(eyes.values(), 1):
        angles = _GLANCE * (np.arange(len(frames)) == sample)
        tracks += rotation_tracks(eye, axes, frames, from_yaw_and_pitch(angles, angles), base)
    return list(compress(eyes, moves_meshes(shown_meshes(face), tracks))) if tracks else []


def posed_joints(face: Object) -> set[Joint]:
    """All that `pose_tracks` may key."""
    skeleton = find_skeleton(face)
    joints = {control_of(joint) for joint in (skeleton.head, *skeleton.necks, *skeleton.eyes.values()) if joint}
    return joints | set(filter(None, map(aim_of, joints)))


def eye_joints(face: Object) -> list[Joint]:
    """The eyes, and what turns them."""
    return [each for eye in find_skeleton(face).eyes.values() for each in turned_with(eye)]


def turned_with(joint: Joint) -> list[Joint]:
    """The joint, with its parent and the joints that its constraints name, which often take a driver in its place."""
    named = (joint_at(getattr(each, "target", None), getattr(each, "subtarget", "")) for each in joint.part.constraints)
    return [each for each in (joint, joint.parent, *named) if each]


def read_pose(face: Object, frames: Floats, evaluate: Base, base: Base) -> tuple[Floats, Floats, Floats]:
    """The turns, shifts and gaze that `evaluate` adds to `base`; NaN for what has no target or adds nothing."""
    skeleton = find_skeleton(face)
    gaze = unmeasured(len(frames), len(CHANNELS))
    for side, eye in skeleton.eyes.items():
        if not _eye_obstacle(eye, skeleton.head):
            rotations = read_rotations(eye, skeleton.orientation.axes, frames, evaluate, base)
            if eye in skeleton.loose:
                start, end = (head_pose(skeleton, frames, source).global_rotations for source in (base, evaluate))
                rotations = multiply(multiply(inverse(end), rotations), start)
            gaze[:, looking.columns(side)] = looking.eye_weights(rotations, skeleton.eye_range)
    return *read_head(skeleton, frames, evaluate, base), gaze


def head_axes(face: Object) -> Floats:
    """(3, 3): its columns are the character's left, up and forward in the world, with every bone at rest."""
    return find_skeleton(face).orientation.axes


def rotation_tracks(joint: Joint, axes: Floats, frames: Floats, rotations: Floats, base: Base) -> list[Track]:
    """Turn a part of the head, such as an eye or the jaw, by turns (S, 4) in the `head_axes`, on top of `base`.

    The tracks are for the control that the joint copies, or the target that it looks at, if it has one.
    """
    control = control_of(joint)
    if target := aim_of(control):
        space = JointSpace(target, target, axes)
        sights = _sights(control, space, frames, base)
        return space.offset_tracks(rotate(rotations, sights) - sights, space.read("location", frames, base))
    space = JointSpace(control, joint, axes)
    values = space.read(control.rotation, frames, base)
    before = space.rotations(values)
    after = multiply(rotations, before)
    tracks = space.rotation_tracks(after, values)
    if control.owner.type == "MESH":
        centre = control.centre()
        if np.linalg.norm(centre - control.pivot()) > _OFF_CENTRE * control.sides().max():
            tracks += space.offset_tracks(
                space.pivot_offsets(centre, before, after), space.read("location", frames, base)
            )
    return tracks


def read_rotations(joint: Joint, axes: Floats, frames: Floats, evaluate: Base, base: Base) -> Floats:
    """(S, 4): the inverse of `rotation_tracks`; NaN if `evaluate` adds nothing to `base`."""
    control = control_of(joint)
    if target := aim_of(control):
        before, after = (_sights(control, JointSpace(target, target, axes), frames, each) for each in (base, evaluate))
        rotations = looking.rotations_between(before, after)
    else:
        space = JointSpace(control, joint, axes)
        before, after = (space.read(control.rotation, frames, each) for each in (base, evaluate))
        rotations = multiply(space.rotations(after), inverse(space.rotations(before)))
    return rotations if differ(before, after) else unmeasured(len(frames), 4)


def rotation_obstacle(joint: Joint) -> str | None:
    """Why `rotation_tracks` for this joint would not play, as a clause that names the cause."""
    control = control_of(joint)
    target = aim_of(control)
    if target and not target.connected:
        return obstacle(target, "location")
    return obstacle(control, control.rotation)


def _eye_obstacle(eye: Joint, head: Joint | None) -> str | None:
    """Gaze is measured against the head, so a target that stays behind when the head turns cannot play it."""
    target = aim_of(control_of(eye))
    if target and head and not hangs_from(target, head) and not any(each.part.constraints for each in target.lineage()):
        return f'"{eye.name}" looks at "{target.name}", which does not move with the head'
    return rotation_obstacle(eye)


def _sights(eye: Joint, target: JointSpace, frames: Floats, source: Base) -> Floats:
    """(S, 3): from an eye to its target, which may itself hang from a control for both eyes."""
    joint, axes = target.joint, target.axes
    sights = target.positions(target.read("location", frames, source)) - eye.pivot() @ axes
    if joint.bone and (both := joint.parent) and both.bone and both not in eye.lineage():
        holder = JointSpace(both, both, axes)
        sights += holder.offsets(holder.read("location", frames, source))
    return np.asarray(sights)


def _is_measured(values: Floats | None) -> bool:
    return values is not None and not np.isnan(values).all()

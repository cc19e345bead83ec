"""Sharing a head's motion among the joints of its neck, and reading it back."""

from dataclasses import dataclass

import numpy as np

from ....core.arrays import Floats
from ....core.geometry.rotation_modes import IDENTITY
from ....core.geometry.rotations import rotate
from ....core.retarget import chain
from ....core.takes.take import unmeasured
from ...face import cache
from ...scene.animation.tracks import Base, Track
from ...scene.armature.constraints import control_of, inherited_share, limit_of, obstacle
from .joint_space import JointSpace, differ
from .skeleton import Skeleton

_FAR_ORIGIN = 0.2  # Metres of a real head. An object whose origin is further from its nape turns about the nape.
_NO_TRANSLATION = 1e-5  # Metres


@dataclass(frozen=True, eq=False)
class _Neck:
    """Every joint from the base of the neck to the head, which is last."""

    spaces: list[JointSpace]
    follows: list[float]
    """The share of its parent's rotation that each inherits."""
    bending: list[int]
    """The joints of the neck that can be keyed."""
    notes: list[str]
    pivots: list[Floats]
    """(3,) of each joint that turns."""

    def read(self, frames: Floats, source: Base) -> list[Floats]:
        """The values (S, 3 or 4) of each joint's rotation property."""
        return [space.read(space.joint.rotation, frames, source) for space in self.spaces]

    def posed(self, values: list[Floats]) -> list[chain.ChainJoint]:
        """The chain as it stands with the values that `read` gives."""
        joints = zip(self.spaces, self.pivots, values, self.follows, strict=True)
        return [chain.ChainJoint(pivot, at.rotations(held), share) for at, pivot, held, share in joints]

    def movable(self) -> int | None:
        """The joint nearest to the head whose location moves it."""
        for index in (len(self.spaces) - 1, *reversed(self.bending)):
            joint, moves = self.spaces[index].joint, self.spaces[index].moves
            if joint == moves and not joint.connected and not obstacle(joint, "location"):
                return index
        return None


def head_tracks(
    skeleton: Skeleton, neck_share: float, frames: Floats, rotations: Floats, translations: Floats | None, base: Base
) -> tuple[list[Track], list[str]]:
    """The tracks that add rotations (S, 4) and translations (S, 3) to `base`, and notes for the user."""
    neck = _neck_of(skeleton)
    if isinstance(neck, str):
        return [], [f"The head does not move: {neck}."]
    last, notes, tracks = len(neck.spaces) - 1, list(neck.notes), []
    values = neck.read(frames, base)
    body = neck.posed(values)
    driven = ~np.isnan(rotations).any(axis=1, keepdims=True)
    bending = neck.bending if neck_share else []
    shares = [neck_share / len(bending) if index in bending else 0 for index in range(last + 1)]
    bent = chain.bend(body, np.where(driven, rotations, IDENTITY), shares)

    pivot_offsets = _nape_offsets(skeleton, neck, body, bent)
    if pivot_offsets is not None and translations is None:
        tracks = neck.spaces[last].offset_tracks(np.where(driven, pivot_offsets, np.nan), frames, base)
    if translations is not None:
        translations, head = translations * skeleton.orientation.metre, neck.spaces[last].moves.name
        if (movable := neck.movable()) is not None:
            offsets = chain.offsets(body, bent, translations, movable) + (0 if pivot_offsets is None else pivot_offsets)
            tracks = neck.spaces[movable].offset_tracks(offsets, frames, base)
        elif 0 in neck.bending:
            bent, bending = chain.lean(body, bent, translations), sorted({0, *bending})
            driven |= ~np.isnan(translations).any(axis=1, keepdims=True)
            notes.append(f'"{head}" and its neck cannot slide, so the neck leans towards where the head went.')
        else:
            notes.append(f'The head turns in place: "{head}" is connected to its parent, or its location is held.')

    for index in (*bending, last):
        space = neck.spaces[index]
        tracks += space.rotation_tracks(np.where(driven, bent[index].rotations, np.nan), values[index])
        if limit := limit_of(space.moves):
            notes.append(f'"{space.moves.name}" turns only as far as its constraint "{limit}" allows.')
    return tracks, notes


def read_head_motion(skeleton: Skeleton, frames: Floats, evaluate: Base, base: Base) -> tuple[Floats, Floats]:
    """The rotations (S, 4) and translations (S, 3) that `evaluate` adds to `base`; NaN if it adds none."""
    rotations, translations = unmeasured(len(frames), 4), unmeasured(len(frames), 3)
    neck = _neck_of(skeleton)
    if isinstance(neck, str):
        return rotations, translations
    before, after = neck.read(frames, base), neck.read(frames, evaluate)
    body, bent = neck.posed(before), neck.posed(after)
    if any(map(differ, before, after)):
        rotations = chain.added_rotations(body, bent)
    if (movable := neck.movable()) is not None:
        space = neck.spaces[movable]
        start, end = (space.read("location", frames, source) for source in (base, evaluate))
        pivot_offsets = _nape_offsets(skeleton, neck, body, bent)
        offsets = space.offsets(end - start) - (0 if pivot_offsets is None else pivot_offsets)
        if np.abs(offsets).max(initial=0) > _NO_TRANSLATION * skeleton.orientation.metre:
            translations = chain.added_translations(body, bent, offsets, movable) / skeleton.orientation.metre
    return rotations, translations


def head_pose(skeleton: Skeleton, frames: Floats, source: Base) -> tuple[Floats, Floats]:
    """The head's rotations (S, 4) and positions (S, 3) under some animation. One that cannot be keyed is still."""
    neck = _neck_of(skeleton)
    if isinstance(neck, str):
        return np.tile(IDENTITY, (len(frames), 1)), np.zeros((len(frames), 3))
    posed = neck.posed(neck.read(frames, source))
    global_rotations, positions = chain.global_rotations(posed), posed[0].pivot + chain.reach(posed)
    if (movable := neck.movable()) is not None:
        offsets = neck.spaces[movable].positions(frames, source) - posed[movable].pivot
        positions += rotate(global_rotations[movable - 1], offsets) if movable else offsets
    return global_rotations[-1], positions


def _nape_offsets(
    skeleton: Skeleton, neck: _Neck, body: list[chain.ChainJoint], bent: list[chain.ChainJoint]
) -> Floats | None:
    """The offsets (S, 3) that keep a head in place as it turns, if it is an object with its origin far away."""
    head, orientation = neck.spaces[-1], skeleton.orientation
    if head.joint.bone or len(body) > 1 or neck.movable() is None:
        return None
    nape = orientation.nape @ skeleton.axes
    if np.linalg.norm(nape - head.pivot) < _FAR_ORIGIN * orientation.metre:
        return None
    return head.pivot_offsets(nape, body[0].rotations, bent[0].rotations)


def _neck_of(skeleton: Skeleton) -> _Neck | str:
    """The chain, or why the head cannot be keyed."""
    return cache.derived(skeleton, "neck", lambda: _find_neck(skeleton))


def _find_neck(skeleton: Skeleton) -> _Neck | str:
    head, axes = skeleton.head, skeleton.axes
    if not head:
        return "no bone carries the face. Choose the head under Head and Eyes"
    control = control_of(head)
    if cause := obstacle(control, control.rotation):
        return cause
    necks, notes = [], []
    for neck in skeleton.necks:
        keyed = control_of(neck)
        if keyed == control or neck not in head.lineage():
            notes.append(f'The head makes the whole turn: "{head.name}" does not hang from "{neck.name}".')
        elif cause := obstacle(keyed, keyed.rotation):
            notes.append(f"The head turns without its neck: {cause}.")
        else:
            necks.append(neck)

    # Controls that hang from one another pass rotation down their own chain, not that of the bones that copy them.
    moved = {control_of(joint): joint for joint in (*necks, head)}
    by_controls = bool(necks) and control_of(necks[0]) in control.lineage()
    lineage = list(control.lineage() if by_controls else head.lineage())
    first = control_of(necks[0]) if by_controls else [*necks, head][0]
    path = lineage[lineage.index(first) :: -1]
    keyed_path = [control_of(joint) if joint in moved.values() else joint for joint in path]
    spaces = [skeleton.spaces(joint, moved.get(joint, joint)) for joint in keyed_path]
    bending = [index for index, joint in enumerate(keyed_path[:-1]) if joint in moved]
    pivots: list[Floats] = [space.moves.pivot() @ axes for space in spaces]
    return _Neck(spaces, [inherited_share(joint) for joint in path], bending, notes, pivots)

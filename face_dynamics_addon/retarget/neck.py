"""Sharing a head's motion among the joints of its neck, and reading it back."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...core.geometry.rotation_modes import IDENTITY
from ...core.geometry.rotations import rotate
from ...core.retarget import chain
from ...core.takes.take import unmeasured
from ..scene.animation.tracks import Base, Track
from ..scene.armature.constraints import control_of, follows, limit_of, obstacle
from .handles import Handle, differ
from .skeleton import Skeleton

_FAR_ORIGIN = 0.2  # Metres of a real head. An object whose origin is further from its nape turns about the nape.
_NO_SHIFT = 1e-5  # Metres


@dataclass(frozen=True, eq=False)
class HeadPose:
    """In the head's axes at rest."""

    attitudes: Floats
    """(S, 4)"""
    places: Floats
    """(S, 3): of its pivot."""


@dataclass(frozen=True, eq=False)
class _Neck:
    """Every joint from the base of the neck to the head, which is last."""

    handles: list[Handle]
    follows: list[float]
    """The share of its parent's rotation that each inherits."""
    bending: list[int]
    """The joints of the neck that can be keyed."""
    notes: list[str]

    def read(self, frames: Floats, source: Base) -> list[Floats]:
        """The values (S, 3 or 4) of each joint's rotation property."""
        return [handle.read(handle.joint.rotation, frames, source) for handle in self.handles]

    def posed(self, values: list[Floats]) -> list[chain.ChainJoint]:
        """The chain as it stands with the values that `read` gives."""
        joints = zip(self.handles, values, self.follows, strict=True)
        return [
            chain.ChainJoint(each.moves.pivot() @ each.axes, each.turns(held), share) for each, held, share in joints
        ]

    def slider(self) -> int | None:
        """The joint nearest to the head whose location moves it."""
        for index in (len(self.handles) - 1, *reversed(self.bending)):
            joint, moves = self.handles[index].joint, self.handles[index].moves
            if joint == moves and not joint.connected and not obstacle(joint, "location"):
                return index
        return None


def head_tracks(
    skeleton: Skeleton, neck_share: float, frames: Floats, turns: Floats, shifts: Floats | None, base: Base
) -> tuple[list[Track], list[str]]:
    """The tracks that add turns (S, 4) and shifts (S, 3) to `base`, and what the user should know of them."""
    neck = _find_neck(skeleton)
    if isinstance(neck, str):
        return [], [f"The head does not move: {neck}."]
    last, notes, tracks = len(neck.handles) - 1, list(neck.notes), []
    values = neck.read(frames, base)
    body = neck.posed(values)
    driven = ~np.isnan(turns).any(axis=1, keepdims=True)
    bending = neck.bending if neck_share else []
    shares = [neck_share / len(bending) if index in bending else 0 for index in range(last + 1)]
    bent = chain.bend(body, np.where(driven, turns, IDENTITY), shares)

    pinning = _pinning(skeleton, neck, body, bent)
    if pinning is not None and shifts is None:
        handle = neck.handles[last]
        tracks = handle.slide_tracks(np.where(driven, pinning, np.nan), handle.read("location", frames, base))
    if shifts is not None:
        shifts, head = shifts * skeleton.orientation.metre, neck.handles[last].moves.name
        if (slider := neck.slider()) is not None:
            handle = neck.handles[slider]
            slides = chain.slides(body, bent, shifts, slider) + (0 if pinning is None else pinning)
            tracks = handle.slide_tracks(slides, handle.read("location", frames, base))
        elif 0 in neck.bending:
            bent, bending = chain.lean(body, bent, shifts), sorted({0, *bending})
            driven |= ~np.isnan(shifts).any(axis=1, keepdims=True)
            notes.append(f'"{head}" and its neck cannot slide, so the neck leans towards where the head went.')
        else:
            notes.append(f'The head turns in place: "{head}" is connected to its parent, or its location is held.')

    for index in (*bending, last):
        handle = neck.handles[index]
        tracks += handle.turn_tracks(np.where(driven, bent[index].turns, np.nan), values[index])
        if limit := limit_of(handle.moves):
            notes.append(f'"{handle.moves.name}" turns only as far as its constraint "{limit}" allows.')
    return tracks, notes


def read_head(skeleton: Skeleton, frames: Floats, evaluate: Base, base: Base) -> tuple[Floats, Floats]:
    """The turns (S, 4) and shifts (S, 3) that `evaluate` adds to `base`; NaN if it adds none."""
    turns, shifts = unmeasured(len(frames), 4), unmeasured(len(frames), 3)
    neck = _find_neck(skeleton)
    if isinstance(neck, str):
        return turns, shifts
    before, after = neck.read(frames, base), neck.read(frames, evaluate)
    body, bent = neck.posed(before), neck.posed(after)
    if any(map(differ, before, after)):
        turns = chain.added_turns(body, bent)
    if (slider := neck.slider()) is not None:
        handle = neck.handles[slider]
        start, end = (handle.read("location", frames, source) for source in (base, evaluate))
        pinning = _pinning(skeleton, neck, body, bent)
        slid = handle.slides(end - start) - (0 if pinning is None else pinning)
        if np.abs(slid).max(initial=0) > _NO_SHIFT * skeleton.orientation.metre:
            shifts = chain.added_shifts(body, bent, slid, slider) / skeleton.orientation.metre
    return turns, shifts


def head_pose(skeleton: Skeleton, frames: Floats, source: Base) -> HeadPose:
    """Where the head is under some animation of its neck. One that cannot be keyed is taken to be still."""
    neck = _find_neck(skeleton)
    if isinstance(neck, str):
        return HeadPose(np.tile(IDENTITY, (len(frames), 1)), np.zeros((len(frames), 3)))
    posed = neck.posed(neck.read(frames, source))
    attitudes, places = chain.attitudes(posed), posed[0].pivot + chain.reach(posed)
    if (slider := neck.slider()) is not None:
        handle = neck.handles[slider]
        slid = handle.places(handle.read("location", frames, source)) - posed[slider].pivot
        places += rotate(attitudes[slider - 1], slid) if slider else slid
    return HeadPose(attitudes[-1], places)


def _pinning(
    skeleton: Skeleton, neck: _Neck, body: list[chain.ChainJoint], bent: list[chain.ChainJoint]
) -> Floats | None:
    """The slides (S, 3) that keep a head in place as it turns, if it is an object with its origin far away."""
    head, orientation = neck.handles[-1], skeleton.orientation
    if head.joint.bone or len(body) > 1 or neck.slider() is None:
        return None
    if np.linalg.norm(orientation.nape - head.joint.pivot()) < _FAR_ORIGIN * orientation.metre:
        return None
    return head.pinning(orientation.nape, body[0].turns, bent[0].turns)


def _find_neck(skeleton: Skeleton) -> _Neck | str:
    """The chain, or why the head cannot be keyed."""
    head, axes = skeleton.head, skeleton.orientation.axes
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
    handles = [Handle(joint, moved.get(joint, joint), axes) for joint in keyed_path]
    bending = [index for index, joint in enumerate(keyed_path[:-1]) if joint in moved]
    return _Neck(handles, [follows(joint) for joint in path], bending, notes)

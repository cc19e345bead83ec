"""One data-block's share of a take, as an action that is laid over the earlier animation, again when that changes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import cast

import numpy as np
from bpy.types import FCurve, NlaStrip, Scene

from ...core.arrays import Floats
from ...core.checksum import digest
from ...core.takes.cleanup import needed_keys
from ..scene.animation import actions, nla, splice
from ..scene.animation.actions import Channelbag, CurvePath
from ..scene.animation.data_paths import name_in
from ..scene.animation.tracks import Base, Track, is_joint
from ..scene.character import mesh_of
from ..scene.clock import time_stretch
from . import take_record
from .animated import AnimatedID, carries_animation
from .base_animation import TakePlayback
from .placement import strip_timing
from .take_record import ChannelRecord, JointMotion, TakeRecord, earlier_clip, is_take, read_record

JointTracks = Callable[[JointMotion, Floats, Base], list[Track]]
"""The tracks that add a motion, at the given frames, to the given animation."""

_FRAME_DIGITS = 3  # Frames that agree to this many decimals are the same frame.


@dataclass(frozen=True, eq=False)
class Keying:
    """Where a take's samples go on the timeline."""

    frames: Floats
    """(S,), rising, in the curves' own time."""
    stretch: float
    """Frames of the curves to one frame of the scene."""
    tolerance: float
    """How far a curve may miss a sample; 0 keeps every one."""
    in_strip: bool
    packed: bool = False
    """Whether dense curves are stored as sampled points, in under a quarter of the memory."""

    @property
    def span(self) -> tuple[int, int]:
        """The whole frames of the curves between which the take lies."""
        return whole_span(self.frames[0], self.frames[-1])

    @property
    def scene_span(self) -> tuple[int, int]:
        """The same in frames of the scene."""
        return whole_span(self.frames[0] / self.stretch, self.frames[-1] / self.stretch)


def whole_span(first: float, last: float) -> tuple[int, int]:
    """The nearest whole frames that enclose these two, but for rounding errors."""
    return int(np.floor(round(first, _FRAME_DIGITS))), int(np.ceil(round(last, _FRAME_DIGITS)))


def scene_reach(scene: Scene) -> tuple[int, int]:
    """The scene's range, in frames of the curves."""
    return whole_span(scene.frame_start * time_stretch(scene), scene.frame_end * time_stretch(scene))


@dataclass
class TakeAction:
    """A take's action, open for changes."""

    animated: AnimatedID
    bag: Channelbag
    record: TakeRecord

    @property
    def earlier(self) -> Channelbag | None:
        """The action that belongs under it. At the bottom of a pile of takes, that is the user's own as it is now."""
        stored = earlier_clip(self.bag, self.record)
        if self.record.in_strip or is_take(stored) or carries_animation(map(actions.bag_of, self.strips)):
            return stored
        return self.animated.user_bag()

    @property
    def strips(self) -> list[NlaStrip]:
        """The live strips under it."""
        return list(takewhile(lambda strip: actions.bag_of(strip) != self.bag, self.animated.source()[1]))

    @property
    def joints(self) -> list[CurvePath]:
        """The channels that it adds to: those of bones and objects, and the keys and properties of poses."""
        channels = self.record.channels.items()
        return [channel for channel, each in channels if each.driven and (each.added or is_joint(channel[0]))]

    def is_stale(self) -> bool:
        """Whether anything under it has changed since it was written."""
        known = {channel for channel, each in self.record.channels.items() if each.under}
        moved = self.earlier != earlier_clip(self.bag, self.record)
        return moved or not known.issuperset(actions.live_curves(self.earlier)) or self.has_new_base()

    def has_new_base(self) -> bool:
        """Whether the curves, strips or rest pose under it have changed."""
        return self.record.made_from != self._made_from()

    def write(self, tracks: list[Track], keying: Keying, playback: TakePlayback, reach: tuple[int, int]) -> None:
        """Fill a new action with the tracks and, unless it is for a strip, with all else that plays."""
        for track in tracks:
            unkeyed = playback.unkeyed(self.animated.owner, (track.path, track.index))
            self.record.channels[track.path, track.index] = ChannelRecord(unkeyed, driven=True, added=track.adds)
        self._carry()
        lay = self._layer(playback, reach)
        for track in tracks:
            lay(track, _keys(track, keying))
        self.seal(edited=False, points=self.joint_points())

    def update(self, scene: Scene, reach: tuple[int, int], joint_tracks: JointTracks) -> None:
        """Lay the take over what is under it now. The user's edits to the take stay."""
        owner, record = self.animated.owner, self.record
        edited = actions.bag_fingerprint(self.bag) != record.fingerprint
        unkeyed = self.animated.unkeyed()
        for channel in record.unkeyed.keys() & unkeyed.keys():
            record.channels[channel].unkeyed = unkeyed[channel]
        take_record.set_earlier(self.bag.action, record, self.earlier)
        playback = TakePlayback(scene, {} if record.in_strip else {owner: self.bag})
        self._carry()
        lay, under, (first, last) = self._layer(playback, reach), self.under(), self._span
        for channel, curve in actions.live_curves(self.bag).items():
            each = record.channels.get(channel)
            if not each or not each.driven or each.added or is_joint(channel[0]) or record.in_strip:
                continue
            if each.under != under(channel) and each.written == self.outside(curve):
                frames = np.union1d(actions.polyline(curve)[:, 0].clip(first, last), [first, last])
                track = Track(owner, *channel, frames, curve.group.name if curve.group else "", "")
                lay(track, (frames, actions.evaluate_curve(curve, frames)))
        points, earlier = self._update_joints(lay, playback, joint_tracks), actions.live_curves(self.earlier)
        for channel, each in record.channels.items():  # also those that stay as the user has edited them
            if not each.under and channel in earlier:
                each.under = under(channel)
        self.seal(edited, points)

    def under(self) -> Callable[[CurvePath], str]:
        """A function that gives the fingerprint of what is under a channel now."""
        curves, strips = actions.live_curves(self.earlier), [] if self.record.in_strip else self.strips
        in_strips, stamp = nla.channels_of(strips), _strips_fingerprint(strips)
        return lambda each: actions.curve_fingerprint(curves[each]) if each in curves else stamp * (each in in_strips)

    def outside(self, curve: FCurve) -> str:
        """The fingerprint of a curve's keyframes before and after the take."""
        points, (first, last) = actions.read_points(curve), self._span
        return digest(points[(points[:, 0] < first) | (points[:, 0] > last)])

    def joint_points(self) -> dict[CurvePath, Floats]:
        """The joints' curves as polylines (P, 2)."""
        curves = actions.live_curves(self.bag)
        return {channel: actions.polyline(curves[channel]) for channel in self.joints if channel in curves}

    def seal(self, edited: bool, points: dict[CurvePath, Floats]) -> None:
        """Store the record as up to date. `points` are the joints' curves without the user's edits."""
        if not edited:
            self.record.fingerprint = actions.bag_fingerprint(self.bag)
        self.record.made_from = self._made_from()
        take_record.write_points(self.bag.action, self.record, points)
        take_record.write_record(self.bag.action, self.record)

    @property
    def _span(self) -> tuple[int, int]:
        assert self.record.span
        return self.record.span

    def _made_from(self) -> str:
        obj, earlier, joints = self.animated.obj, self.earlier, self.joints
        if self.record.in_strip and not joints:
            return ""
        animated = actions.live_curves(earlier).keys() | nla.channels_of(self.strips)
        unkeyed = self.record.unkeyed | self.animated.unkeyed()
        rest: list[object] = [np.array(unkeyed[channel], np.float32) for channel in joints if channel not in animated]
        for name in dict.fromkeys(name_in(path) for path, _ in joints if is_joint(path)):
            if name and (bone := obj.pose.bones.get(name)):
                rest += [bone.rotation_mode, np.array(bone.bone.matrix_local, np.float32)]
            elif not name:  # A vertex shows a transform that was applied, or a new origin.
                rest += [obj.rotation_mode, np.array(obj.matrix_parent_inverse, np.float32)]
                rest += [vertex.co[:] for vertex in mesh_of(obj).vertices[:1]] if obj.type == "MESH" else []
        timing = strip_timing(self.animated.source()[1], self.bag) if self.record.in_strip else None
        return digest(earlier and actions.bag_fingerprint(earlier), _strips_fingerprint(self.strips), timing, *rest)

    def _carry(self) -> None:
        """Copy the earlier curves of the channels that the take does not drive, unless they were edited here."""
        channels, earlier = self.record.channels, self.earlier
        theirs, ours = actions.curves_by_channel(earlier), actions.curves_by_channel(self.bag)
        inherited = record.unkeyed if (record := read_record(earlier)) else {}
        for channel in dict.fromkeys([*theirs, *channels]):
            each = channels.setdefault(channel, ChannelRecord())
            if each.driven:
                continue
            each.unkeyed = inherited.get(channel)
            under, present = (_fingerprint(curves.get(channel)) for curves in (theirs, ours))
            if under != each.under and present == each.written:
                if channel in ours:
                    actions.remove_curve(self.bag, ours[channel])
                each.under = under
                each.written = _fingerprint(actions.copy_curve(theirs[channel], self.bag)) if under else ""

    def _layer(self, playback: TakePlayback, reach: tuple[int, int]) -> Callable[[Track, splice.Points], FCurve]:
        """A function that writes a channel's keys, with what is under them on all other frames.

        `reach` is the range of frames over which earlier animation that has no end, such as a cycle, is carried over.
        """
        curves, strips = actions.live_curves(self.earlier), [] if self.record.in_strip else self.strips
        in_strips, under, (first, last) = nla.channels_of(strips), self.under(), self._span
        ends = [*reach, *(frame for strip in strips for frame in (strip.frame_start, strip.frame_end))]

        def lay(track: Track, keys: splice.Points) -> FCurve:
            channel = track.path, track.index
            if channel in curves:
                curve = splice.write_into(self.bag, track, keys, curves[channel], reach)
            elif channel in in_strips:  # A curve hides the NLA on every frame, so it has to repeat it around the take.
                around = np.r_[
                    splice.whole_frames(min(ends) - 1, first - 1), splice.whole_frames(last + 1, max(ends) + 1)
                ]
                values = playback.below(self.animated.owner, self.bag, channel, around)
                curve = splice.write_between(self.bag, track, keys, (around, values))
            else:
                curve = actions.write_curve(self.bag, track.path, *keys, track.index, track.group)
            if self.record.packed and actions.is_polyline(curve):
                actions.pack_curve(curve)
            each = self.record.channels[channel]
            each.under, each.written, each.keyframes = under(channel), self.outside(curve), len(curve.keyframe_points)
            return curve

        return lay

    def _update_joints(
        self, lay: Callable[[Track, splice.Points], FCurve], playback: TakePlayback, joint_tracks: JointTracks
    ) -> dict[CurvePath, Floats]:
        """Add the take's motion to the joints' animation as it is now, and then the user's edits to that."""
        record, owner = self.record, self.animated.owner
        written, motion = take_record.read_points(self.bag.action, record), take_record.read_motion(self.bag.action)
        if not motion:
            return written
        timing = strip_timing(self.animated.source()[1], self.bag) if record.in_strip else None
        found = joint_tracks(motion, timing.place(motion.frames) if timing else motion.frames, playback.base)
        holders = {name_in(path) for path, _ in self.joints}
        tracks = [track for track in found if track.owner == owner and name_in(track.path) in holders]
        keying = Keying(motion.frames, 1, record.tolerance, record.in_strip)
        curves, fresh = actions.curves_by_channel(self.bag), {(track.path, track.index) for track in tracks}
        posed = {name_in(path) for path, _ in fresh}
        for channel in self.joints:  # such as the quaternion of a bone that now has Euler angles
            if channel not in fresh and is_joint(channel[0]) and name_in(channel[0]) in posed:
                if channel in curves:
                    actions.remove_curve(self.bag, curves[channel])
                record.channels[channel] = ChannelRecord()
                written.pop(channel, None)
        for track in tracks:
            channel = track.path, track.index
            each, curve = record.channels.setdefault(channel, ChannelRecord()), curves.get(channel)
            if each.driven and (not curve or curve.mute):
                continue
            before, now = written.get(channel), actions.polyline(curve) if curve else None
            record.channels[channel] = replace(
                each, driven=True, added=track.adds, unkeyed=playback.unkeyed(owner, channel)
            )
            written[channel] = actions.polyline(lay(track, _keys(track, keying)))
            if before is not None and now is not None and not np.array_equal(before, now):
                frames = np.unique(np.vstack([before, now, written[channel]])[:, 0])
                new, edit, old = (np.interp(frames, *points.T) for points in (written[channel], now, before))
                actions.write_curve(self.bag, track.path, frames, new + edit - old, track.index, track.group)
        self._carry()
        return written


def write_action(
    animated: AnimatedID,
    take: str,
    title: str,
    tracks: list[Track],
    keying: Keying,
    motion: JointMotion | None,
    playback: TakePlayback,
    reach: tuple[int, int],
) -> Channelbag:
    """A new action for the tracks, not yet playing."""
    bag = actions.new_bag(animated.owner, f"{title} {animated.obj.name}{' Keys' if animated.kind == 'KEYS' else ''}")
    bag.action.use_fake_user = True
    record = TakeRecord(
        take, span=keying.span, in_strip=keying.in_strip, tolerance=keying.tolerance, packed=keying.packed
    )
    take_record.set_earlier(bag.action, record, None if keying.in_strip else actions.playing(animated.owner))
    if motion and any(track.is_added for track in tracks):
        take_record.write_motion(bag.action, motion)
    TakeAction(animated, bag, record).write(tracks, keying, playback, reach)
    return bag


def playing_actions(animated: AnimatedID) -> list[TakeAction]:
    """The takes' actions that play on a data-block, and those that they are laid over, each after what is under it."""
    active, strips = animated.source()
    chains = (reversed(take_record.chain(top)) for top in (*map(actions.bag_of, strips), active))
    bags = dict.fromkeys(bag for each in chains for bag in each)
    return [TakeAction(animated, bag, record) for bag in bags if (record := read_record(bag))]


def _fingerprint(curve: FCurve | None) -> str:
    return actions.curve_fingerprint(curve) if curve else ""


def _strips_fingerprint(strips: list[NlaStrip]) -> str:
    bags = (cast(Channelbag, actions.bag_of(strip)) for strip in strips)
    return digest(*map(nla.strip_fingerprint, strips), *map(actions.bag_fingerprint, bags))


def _keys(track: Track, keying: Keying) -> splice.Points:
    """The track's keyframes, held out to the take's first and last whole frames."""
    known = ~np.isnan(track.values)
    frames, values = keying.frames[known], track.values[known]
    if keying.tolerance:  # For a bone, whose units may be anything, it is a share of the range.
        scale = 1 if actions.split_key_path(track.path) else min(1, float(np.ptp(values)))
        needed = needed_keys(frames, values, keying.tolerance * scale)
        frames, values = frames[needed], values[needed]
    first, last = keying.span
    if first == last:
        return np.array([first], float), values[:1]
    margin = 10.0**-_FRAME_DIGITS
    inside = (frames > first + margin) & (frames < last - margin)
    return np.concatenate([[first], frames[inside], [last]]), np.concatenate([values[:1], values[inside], values[-1:]])

"""Writing one data-block's share of a take into an action of its own."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...core.takes.cleanup import needed_keys
from . import actions, layers, splice
from .actions import Clip
from .playback import Playback
from .take_parts import Player
from .take_record import ALL_FRAMES, Record, read_record, write_record
from .tracks import Track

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


def write_action(
    player: Player,
    take: str,
    title: str,
    tracks: list[Track],
    keying: Keying,
    playback: Playback,
    reach: tuple[int, int],
) -> Clip:
    """A new action, not yet playing, with the tracks. Unless it is for a strip, it carries over all else that plays.

    `reach` is the range of frames over which earlier animation that has no end, such as a cycle, is carried over.
    """
    owner = player.owner
    earlier = None if keying.in_strip else actions.playing(owner)
    inherited = read_record(earlier)
    record = Record(take, covered=inherited.covered, unkeyed=inherited.unkeyed) if inherited else Record(take)
    clip = actions.new_clip(owner, f"{title} {player.obj.name}{' Keys' if player.kind == 'KEYS' else ''}")
    clip.action.use_fake_user = True

    replaced = {(track.path, track.index) for track in tracks}
    for curve in actions.curves(earlier):
        if (curve.data_path, curve.array_index) not in replaced:
            actions.copy_curve(curve, clip)

    curves = actions.live_curves(earlier)
    strips = [] if keying.in_strip else layers.live_strips(owner)
    in_strips = layers.channels_of(strips)
    ends = [*reach, *(frame for strip in strips for frame in (strip.frame_start, strip.frame_end))]
    for track in tracks:
        channel, keys = (track.path, track.index), _keys(track, keying)
        record.unkeyed[channel] = playback.unkeyed(owner, channel)
        if channel in curves:
            curve = splice.write_into(clip, track, keys, curves[channel], reach)
            record.covered.setdefault(channel, []).append(keying.span)
        elif channel in in_strips:  # A curve hides the NLA on every frame, so it has to repeat it around the take.
            first, last = keying.span
            around = np.r_[splice.whole_frames(min(ends) - 1, first - 1), splice.whole_frames(last + 1, max(ends) + 1)]
            curve = splice.write_between(clip, track, keys, (around, playback.evaluate(owner, *channel, around)))
            record.covered[channel] = [ALL_FRAMES]
        else:
            curve = actions.write_curve(clip, track.path, *keys, track.index, track.group)
            record.covered[channel] = [ALL_FRAMES]
        if keying.packed and actions.is_polyline(curve):
            actions.pack_curve(curve)

    record.fingerprint = actions.clip_fingerprint(clip)
    write_record(clip.action, record, earlier)
    return clip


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

"""Reading and arranging NLA tracks and strips."""

from collections.abc import Iterable, Iterator
from typing import Any, cast

from bpy.types import ID, Action, AnimData, NlaStrip, NlaTrack

from ....core.checksum import digest
from . import actions
from .actions import Channelbag, CurvePath, animation_of, curve_fingerprint, settings_of

_STRIP_SETTINGS = (
    "use_sync_length", "action_frame_start", "action_frame_end", "scale", "repeat", "frame_start_ui", "use_reverse",
    "extrapolation", "blend_type", "use_auto_blend", "blend_in", "blend_out", "mute",
)  # fmt: skip


def channels_of(strips: list[NlaStrip]) -> set[CurvePath]:
    """All that the strips animate."""
    return {channel for strip in strips for channel in actions.live_curves(actions.bag_of(strip))}


def is_blended(owner: ID) -> bool:
    """Whether the active action is mixed with the NLA, instead of replacing it channel by channel."""
    animation = actions.animation_of(owner)
    if not animation or not animation.use_nla or not animation.nla_tracks:
        return False
    mixing = animation.action_blend_type, animation.action_influence, animation.action_extrapolation
    return mixing != ("REPLACE", 1, "HOLD")


def add_strip(owner: ID, bag: Channelbag, first: float, last: float, above: NlaTrack | None = None) -> NlaStrip:
    """Play the bag's frames from `first` to `last` where they are, and nowhere else, on a new track.

    That lies on top, or directly `above` another.
    """
    animation = cast(Any, owner).animation_data_create()
    for other in animation.nla_tracks if not animation.use_nla else ():  # These stay silent.
        other.mute = True
    animation.use_nla = True
    track = animation.nla_tracks.new(prev=above)
    track.name = bag.action.name
    strip = track.strips.new(bag.action.name, int(first), bag.action)
    actions.assign(strip, bag)
    strip.use_sync_length = False
    for _ in range(2):  # Each end limits the other.
        strip.action_frame_start, strip.action_frame_end = first, max(last, first + 1)
    strip.frame_start_ui = first
    strip.extrapolation = "NOTHING"
    return cast(NlaStrip, strip)


def push_down(owner: ID, reach: tuple[float, float], above: NlaTrack | None = None) -> None:
    """Move the active action to a strip that plays the same within `reach`, and leave a plain, empty layer on top."""
    animation = actions.animation_of(owner)
    if not animation:
        return
    if bag := actions.playing(owner):
        blended = is_blended(owner)
        first, last = cast(tuple[float, float], bag.action.frame_range)
        extrapolation = animation.action_extrapolation if blended else "HOLD"
        if extrapolation != "NOTHING":  # Cycles go on beyond the keyframes.
            first, last = min(first, reach[0]) if extrapolation == "HOLD" else first, max(last, reach[1])
        strip = add_strip(owner, bag, first, last, above)
        strip.extrapolation = extrapolation
        if blended:
            strip.blend_type, strip.influence = animation.action_blend_type, animation.action_influence
            if animation.action_influence < 1:
                strip.use_animated_influence = True  # This keys the influence that it has.
        actions.play(owner, None)
    animation.action_blend_type, animation.action_influence, animation.action_extrapolation = "REPLACE", 1, "HOLD"


def pull_up(owner: ID, track: NlaTrack) -> None:
    """Undo `push_down`: make the track's one strip the active action again, and delete the track."""
    animation, (strip,) = actions.animation_of(owner), track.strips
    actions.play(owner, actions.bag_of(strip))
    animation.action_blend_type, animation.action_extrapolation = strip.blend_type, strip.extrapolation
    animation.action_influence = strip.influence if strip.use_animated_influence else 1
    animation.nla_tracks.remove(track)


def can_lift(track: NlaTrack) -> bool:
    """Whether `lift` would lose nothing of the track."""
    keyed = any(strip.modifiers or strip.fcurves or strip.strips for strip in track.strips)
    return not keyed and not (track.id_data.override_library and track.is_override_data)


def lift(owner: ID, track: NlaTrack, above: NlaTrack) -> None:
    """Make a track again above another. Python cannot move a track, nor add one at the bottom."""
    tracks = actions.animation_of(owner).nla_tracks
    new, name = tracks.new(prev=above), track.name
    for strip in track.strips:
        copy = new.strips.new(strip.name, int(strip.frame_start), cast(Action, strip.action))
        actions.assign(copy, actions.bag_of(strip))
        settings = actions.settings_of(strip)
        for setting in (*_STRIP_SETTINGS, *_STRIP_SETTINGS):  # Some limit others.
            setattr(copy, setting, settings[setting])
    new.mute, new.lock = track.mute, track.lock
    tracks.remove(track)
    new.name = name


def remove_strips(animation: AnimData, bag: Channelbag) -> None:
    """Delete the bag's strips, and the tracks that they leave empty."""
    for track in list(animation.nla_tracks):
        found = [strip for strip in track.strips if strip.action == bag.action]
        if found and len(found) == len(track.strips):
            animation.nla_tracks.remove(track)
        else:
            for strip in found:
                track.strips.remove(strip)


def _unmuted(holder: NlaTrack | NlaStrip) -> Iterator[NlaStrip]:
    for strip in holder.strips:
        if not strip.mute:
            yield from [strip] if strip.action else _unmuted(strip)


def playing_strips(tracks: list[NlaTrack]) -> list[NlaStrip]:
    """The tracks' strips that are not muted, from the bottom up."""
    return [strip for track in tracks for strip in _unmuted(track)]


def animated_channels(owner: ID) -> set[CurvePath]:
    """All that the data-block's NLA animates."""
    return channels_of(playing_strips(live_tracks(owner)))


def tracks(owner: ID | None) -> list[NlaTrack]:
    """The NLA tracks of a data-block, from the bottom up."""
    animation = animation_of(owner)
    return list(animation.nla_tracks) if animation else []


def unmuted(among: list[NlaTrack]) -> list[NlaTrack]:
    """Those of the tracks that play while the NLA is on."""
    return [track for track in among if track.is_solo] or [track for track in among if not track.mute]


def live_tracks(owner: ID | None) -> list[NlaTrack]:
    """The NLA tracks that play."""
    animation = animation_of(owner)
    return unmuted(tracks(owner)) if animation and animation.use_nla else []


def strips_in(among: Iterable[NlaTrack]) -> list[NlaStrip]:
    """The tracks' strips that play an action, those inside meta strips too."""
    found = [strip for track in among for strip in track.strips]
    for strip in found:  # The list grows as it is walked.
        found.extend(strip.strips)
    return [strip for strip in found if strip.action]


def strips(owner: ID | None) -> list[NlaStrip]:
    """All of a data-block's `strips_in` its tracks."""
    return strips_in(tracks(owner))


def has_solo_track(owner: ID) -> bool:
    """Whether an NLA track plays alone, which silences the active action too."""
    animation = animation_of(owner)
    return bool(animation and animation.use_nla and any(track.is_solo for track in animation.nla_tracks))


def strip_fingerprint(strip: NlaStrip) -> str:
    """Text that changes with a strip's place, timing and blending, but not with its action."""
    settings = {name: value for name, value in settings_of(strip).items() if "slot" not in name and name != "action"}
    for name, keyed in (("influence", strip.use_animated_influence), ("strip_time", strip.use_animated_time)):
        curve = strip.fcurves.find(name) if keyed else None  # Otherwise Blender sets the value at each frame.
        settings[name] = curve and curve_fingerprint(curve)
    return digest(settings, [settings_of(modifier) for modifier in strip.modifiers])

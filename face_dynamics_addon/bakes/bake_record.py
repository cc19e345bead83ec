"""What a bake remembers. The record is kept on the bake's action, which is local data even on an override."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import dropwhile
from typing import Any, cast

import bpy
from bpy.types import Action, Key, NlaTrack, Object

from ...core.errors import FaceDynamicsError, require_readable
from ..scene.animation import actions, nla
from ..scene.animation.actions import Channelbag
from ..scene.character import character_meshes, existing_keys, keys_of, mesh_of

FORMAT_VERSION = 2

_RECORD = "face_dynamics_bake"
_SOURCE = "face_dynamics_source"
_KEPT = "face_dynamics_kept"


@dataclass
class BakeRecord:
    """All that is needed to go from a bake to its source and back."""

    fingerprints: list[str]  # of the curves as they were baked, sorted
    baked: list[str]  # the keys that were given a curve
    held: dict[str, float]  # sliders that have no curve, as the bake shows them
    controls: dict[str, Any] = field(default_factory=dict)  # the fields of the `Controls` that made it
    showing: bool = False  # whether the shape keys were left set up for the bake
    source_slot: int = 0
    source_had_fake_user: bool = False
    use_nla: bool = True
    sliders: dict[str, float] = field(default_factory=dict)  # as the source had them
    muted_drivers: list[str] = field(default_factory=list)
    # What the source was made of, as `staleness.source_fingerprint`. Version 1 has none, and counts as out of date.
    made_from: str = ""
    # The fingerprint of the samples and shapes that the solver was given. Fewer edits change it, but it is slower.
    inputs: str = ""
    # For a bake that the user pushed down: its NLA track and those above, which are muted while the source shows.
    muted_tracks: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class SourceAnimation:
    """What a mesh's shape keys play when their bake does not."""

    bag: Channelbag | None
    tracks: list[NlaTrack]  # those that play
    drivers: list[str]  # the keys whose drivers are muted only for the bake's sake
    sliders: Callable[[], dict[str, float]]  # reads the values of those that the bake has moved


def find_bake(obj: Object) -> Action | None:
    """The object's current bake: the one that plays or, while the source shows, the one that it points to."""
    keys = keys_of(obj)
    found = (getattr(keys.animation_data, "action", None), pointed_bake(obj)) if keys else ()
    return next((action for action in found if action and action.get(_RECORD) is not None), None)


def is_baked(obj: Object) -> bool:
    """Whether the object's bake is what plays, as the active action or pushed down. Cheap enough for a panel."""
    bake, keys = find_bake(obj), keys_of(obj)
    strips = nla.strips_in(nla.live_tracks(keys))
    return bake is not None and any(each and each.action == bake for each in (actions.playing(keys), *strips))


def is_unlinked(obj: Object) -> bool:
    """Whether the user has unlinked the bake as it showed, so that neither it nor the source plays."""
    bake, keys = find_bake(obj), keys_of(obj)
    if not bake or not keys or obj.library or actions.playing(keys):
        return False
    record = read_record(bake)
    return record.showing and not pushed_tracks(keys, bake, record)


def pushed_tracks(keys: Key, bake: Action, record: BakeRecord) -> list[NlaTrack]:
    """The unmuted NLA tracks that hold the bake and, if it was pushed down as it played, the user's layers above."""

    def holds_bake(track: NlaTrack) -> bool:
        return any(strip.action == bake for strip in nla.strips_in([track]))

    tracks = [track for track in nla.tracks(keys) if not track.mute]
    return list(
        dropwhile(lambda track: not holds_bake(track), tracks) if record.showing else filter(holds_bake, tracks)
    )


def source_of(obj: Object) -> SourceAnimation:
    """The source of a mesh that has shape keys, whichever is showing."""
    keys, bake = existing_keys(obj), find_bake(obj)
    active, animation = actions.playing(keys), actions.animation_of(keys)
    if not bake or not ((record := read_record(bake)).showing or is_baked(obj)):
        return SourceAnimation(active, nla.live_tracks(keys), [], dict)
    pushed = pushed_tracks(keys, bake, record)
    # An action that the user assigns in the bake's place is the new source. One over a pushed-down bake is a layer.
    replaced = active.action != bake and not (pushed and record.showing) if active else not record.showing
    use_nla = record.use_nla if record.showing else bool(animation and animation.use_nla)
    layers = [actions.first_bag(bake), None if replaced else active, *map(actions.bag_of, nla.strips_in(pushed))]
    tracks = nla.unmuted([track for track in nla.tracks(keys) if use_nla and track not in pushed])

    def sliders() -> dict[str, float]:
        baked = {*record.baked, *(name for bag in layers for name in actions.value_curves(bag))}  # as edited too
        moved = (
            each.name for each in keys.key_blocks if each.name in baked or record.held.get(each.name) == each.value
        )
        return {name: record.sliders.get(name, 0.0) for name in moved}

    return SourceAnimation(active if replaced else source_bag(bake, record), tracks, record.muted_drivers, sliders)


def pointed_bake(obj: Object) -> Action | None:
    """The one typed way to read `Object.face_dynamics_bake`."""
    return cast(Action | None, cast(Any, obj).face_dynamics_bake)


def point_to_bake(obj: Object, bake: Action | None) -> None:
    """Have the object keep its bake in the file, and find it while the source shows."""
    cast(Any, obj).face_dynamics_bake = bake
    back_up(obj, bake)


def back_up(obj: Object, bake: Action | None) -> None:
    """Copy the bake's record to the object, if the bake shows. Otherwise the source needs none to be found."""
    backup, shown = cast(Any, obj).face_dynamics_bake_backup, bake if bake and read_record(bake).showing else None
    record, source = (shown[_RECORD], source_action(shown)) if shown else ("", None)
    if (backup.record, backup.source) != (record, source):
        backup.record, backup.source = record, source


def is_deleted(obj: Object) -> bool:
    """Whether the user has deleted the bake's action as it showed."""
    return bool(
        cast(Any, obj).face_dynamics_bake_backup.record and keys_of(obj) and not (obj.library or find_bake(obj))
    )


def stand_in(obj: Object) -> Action:
    """An empty action with the record of the bake that `is_deleted`."""
    backup, keys = cast(Any, obj).face_dynamics_bake_backup, existing_keys(obj)
    action = actions.new_bag(keys, f"{obj.name} Bake").action
    action[_RECORD] = backup.record
    if backup.source:
        action[_SOURCE] = backup.source
    return action


def read_record(bake: Action) -> BakeRecord:
    """The bake's record, which must be one that this version understands."""
    try:
        fields = json.loads(bake[_RECORD])
        require_readable(fields.pop("version"), FORMAT_VERSION, f'The bake "{bake.name}"')
        fields.pop("keys", None)  # see `released_keys`
        return BakeRecord(**fields)
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise FaceDynamicsError(
            f'The custom property "{_RECORD}" of the action "{bake.name}" is damaged. Delete that action, and '
            "assign your own in the Shape Key Editor."
        ) from error


def write_record(bake: Action, record: BakeRecord) -> None:
    """Store the record on the bake."""
    bake[_RECORD] = json.dumps({"version": FORMAT_VERSION, **vars(record)})


def released_keys(bake: Action) -> dict[str, str]:
    """From a record of version 1: each key, with the fingerprint of the curve that it played."""
    read_record(bake)
    return dict(json.loads(bake[_RECORD]).get("keys", {}))


def source_action(bake: Action) -> Action | None:
    """The action that the shape keys played before the bake, if they had one."""
    return cast(Action | None, bake.get(_SOURCE))


def source_bag(bake: Action, record: BakeRecord) -> Channelbag | None:
    """The source action with its slot. A file from before Blender 4.4 gains one slot on opening."""
    action = source_action(bake)
    if action is None:
        return None
    return Channelbag(action, record.source_slot) if record.source_slot >= 0 else actions.first_bag(action)


def protect_source(bake: Action, record: BakeRecord, source: Channelbag | None) -> None:
    """Make the bag the bake's source, with a fake user. An earlier source keeps the one that it was given."""
    if source is None:
        bake.pop(_SOURCE, None)
        return
    record.source_slot = source.slot if actions.SLOTTED else -1
    if source.action != source_action(bake):
        others = _bakes_of(source.action)
        had = read_record(others[0]).source_had_fake_user if others else source.action.use_fake_user
        record.source_had_fake_user = had
        bake[_SOURCE] = source.action
    if not source.action.library:
        source.action.use_fake_user = True


def erase_record(bake: Action, playing: Channelbag | None) -> None:
    """Make the bake an ordinary action. If its source is what now plays, that needs our fake user no longer."""
    source, record = source_action(bake), read_record(bake)
    del bake[_RECORD]
    bake.pop(_SOURCE, None)
    if playing and playing.action == source and not playing.action.library and not _bakes_of(playing.action):
        playing.action.use_fake_user &= record.source_had_fake_user


def fingerprints(bake: Action) -> list[str]:
    """The fingerprints of the bake's curves as they are now, to compare with the record's."""
    return sorted(map(actions.curve_fingerprint, actions.curves(actions.first_bag(bake))))


def mark_kept(bake: Action, obj: Object) -> None:
    """Note whose bake this was. By name, because a pointer would keep a deleted head in the file."""
    bake[_KEPT] = {"version": 1, "object": obj.name, "vertices": len(mesh_of(obj).vertices)}


def kept_bakes(obj: Object) -> list[Action]:
    """The object's earlier bakes that are still in the file. Its vertex count finds them after it is renamed."""

    def is_mine(mark: Any) -> bool:
        if mark["object"] in bpy.data.objects:
            return bool(mark["object"] == obj.name)
        return bool(mark["vertices"] == len(mesh_of(obj).vertices))

    return [action for action in bpy.data.actions if action.get(_KEPT) and is_mine(action[_KEPT])]


def _bakes_of(source: Action) -> list[Action]:
    return [action for action in bpy.data.actions if action.users and source_action(action) == source]


def has_bake(obj: Object) -> bool:
    """Whether the object has a bake, playing or not. Cheap enough for a panel."""
    return find_bake(obj) is not None


def baked_meshes(face: Object) -> list[Object]:
    """The character's meshes that have a bake, less those other than the face that are linked."""
    return [obj for obj in (face, *character_meshes(face)) if has_bake(obj) and (obj == face or not obj.library)]

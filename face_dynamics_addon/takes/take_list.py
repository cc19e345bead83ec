"""A character's takes: adding some, switching between them, and removing one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import cast

import bpy
from bpy.types import Object, Scene

from ...core.errors import FaceDynamicsError
from ...core.numbering import numbered
from ...core.takes.metadata import TakeMetadata
from ..bakes import bake_record, baking
from ..properties.takes import FORMAT_VERSION, ListedTake, take_settings
from ..scene import sounds
from ..scene.animation import actions, nla
from ..scene.animation.actions import Clip
from ..scene.animation.tracks import Track
from ..scene.clock import time_stretch
from ..scene.copies import own_meshes
from . import rest_track
from .animated import NO_TAKE, AnimatedID, animated_ids, carries_animation, clip_of_part, new_name, require_local
from .base_animation import TakePlayback
from .layering import update_actions
from .placement import take_timing
from .strips import live_takes
from .take_record import JointMotion, is_take, read_metadata, read_record, write_metadata
from .upgrade import upgrade_takes
from .writing import Keying, playing_actions, whole_span, write_action


@dataclass(frozen=True, eq=False)
class ImportPlan:
    """A take that is ready to be written."""

    title: str
    tracks: dict[AnimatedID, list[Track]]
    keying: Keying
    sheet: TakeMetadata
    motion: JointMotion | None = None


def is_stale(face: Object, _scene: Scene) -> bool:
    """Whether the animation under the takes that play has changed since they were laid over it."""
    found = (each for player in animated_ids(face) for each in playing_actions(player))
    misplaced = (player.is_out_of_place(take_settings(face).current) for player in animated_ids(face))
    return any(misplaced) or any(each.record.span and each.is_stale() for each in found)


def update_takes(face: Object, scene: Scene) -> list[str]:
    """Lay the takes that play over the user's animation as it is now. Returns notes for the user."""
    upgrade_takes(face, scene)
    if not is_stale(face, scene):
        return []
    for player in animated_ids(face):
        player.check()
    with baking.source_shown(face) as notes:
        notes += own_meshes(face)
        for player in animated_ids(face):
            player.remember(take_settings(face).current)
        current = take_settings(face).current
        for player in animated_ids(face):
            if player.is_out_of_place(current):
                player.show(current, current)
        notes += update_actions(face, scene, current, _reach(scene))
    return notes


def frame_span(face: Object, scene: Scene, name: str) -> tuple[int, int]:
    """The whole frames of the scene between which a take plays now."""
    listed = find_take(face, name)
    sheet = read_metadata(listed.sheet)
    if not sheet:
        return scene.frame_start, scene.frame_end
    first, last = take_timing(face, listed.name).extent(sheet.frames)
    return whole_span(first / time_stretch(scene), last / time_stretch(scene))


def check_plans(face: Object, arrivals: Sequence[ImportPlan]) -> None:
    """Raise if `add_takes` could not do all of its work."""
    require_local(face)
    for player in (*animated_ids(face), *_driven(arrivals)):
        player.check()


def add_takes(face: Object, scene: Scene, arrivals: Sequence[ImportPlan]) -> tuple[list[str], list[str]]:
    """List the takes, each laid over what plays now. Returns their names for `show_take`, and notes for the user."""
    driven = _driven(arrivals)
    meshes = [player.obj for player in driven if player.kind != "OBJECT" and player.obj.type == "MESH"]
    notes = baking.show_source(face) + own_meshes(face, meshes)
    scene.frame_start = min(scene.frame_start, *(arrival.keying.scene_span[0] for arrival in arrivals))
    scene.frame_end = max(scene.frame_end, *(arrival.keying.scene_span[1] for arrival in arrivals))
    reach = _reach(scene)
    everyone = list(dict.fromkeys([*animated_ids(face), *driven]))
    for player in everyone:
        player.remember(take_settings(face).current)
    for player in driven:
        notes += _make_room(player, arrivals, reach)
    state = {player: (actions.playing(player.owner), live_takes(player.owner)) for player in everyone}

    playback, settings = TakePlayback(scene), take_settings(face)
    settings.version = FORMAT_VERSION
    names, strips = [], []
    for arrival in arrivals:
        name, titles = new_name(), {take.title for take in settings.takes}
        title = next(title for title in numbered(arrival.title, " ") if title not in titles)
        clips = {
            player: write_action(player, name, title, tracks, arrival.keying, arrival.motion, playback, reach)
            for player, tracks in arrival.tracks.items()
        }
        for player, (active, layered) in state.items():
            clip = clips.get(player)
            if clip and arrival.keying.in_strip:
                strips.append((player, clip, arrival.keying.span))
                layered = [*layered, clip]
            elif clip:
                active = clip
            if is_take(active) or carries_animation(layered):
                player.add_part(name, active)
            for each in layered:
                player.add_part(name, each, in_strip=True)
        listed = settings.takes.add()
        listed.name, listed.title, listed.sheet = name, title, next(iter(clips.values())).action
        write_metadata(listed.sheet, arrival.sheet)
        names.append(name)
    for player, clip, span in strips:
        rest_track.ensure(player.owner)
        nla.add_strip(player.owner, clip, *span)
    return names, notes


def find_take(face: Object, name: str) -> ListedTake:
    """The listed take that has this name or, failing that, this title."""
    listed = take_settings(face).takes
    found: ListedTake | None = listed.get(name) or next((take for take in listed if take.title == name), None)
    if not found:
        raise FaceDynamicsError(f'"{face.name}" has no take named "{name}". Choose one from its take list.')
    return found


def show_take(face: Object, scene: Scene, name: str) -> list[str]:
    """Play one take, or the animation without any if `name` is empty. Returns notes for the user."""
    name = name and find_take(face, name).name
    was_baked = bake_record.is_baked(face)
    for player in animated_ids(face):
        player.check()
    upgrade_takes(face, scene)
    notes = baking.show_source(face) + own_meshes(face)
    for player in animated_ids(face):
        player.remember(take_settings(face).current)
    notes += play_take(face, scene, name)
    return [*notes, "The bake is of the animation as it was. Simulate again."] if was_baked else notes


def play_take(face: Object, scene: Scene, name: str) -> list[str]:
    """The switch itself, for a face whose source shows and whose players have remembered what they play."""
    settings = take_settings(face)
    for player in animated_ids(face):
        player.show(name, settings.current)
    notes = update_actions(face, scene, name, _reach(scene))
    settings.current, settings.highlighted = name, settings.takes.find(name)
    for listed in settings.takes:
        if listed.sound:
            sounds.mute_sound(scene, listed.sound, listed.name != name)
    return notes


def remove_take(face: Object, scene: Scene, name: str) -> list[str]:
    """Take one off the list. Its actions are deleted, unless they were edited or something else needs them."""
    name, settings = find_take(face, name).name, take_settings(face)
    reference = cast(Object, face.override_library.reference) if face.override_library else None
    if reference and name in take_settings(reference).takes:
        raise FaceDynamicsError(f"This take is in the library file {reference.library.filepath}. Remove it there.")
    everyone = animated_ids(face)
    for player in everyone:
        player.check()
    notes = show_take(face, scene, NO_TAKE) if settings.current == name else []
    if sound := find_take(face, name).sound:
        sounds.remove_sound(scene, sound)
    settings.takes.remove(settings.takes.find(name))
    settings.highlighted = settings.takes.find(settings.current)

    clips: list[Clip] = []
    for player in everyone:
        dropped = [clip for clip in map(clip_of_part, player.parts(name)) if clip]
        parts = take_settings(player.obj).parts
        for part_name in [part.name for part in player.parts(name)]:
            parts.remove(parts.find(part_name))
        for clip in dropped:
            if is_take(clip) and all(part.action != clip.action for part in parts):
                clips.append(clip)
                if animation := actions.animation_of(player.owner):
                    nla.remove_strips(animation, clip)
        player.update_rest()
    for clip in dict.fromkeys(clips):
        notes += _release(clip)
    return notes


def _release(clip: Clip) -> list[str]:
    """Delete a take's action, unless it was edited or is still in use. Returns a note if edits were kept."""
    record = read_record(clip)
    if clip.action.library or not record:
        return []
    if actions.clip_fingerprint(clip) != record.fingerprint:
        return [f'Your edits to the take are kept in the action "{clip.action.name}".']
    clip.action.use_fake_user = False
    if not clip.action.users:
        bpy.data.actions.remove(clip.action)
    return []


def _driven(arrivals: Iterable[ImportPlan]) -> list[AnimatedID]:
    return list(dict.fromkeys(player for arrival in arrivals for player in arrival.tracks))


def _make_room(player: AnimatedID, arrivals: Sequence[ImportPlan], reach: tuple[int, int]) -> list[str]:
    """Push the active action down if it is a blended layer, or would hide a take that comes as a strip."""
    for data in (player.obj, player.owner):
        if data.override_library and player.kind != "KEYS":  # Blender resets a system override on opening.
            data.override_library.is_system_override = False
    active = actions.playing(player.owner)
    tracks = (track for each in arrivals if each.keying.in_strip for track in each.tracks.get(player, ()))
    hidden = actions.live_curves(active).keys() & {(track.path, track.index) for track in tracks}
    if not hidden and not nla.is_blended(player.owner):
        return []
    return player.push_down(reach)


def _reach(scene: Scene) -> tuple[int, int]:
    """The scene's range, in frames of the curves."""
    return whole_span(scene.frame_start * time_stretch(scene), scene.frame_end * time_stretch(scene))

"""A character's take list: adding takes over the user's own animation, switching between them, and removing one."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import cast

import bpy
from bpy.types import Object, Scene

from ...core.errors import FaceDynamicsError
from ...core.phrases import numbered
from ...core.takes.metadata import TakeMetadata
from ..bakes import bake_record, baking
from ..properties.takes import FORMAT_VERSION, ListedTake, current_take, take_settings
from ..retarget.preview_record import end_preview
from ..scene import sounds
from ..scene.animation import actions, nla
from ..scene.animation.actions import Channelbag
from ..scene.animation.tracks import Track
from ..scene.clock import time_stretch
from ..scene.copies import own_meshes
from . import control_curves, corrections, followers, footage, rest_track, switching
from .animated import NO_TAKE, AnimatedID, animated_ids, bag_of_part, carries_animation, new_name, require_local
from .base_animation import TakePlayback
from .layering import update_actions
from .placement import take_timing
from .strips import live_takes
from .take_record import JointMotion, is_take, read_metadata, read_record, write_metadata
from .upgrade import upgrade_takes
from .writing import Keying, playing_actions, scene_reach, whole_span, write_action


@dataclass(frozen=True, eq=False)
class ImportPlan:
    """A take that is ready to be written."""

    title: str
    tracks: dict[AnimatedID, list[Track]]
    keying: Keying
    metadata: TakeMetadata
    motion: JointMotion | None = None


def is_stale(face: Object, _scene: Scene) -> bool:
    """Whether the animation under the takes that play has changed since they were laid over it."""
    found = (each for animated in animated_ids(face) for each in playing_actions(animated))
    misplaced = (switching.is_out_of_place(animated, take_settings(face).current) for animated in animated_ids(face))
    return any(misplaced) or any(each.record.span and each.is_stale() for each in found)


def joints_are_stale(face: Object) -> bool:
    """Whether a take's head or eye motion was added to animation that has since changed, and cannot be told from it."""
    found = (each for animated in animated_ids(face) for each in playing_actions(animated))
    return any(each.record.span and each.joints and each.has_new_base() for each in found)


def update_takes(face: Object, scene: Scene) -> list[str]:
    """Lay the takes that play over the user's animation as it is now. Returns notes for the user."""
    upgrade_takes(face, scene)
    if not is_stale(face, scene) and not control_curves.changed(AnimatedID(face, "OBJECT")):
        return []
    for animated in animated_ids(face):
        animated.check()
    with baking.source_shown(face) as notes:
        notes += own_meshes(face)
        current = take_settings(face).current
        with corrections.lifted(face, scene) as laid:
            for animated in animated_ids(face):
                switching.remember(animated, current)
                if switching.is_out_of_place(animated, current):
                    switching.show(animated, current, current)
            notes += update_actions(face, scene, current, scene_reach(scene))
    return notes + laid


def frame_span(face: Object, scene: Scene, name: str) -> tuple[int, int]:
    """The whole frames of the scene between which a take plays now."""
    listed = find_take(face, name)
    metadata = read_metadata(listed.sheet)
    if not metadata:
        return scene.frame_start, scene.frame_end
    first, last = take_timing(face, listed.name).extent(metadata.frames)
    return whole_span(first / time_stretch(scene), last / time_stretch(scene))


def check_plans(face: Object, plans: Sequence[ImportPlan]) -> None:
    """Raise if `add` could not do all of its work."""
    require_local(face)
    for animated in (*animated_ids(face), *_driven(plans)):
        animated.check()


def add(face: Object, scene: Scene, plans: Sequence[ImportPlan]) -> tuple[list[ListedTake], list[str]]:
    """Check the plans, write each as a take over what plays now, and play the last. Every take arrives this way.

    Returns the new rows of the take list, and notes for the user. If it raises, nothing has changed.
    """
    with baking.source_shown(face, stay=True) as notes:
        check_plans(face, plans)
    meshes = [each.obj for each in _driven(plans) if each.kind != "OBJECT" and each.obj.type == "MESH"]
    plans = [replace(plan, tracks=followers.with_followers(face, plan.tracks)) for plan in plans]
    notes += own_meshes(face, meshes)
    with corrections.lifted(face, scene):
        names = _write(face, scene, plans, notes)
        notes += _play(face, scene, names[-1])
    return [find_take(face, name) for name in names], notes


def _write(face: Object, scene: Scene, plans: Sequence[ImportPlan], notes: list[str]) -> list[str]:
    """Write the plans' actions, strips and rows, and return the takes' names. `notes` is added to."""
    driven = _driven(plans)
    scene.frame_start = min(scene.frame_start, *(plan.keying.scene_span[0] for plan in plans))
    scene.frame_end = max(scene.frame_end, *(plan.keying.scene_span[1] for plan in plans))
    reach = scene_reach(scene)
    everyone = list(dict.fromkeys([*animated_ids(face), *driven]))
    for animated in everyone:
        switching.remember(animated, take_settings(face).current)
    for animated in driven:
        notes += _make_room(animated, plans, reach)
    state = {animated: (actions.playing(animated.owner), live_takes(animated.owner)) for animated in everyone}

    playback, settings = TakePlayback(scene), take_settings(face)
    settings.version = FORMAT_VERSION
    names, strips = [], []
    for plan in plans:
        name, titles = new_name(), {take.title for take in settings.takes}
        title = next(title for title in numbered(plan.title, " ") if title not in titles)
        bags = {
            animated: write_action(animated, name, title, tracks, plan.keying, plan.motion, playback, reach)
            for animated, tracks in plan.tracks.items()
        }
        for animated, (active, layered) in state.items():
            bag = bags.get(animated)
            if bag and plan.keying.in_strip:
                strips.append((animated, bag, plan.keying.span))
                layered = [*layered, bag]
            elif bag:
                active = bag
            if is_take(active) or carries_animation(layered):
                animated.add_part(name, active)
            for each in layered:
                animated.add_part(name, each, in_strip=True)
        listed = settings.takes.add()
        listed.name, listed.title, listed.sheet = name, title, next(iter(bags.values())).action
        write_metadata(listed.sheet, plan.metadata)
        names.append(name)
    for animated, bag, span in strips:
        rest_track.ensure(animated.owner)
        nla.add_strip(animated.owner, bag, *span)
    return names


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
    with _switching(face, scene) as notes:
        notes += _play(face, scene, name)
    return [*notes, "The bake is of the animation as it was. Simulate again."] if was_baked else notes


def correct_take(face: Object, scene: Scene) -> list[str]:
    """Show the source, with a layer over the take that plays in which new keyframes are added to it.

    Returns notes for the user. Raises FaceDynamicsError if no take plays.
    """
    if not (listed := current_take(face)):
        raise FaceDynamicsError(f'No take plays on "{face.name}". Import one, or choose one from the take list.')
    with _switching(face, scene) as notes:
        notes += _play(face, scene, listed.name)
        corrections.create(face, listed.title)
    return notes


def restore_corrections(face: Object, scene: Scene) -> None:
    """In a file that was just opened, have linked meshes follow the face's corrections again."""
    if corrections.has_corrections(face) and followers.may_be_lost(face):
        with baking.source_shown(face), _switching(face, scene):
            pass  # Laying the layer again adds the drivers.


def remove_corrections(face: Object, scene: Scene) -> list[str]:
    """Play the take without its layer of corrections from now on. Returns notes for the user."""
    with _switching(face, scene) as notes:
        notes += corrections.delete(face, take_settings(face).current)
    return notes


@contextmanager
def _switching(face: Object, scene: Scene) -> Iterator[list[str]]:
    """Check the face, show its source without corrections, and remember what plays. The block is given the notes."""
    for animated in animated_ids(face):
        animated.check()
    end_preview(face, scene)
    upgrade_takes(face, scene)
    shown = baking.show_source(face) + own_meshes(face)
    with corrections.lifted(face, scene) as notes:
        notes += shown
        for animated in animated_ids(face):
            switching.remember(animated, take_settings(face).current)
        yield notes


def _play(face: Object, scene: Scene, name: str) -> list[str]:
    """The switch itself, for a face whose source shows and whose animated IDs have remembered what they play."""
    settings = take_settings(face)
    for animated in animated_ids(face):
        switching.show(animated, name, settings.current)
    notes = update_actions(face, scene, name, scene_reach(scene))
    settings.current, settings.highlighted = name, settings.takes.find(name)
    for listed in settings.takes:
        footage.hide_footage(scene, listed.name, listed.name != name)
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
    for animated in everyone:
        animated.check()
    notes = show_take(face, scene, NO_TAKE) if settings.current == name else []
    if sound := find_take(face, name).sound:
        sounds.remove_sound(scene, sound)
    footage.remove_footage(scene, name)
    notes += corrections.delete(face, name)
    settings.takes.remove(settings.takes.find(name))
    settings.highlighted = settings.takes.find(settings.current)

    bags: list[Channelbag] = []
    for animated in everyone:
        dropped = [bag for bag in map(bag_of_part, animated.parts(name)) if bag]
        parts = take_settings(animated.obj).parts
        for part_name in [part.name for part in animated.parts(name)]:
            parts.remove(parts.find(part_name))
        for bag in dropped:
            if is_take(bag) and all(part.action != bag.action for part in parts):
                bags.append(bag)
                if animation := actions.animation_of(animated.owner):
                    nla.remove_strips(animation, bag)
        if not animated.corrections(settings.current):  # A layer needs its rest track as it is.
            switching.update_rest(animated)
    for bag in dict.fromkeys(bags):
        notes += _release(bag)
    return notes


def _release(bag: Channelbag) -> list[str]:
    """Delete a take's action, unless it was edited or is still in use. Returns a note if edits were kept."""
    record = read_record(bag)
    if bag.action.library or not record:
        return []
    if actions.bag_fingerprint(bag) != record.fingerprint:
        return [f'Your edits to the take are kept in the action "{bag.action.name}".']
    bag.action.use_fake_user = False
    if not bag.action.users:
        bpy.data.actions.remove(bag.action)
    return []


def _driven(plans: Iterable[ImportPlan]) -> list[AnimatedID]:
    return list(dict.fromkeys(animated for plan in plans for animated in plan.tracks))


def _make_room(animated: AnimatedID, plans: Sequence[ImportPlan], reach: tuple[int, int]) -> list[str]:
    """Push the active action down if it is a blended layer, or would hide a take that comes as a strip."""
    for data in (animated.obj, animated.owner):
        if data.override_library and animated.kind != "KEYS":  # Blender resets a system override on opening.
            data.override_library.is_system_override = False
    active = actions.playing(animated.owner)
    tracks = (track for each in plans if each.keying.in_strip for track in each.tracks.get(animated, ()))
    hidden = actions.live_curves(active).keys() & {(track.path, track.index) for track in tracks}
    if not hidden and not nla.is_blended(animated.owner):
        return []
    return switching.push_down(animated, reach)

"""All that refers to a shape key or a bone by name, or holds vectors in a mesh's space, and bringing it up to date."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...core.arrays import Floats
from ...core.geometry import rotations
from ...core.geometry.rotation_modes import from_channels, to_channels
from ...core.retarget import presets
from ...core.retarget.links import BONE_FIELDS, Link, rename_controls, scale_locations
from ...core.skin.roles import Part, part_of
from ..bakes import bake_record, muscle_preview
from ..bakes.switch import open_bake
from ..face.muscle_records import name_record, read_force, write_force
from ..face.soft_key_records import Kind, read_key_record, write_key_record
from ..properties.mapping import mapping_settings
from ..properties.muscles import muscles_of
from ..properties.pose import pose_settings
from ..properties.tissue import former_names, tissue_settings
from ..retarget.linking import add_row, measured_links, name_of, offered_links, read_row
from ..scene import character
from ..scene.animation import actions, data_paths, nla
from ..scene.animation.actions import Channelbag, CurvePath
from ..scene.armature.joints import Joint
from ..scene.character import armature_of, character_meshes, key_names, mesh_of
from ..scene.mesh import shape_keys
from ..scene.mesh.up import transform_up
from ..takes.animated import AnimatedID, animated_ids
from ..takes.take_record import is_take, read_poses, read_record, write_poses, write_record
from .inventory import holder_of


@dataclass(frozen=True, eq=False)
class Renaming:
    """The renamed keys of a mesh, or bones of an armature."""

    obj: Object
    names: dict[str, str]
    """Old to new."""
    before: list[str]
    """All that there were."""
    copies: dict[Object, dict[str, str]] = field(default_factory=dict)
    """What `rename` has renamed on other meshes: their copies of muscles, soft keys and touch keys."""

    @property
    def moves(self) -> dict[str, str]:
        """Old name to new name. A deleted key whose name was reused is given a spare name."""
        displaced = (new for new in self.names.values() if new in self.before and new not in self.names)
        return {name: _deleted(name) for name in displaced} | self.names


def sharers(obj: Object) -> list[Object]:
    """The objects that use the same mesh or armature, itself included."""
    data: Any = obj.data
    return [each for each in bpy.data.objects if each.data == data] if data.users > 1 else [obj]


def rename(renaming: Renaming, is_face: bool) -> None:
    """Carry a renaming to all but the links, which may name keys of several meshes."""
    obj, moves = renaming.obj, renaming.moves
    if obj.type == "MESH":
        if is_face and not shape_keys.library_of(obj):
            _rename_our_keys(renaming)
        for override in (override for user in sharers(obj) for override in tissue_settings(user).key_roles):
            _move(override, "name", moves)
        for user in (user for user in sharers(obj) if not user.library):
            former = former_names(user)
            former = _renamed({old: former.get(old, old) for old in (*former, *renaming.names)}, moves)
            lost = {new: old for new, old in former.items() if part_of(new) is Part.UNKNOWN is not part_of(old)}
            tissue_settings(user).former_names = json.dumps(lost)
    for face, pose in ((each, pose_settings(each)) for each in bpy.data.objects if obj.type == "ARMATURE"):
        for target in (pose.head, pose.neck, pose.left_eye, pose.right_eye):
            if target.object in sharers(obj) or (not target.object and armature_of(face) == obj):
                _move(target, "bone", moves)
    done: set[Channelbag] = set()
    for user in (user for user in sharers(obj) if not user.library):
        _rename_curves(renaming, user, done)


def rename_links(face: Object, renamings: list[Renaming]) -> None:
    """Have links follow their keys and bones. A link to a key that several meshes had is split between them."""
    for each in (each for each in renamings if each.names and each.obj.type == "ARMATURE"):
        for user in (obj for obj in bpy.data.objects if armature_of(obj) in sharers(each.obj) and not obj.library):
            for link in (link for link in mapping_settings(user).links if link.kind in BONE_FIELDS):
                _move(link, BONE_FIELDS[link.kind], each.moves)
    for each in (each for each in renamings if each.names):
        _rename_poses(face, each)
    meshes = [each for each in renamings if each.obj.type == "MESH"]
    moved = {old for each in meshes for old in each.moves}
    for user in (user for user in sharers(face) if moved and not user.library):
        settings = mapping_settings(user)
        for index in [
            index for index, link in enumerate(settings.links) if link.kind == "KEY" and link.target in moved
        ]:
            link = settings.links[index]
            channel, old, weight = link.channel, link.target, link.weight
            now = [each.moves.get(old, old) for each in meshes if old in each.before] or [old]
            link.target, *others = dict.fromkeys(now)
            for name in others:
                added = add_row(user)
                added.channel, added.target, added.weight = channel, name, weight
        if settings.offered:  # What was offered under a name that is gone must not pass for a link that was removed.
            present = {name for each in meshes for name in key_names(each.obj)}
            offered = offered_links(user)
            settings.offered = presets.to_json(link for link in offered if link.target not in moved - present)


def scale_poses(rig: Object, factor: float) -> None:
    """After Apply Scale on an armature, whose bones' locations are then in other units."""
    for user in _mapped_faces():
        _change_poses(user, partial(scale_locations, factor, _names_for(user, rig, armature_of(user) in sharers(rig))))


def _mapped_faces() -> list[Object]:
    return [obj for obj in bpy.data.objects if mapping_settings(obj).version and not obj.library]


def _names_for(face: Object, owner: Object, is_own: bool) -> set[str]:
    """What the face's poses call an object."""
    return {name_of(face, obj) for obj in sharers(owner)} | ({""} if is_own else set())


def _change_poses(face: Object, change: Callable[[Link], Link]) -> None:
    """In the face's list, and in its automatic links."""
    settings = mapping_settings(face)
    for row in (row for row in settings.links if row.pose):
        row.pose = presets.pose_to_json(change(read_row(row)).pose)
    for name, links in (("offered", offered_links(face)), ("measured", measured_links(face))):
        if any(link.kind == "POSE" for link in links):
            setattr(settings, name, presets.to_json(map(change, links)))


def _rename_poses(face: Object, renaming: Renaming) -> None:
    """In the links and the takes of each face that has the renamed bones or keys."""
    are_bones = renaming.obj.type == "ARMATURE"
    for user in _mapped_faces() if are_bones else (obj for obj in sharers(face) if not obj.library):
        is_own = armature_of(user) in sharers(renaming.obj) if are_bones else renaming.obj == face
        moved = partial(rename_controls, renaming.moves, _names_for(user, renaming.obj, is_own), are_bones)
        _change_poses(user, moved)
        for action in {
            bag.action for animated in animated_ids(user) for bag in animated.bags() if not bag.action.library
        }:
            write_poses(action, list(map(moved, read_poses(action))))


def unapply_pose(obj: Object, matrix: Floats) -> None:
    """Take a matrix (4, 4), applied to the mesh while a take turned the object, out of the pose that it returns to."""
    animated, path = AnimatedID(obj, "OBJECT"), Joint(obj).rotation
    unkeyed, channels = animated.unkeyed(), [(path, index) for index in range(len(getattr(obj, path)))]
    active, strips = animated.source()
    if not any(map(is_take, (active, *map(actions.bag_of, strips)))) or not unkeyed.keys() >= set(channels):
        return
    values = np.array([[unkeyed[channel] for channel in channels]])
    applied = np.roll(Matrix(matrix[:3, :3].tolist()).to_quaternion()[:], -1)
    rotation = rotations.multiply(from_channels(values, obj.rotation_mode), rotations.inverse(applied))
    unkeyed |= zip(channels, to_channels(rotation, obj.rotation_mode, values)[0].tolist(), strict=True)
    for index, shift in enumerate(rotations.rotate(rotation, np.multiply(obj.scale[:], matrix[:3, 3]))[0].tolist()):
        if ("location", index) in unkeyed:
            unkeyed["location", index] -= shift
    animated.set_unkeyed(unkeyed)


def transform(face: Object, linear: Floats) -> None:
    """Carry muscles and added keys through a matrix (3, 3) that their shapes show to have been applied to the mesh."""
    if shape_keys.library_of(face):
        return

    def applied(name: str, fingerprint: str) -> str:
        """Edit Mode can move the whole basis too, but it leaves the keys' offsets as they were."""
        if not fingerprint or not shape_keys.key_block(face, name) or shape_keys.has_shape(face, name, fingerprint):
            return fingerprint
        return shape_keys.transformed(fingerprint, linear)

    for muscle in muscles_of(mesh_of(face)):
        fingerprint = applied(muscle.key, muscle.fingerprint)
        if fingerprint != muscle.fingerprint and muscle.attribute in mesh_of(face).attributes:
            muscle.fingerprint = fingerprint
            write_force(face, muscle, read_force(face, muscle) @ linear.T)
    for kind in Kind:
        if (record := read_key_record(face, kind)).in_use:
            in_use = {name: applied(name, each) for name, each in record.in_use.items()}
            write_key_record(face, kind, replace(record, in_use=in_use))
    transform_up(face, linear)


def _deleted(name: str) -> str:
    return f"{name} (deleted)"


def _move(group: Any, name: str, moves: Mapping[str, str]) -> None:
    if getattr(group, name) in moves and not group.id_data.library:
        setattr(group, name, moves[getattr(group, name)])


def _renamed(table: Mapping[str, Any], moves: Mapping[str, str]) -> dict[str, Any]:
    return {moves.get(name, name): value for name, value in table.items()}


def _rename_our_keys(renaming: Renaming) -> None:
    """The records of muscles, soft keys and touch keys, and their copies on lashes and brows."""
    face, moves = renaming.obj, renaming.moves
    for muscle in muscles_of(mesh_of(face)):
        if muscle.key in moves:
            name_record(muscle, moves[muscle.key])
    for kind in Kind:
        record = read_key_record(face, kind)
        if not moves.keys().isdisjoint([*record.in_use, *record.retired]):
            retired = tuple(moves.get(name, name) for name in record.retired)
            write_key_record(face, kind, replace(record, in_use=_renamed(record.in_use, moves), retired=retired))
    for obj in (obj for obj in character_meshes(face) if not shape_keys.library_of(obj)):
        carried = {old: new for old, new in renaming.names.items() if shape_keys.is_driven_copy(obj, old)}
        blocks = {old: character.existing_keys(obj).key_blocks[old] for old in carried}
        for _ in range(2):  # Where names are exchanged, the first pass leaves some with a number.
            for old, block in blocks.items():
                block.name = carried[old]
        renaming.copies[obj] = {old: block.name for old, block in blocks.items()}


def _rename_curves(renaming: Renaming, obj: Object, done: set[Channelbag]) -> None:
    """In the object's bakes, their source, its takes and its own animation under them. `done` is added to."""
    holder, moves = holder_of(obj), renaming.moves
    animated = AnimatedID(obj, "KEYS" if obj.type == "MESH" else "OBJECT")
    bake = open_bake(obj) if bake_record.find_bake(obj) else None
    playing = {actions.playing(holder), *map(actions.bag_of, nla.strips(holder))}
    kept = bake_record.kept_bakes(obj) if obj.type == "MESH" else []
    ours = [actions.first_bag(action) for action in (bake and bake.action, *kept) if action]
    for bag in dict.fromkeys([*ours, *animated.bags(), bake.source if bake else None, *playing]):
        if not bag or bag in done or (bag.action.library and (bag in ours or bag in playing)):
            continue
        wanted, record = _moves_in(bag, renaming, bag in playing), read_record(bag)
        if (wanted or record) and bag not in ours and bag not in playing:
            is_source = bake and bake.source == bag
            bag = animated.unshare(bag)
            if bake and is_source:
                bake.replace_source(bag)
                bag = bake.own_source() or bag
        done.add(bag)
        data_paths.rename_curves(bag, wanted)
        if record := read_record(bag):
            record.channels = _with_new_paths(record.channels, moves)
            write_record(bag.action, record)
        if bake and bag == bake.bag:
            bake.rename(moves)
            muscle_preview.rename(bake.action, moves)
    animated.set_unkeyed(_with_new_paths(animated.unkeyed(), moves))


def _with_new_paths(table: Mapping[CurvePath, Any], moves: Mapping[str, str]) -> dict[CurvePath, Any]:
    return {(data_paths.renamed(path, moves), index): value for (path, index), value in table.items()}


def _moves_in(bag: Channelbag, renaming: Renaming, plays: bool) -> dict[str, str]:
    """The moves that the bag lacks. Blender has made them already if the bag played at the time."""
    names, has = renaming.names, data_paths.names_in(bag)
    gone, fresh = names.keys() - names.values(), set(names.values()) - set(renaming.before)
    if plays or (has.isdisjoint(gone) and not has.isdisjoint(fresh)):
        present = set(key_names(renaming.obj) if renaming.obj.type == "MESH" else renaming.obj.pose.bones.keys())
        return {old: names[old] for old in gone - present if old in has and names[old] not in has}
    moves = {new: _deleted(new) for old, new in names.items() if old in has} | renaming.moves
    return {old: new for old, new in moves.items() if old in has}

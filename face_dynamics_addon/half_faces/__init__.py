"""Make Whole: applying the Mirror modifiers of a face and its parts, and keeping their keys, weights and animation."""

from collections.abc import Collection
from contextlib import ExitStack
from typing import cast

import bmesh
import bpy
import numpy as np
from bpy.types import ID, Mesh, Object, Scene

from ...core.arrays import Floats
from ...core.errors import FaceDynamicsError
from .. import takes
from ..edits import follows_edits, inventory
from ..face.muscle_records import find_muscle, muscle_names, read_force, write_force
from ..properties.takes import take_settings
from ..scene.bounds import is_on_head
from ..scene.character import character_meshes, existing_keys, key_names, keys_of, mesh_of
from ..scene.copies import own_meshes, swap_meshes
from ..scene.mesh import shape_keys
from ..scene.mesh.reading import group_weights, mirror_modifiers, read_mesh
from ..takes.animated import AnimatedID
from . import sides
from .mirroring import mirror

SPLITS = ("AUTO", "ALWAYS", "NEVER")

_MAY_PRECEDE = {"ARMATURE", "SUBSURF"}  # These do to a whole face what they did to its half.
_SAME_WEIGHT = 1e-5
_NAMED = 4  # keys that a note lists


@follows_edits
def make_whole(face: Object, scene: Scene, split: str = "AUTO") -> list[str]:
    """Apply the Mirror modifiers of the face and of the other meshes of its head. Returns notes for the user.

    A key that is named for a side is split into a left and a right one: with "AUTO" if the animation then plays as
    before, or else "ALWAYS" or "NEVER". Raises FaceDynamicsError, and changes nothing, if the face is no half, is
    linked or in Edit Mode, or has a modifier above the Mirror that would act otherwise on a whole face.
    """
    if split not in SPLITS:
        raise FaceDynamicsError(f'"{split}" is no way to split keys. Give one of {", ".join(SPLITS)}.')
    objects, notes = _find_halves(face)
    unlike = sides.unlike_keys(objects) if split == "AUTO" else set()
    parted = {
        name: twin for name, twin in sides.shared_twins(objects).items() if split != "NEVER" and name not in unlike
    }
    with ExitStack() as afterwards:
        scratch: list[ID] = []
        afterwards.callback(bpy.data.batch_remove, scratch)
        halves = [_Half(obj, parted, scratch) for obj in objects]  # All that can fail comes before the first change.
        notes += _unshare(face, objects)
        for half in halves:
            notes += half.make_whole()
    for half in (half for half in halves if keys_of(half.obj)):
        if half.lone:
            sides.animate_twins(half.obj, half.lone, parted, objects)
        inventory.update_inventory(half.obj, [half.obj], reshaped=None)
    if take_settings(face).takes and any(half.lone for half in halves):
        notes += [
            *takes.update_takes(face, scene),
            "Takes play as before. Import one again for each side's own motion.",
        ]
    if unlike:
        notes.append(
            f"{_listed(unlike)} still move both sides, since left and right are animated differently. "
            "To part them, set Split Keys to Always."
        )
    return notes


class _Half:
    """One mesh, with all that is needed to make it whole."""

    def __init__(self, obj: Object, parted: Collection[str], scratch: list[ID]) -> None:
        self.obj, self.names, self.muscles = obj, key_names(obj), muscle_names(obj)
        self.parted = {name: twin for name, twin in sides.twins_of(obj).items() if name in parted}
        self.lone = [name for name in sides.lone_keys(obj) if name in parted]
        points = read_mesh(obj, self.names).points
        blocks = [existing_keys(obj).key_blocks[name] for name in self.names]
        self.masks = group_weights(obj, {block.vertex_group for block in blocks})
        self.unsculpted = [n for n in self.muscles if shape_keys.has_shape(obj, n, find_muscle(obj, n).fingerprint)]
        vectors: list[Floats] = [shape_keys.positions(block) - points for block in blocks]
        vectors += [read_force(obj, find_muscle(obj, name)) for name in self.muscles]
        weights, shape = list(self.masks.values()), (-1, len(points))
        self.whole = mirror(obj, np.reshape(vectors, (*shape, 3)), np.reshape(weights, shape), scratch)
        if not len(self.whole.points):
            raise FaceDynamicsError(f'The Mirror of "{obj.name}" bisects all of it away. Turn on its Flip.')

    def make_whole(self) -> list[str]:
        """Replace the geometry within the same mesh, so that all that refers to it or to its keys still does."""
        obj, whole, notes = self.obj, self.whole, self._notes()
        geometry = bmesh.new()
        geometry.from_mesh(whole.mesh)
        geometry.to_mesh(mesh_of(obj))
        geometry.free()
        for modifier in mirror_modifiers(obj):
            obj.modifiers.remove(modifier)
        if keys_of(obj):
            self._keep_masks()
            self._write_keys()
        for name, force in zip(self.muscles, (whole.own + whole.reflected)[len(self.names) :], strict=True):
            write_force(obj, muscle := find_muscle(obj, name), force)
            if name in self.unsculpted:
                muscle.fingerprint = shape_keys.fingerprint(obj, name)
        mesh_of(obj).update()
        return notes

    def _keep_masks(self) -> None:
        """A key's vertex group acted before the Mirror. If that gave the other side to its twin, the key needs both."""
        now, blocks = group_weights(self.obj, self.masks), existing_keys(self.obj).key_blocks
        for name, weights in zip(self.masks, self.whole.weights, strict=True):
            if np.abs(now[name] - weights).max() > _SAME_WEIGHT:
                group = self.obj.vertex_groups.new(name=f"{name} Mirrored")
                for vertex in np.flatnonzero(weights).tolist():
                    group.add([vertex], float(weights[vertex]), "REPLACE")
                for block in (block for block in blocks if block.vertex_group == name):
                    block.vertex_group = group.name

    def _write_keys(self) -> None:
        obj, whole, keys = self.obj, self.whole, existing_keys(self.obj)
        blocks, rows = keys.key_blocks, {name: row for row, name in enumerate(self.names)}
        bases = {block.name: rows.get(block.relative_key.name) for block in blocks}

        def offsets(side: Floats, name: str) -> Floats:
            return np.asarray(side[rows[name]] - (0 if (base := bases[name]) is None else side[base]))

        shapes: dict[str, Floats] = {
            name: offsets(whole.own, name) + offsets(whole.reflected, name) for name in self.names
        }
        for block, shape in zip(blocks, (0, *(whole.own + whole.reflected)), strict=False):
            block.points.foreach_set("co", (whole.points + shape).astype(np.float32).ravel())
        for name, twin in self.parted.items():
            if name in self.lone:
                faded = sides.fade_across(shapes[name], whole.distances)
                shapes[name], shapes[twin] = faded, shapes[name] - faded
                block = blocks.get(twin) or obj.shape_key_add(name=twin, from_mix=False)
                block.vertex_group = blocks[name].vertex_group
            elif twin not in self.lone:  # What one key does on the modelled side, its twin does on the other.
                shapes[name] = offsets(whole.own, name) + offsets(whole.reflected, twin)
        for name in sides.in_relative_order(obj) if self.parted else ():
            shape_keys.write_key(obj, name, shapes[name], (0, 1))

    def _notes(self) -> list[str]:
        obj, notes = self.obj, []
        paired = {name for name, twin in self.parted.items() if name not in self.lone and twin not in self.lone}
        if opened := {name for name, gap in zip(self.names, self.whole.opened, strict=False) if gap > 1} - paired:
            notes.append(f'{_listed(opened)} pulled the seam of "{obj.name}" apart. It now stays closed.')
        for modifier in _above_mirror(obj):
            notes.append(f'"{modifier.name}" of "{obj.name}" was above the Mirror, and now acts on the whole mesh.')
        for plane in (each.mirror_object for each in mirror_modifiers(obj)):
            if plane and plane.animation_data and plane not in (obj.parent, obj.find_armature()):
                notes.append(f'"{obj.name}" was mirrored about "{plane.name}" where that is in this frame.')
        return notes


def _find_halves(face: Object) -> tuple[list[Object], list[str]]:
    """The meshes to make whole, and notes on the parts that have to stay as they are."""
    others = (obj for obj in character_meshes(face) if keys_of(obj) or is_on_head(obj, face, reaching=True))
    halves, notes = [], []
    for obj in filter(mirror_modifiers, (face, *others)):
        if mesh_of(obj).is_editmode:
            raise FaceDynamicsError(f'"{obj.name}" is in Edit Mode. Switch to Object Mode.')
        try:
            _check(obj)
            halves.append(obj)
        except FaceDynamicsError as error:
            if obj == face:
                raise
            notes.append(f'"{obj.name}" is still a half. {error}')
    if not halves:
        raise FaceDynamicsError(" ".join(notes) or f'"{face.name}" has no Mirror modifier, so it is whole already.')
    return halves, notes


def _check(obj: Object) -> None:
    shape_keys.require_editable(obj)
    if obj.library or obj.override_library:
        raise FaceDynamicsError(f'"{obj.name}" is linked from another file. Open that file to make it whole.')
    if not mesh_of(obj).vertices:
        raise FaceDynamicsError(f'"{obj.name}" has no vertices. Select the face.')
    for modifier in (each for each in _above_mirror(obj) if each.type not in _MAY_PRECEDE):
        raise FaceDynamicsError(
            f'The modifier "{modifier.name}" of "{obj.name}" is above the Mirror, and would act otherwise on a whole '
            "mesh. Move the Mirror to the top of the stack."
        )
    for plane in filter(None, (each.mirror_object for each in mirror_modifiers(obj))):
        for flat in (each for each in (obj, plane) if not each.matrix_world.determinant()):
            raise FaceDynamicsError(f'"{flat.name}" is scaled to nothing. Give it a scale above zero.')
    if keys_of(obj) and take_settings(obj).parts:
        AnimatedID(obj, "KEYS").check()


def _above_mirror(obj: Object) -> list[bpy.types.Modifier]:
    above = obj.modifiers[: obj.modifiers.find(mirror_modifiers(obj)[-1].name)]
    return [each for each in above if each.type != "MIRROR" and (each.show_viewport or each.show_render)]


def _unshare(face: Object, halves: list[Object]) -> list[str]:
    """Give each half a mesh of its own, since another user of the mesh keeps its Mirror."""

    def is_shared(obj: Object) -> bool:
        return any(other != obj and other.data == obj.data for other in bpy.data.objects)

    notes = own_meshes(face, halves) if any(map(is_shared, halves)) else []
    for obj in filter(is_shared, halves):  # with another part of the same character
        swap_meshes([obj], {obj: cast(Mesh, mesh_of(obj).copy())})
    return notes


def _listed(names: Collection[str]) -> str:
    rest = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return ", ".join(f'"{name}"' for name in sorted(names)[:_NAMED]) + rest

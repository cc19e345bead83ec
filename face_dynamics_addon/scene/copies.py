"""Making a character's meshes single-user and local, so that a change to it reaches no other."""

from collections.abc import Iterable
from typing import cast

import bpy
from bpy.types import ID, DriverTarget, Mesh, Object

from .animation import actions
from .character import character_meshes, keys_of, mesh_of


def own_meshes(face: Object, others: Iterable[Object] = ()) -> list[str]:
    """Give a mesh of its own to the face, to the character's meshes that have shape keys, and to `others`.

    A mesh that another object uses is copied, and one that is linked gets an override. Returns notes for the user.
    """
    character = [face, *character_meshes(face)]
    wanted = {face, *others, *filter(keys_of, character)}
    notes = []
    swaps: dict[Object, Mesh] = {}
    sharers: dict[Object, Object] = {}
    for obj in (obj for obj in character if obj in wanted and not obj.library):
        mesh = mesh_of(obj)
        if mesh.library:
            swaps[obj] = cast(Mesh, mesh.override_create(remap_local_usages=False))
            notes.append(f'The linked mesh of "{obj.name}" now has a library override.')
        elif sharer := next((o for o in bpy.data.objects if o.data == mesh and o not in character), None):
            swaps[obj], sharers[obj] = cast(Mesh, mesh.copy()), sharer
            notes.append(f'"{obj.name}" shared its mesh with "{sharer.name}", and now has its own.')
    swap_meshes(character, swaps)
    _part_drivers(sharers)
    for obj in wanted:  # Blender resets a system override to the library's state.
        for data in (obj, mesh_of(obj)):
            if data.override_library and not data.library:
                data.override_library.is_system_override = False
    return notes


def swap_meshes(character: list[Object], swaps: dict[Object, Mesh]) -> None:
    """Give objects other meshes, and have the character's drivers follow the new shape keys."""
    moved: dict[ID | None, ID | None] = {}
    for obj, mesh in swaps.items():
        moved[mesh_of(obj)] = mesh
        if keys := keys_of(obj):
            moved[keys] = mesh.shape_keys
        obj.data = mesh
    for owner in (*character, *map(keys_of, character)):
        for target in _driver_targets(owner):
            if target.id in moved:
                target.id = moved[target.id]


def _part_drivers(sharers: dict[Object, Object]) -> None:
    """Where a driver of a mesh that was shared reads another through its object, keep it within its character."""
    ours = {mesh_of(sharer): obj for obj, sharer in sharers.items()}
    for obj, sharer in sharers.items():
        for target in _driver_targets(keys_of(obj)):
            if isinstance(target.id, Object) and target.data_path.startswith("data.") and target.id.data in ours:
                target.id = ours[mesh_of(target.id)]
        for target in _driver_targets(keys_of(sharer)):
            if isinstance(target.id, Object) and target.data_path.startswith("data.") and target.id in sharers:
                target.id = sharers[target.id]


def _driver_targets(owner: ID | None) -> list[DriverTarget]:
    """What the data-block's drivers read, if they can be changed."""
    curves = actions.drivers(owner) if owner and not owner.library else []
    return [target for curve in curves for variable in curve.driver.variables for target in variable.targets]

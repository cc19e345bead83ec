"""Names for new shape keys, which must be free on all of a character's meshes."""

import re

import bpy
from bpy.types import Object

from ....core.errors import FaceDynamicsError
from ..character import character_meshes, key_names, mesh_of

_LONGEST_NAME = 63  # bytes; Blender cuts a key's name short there


def require_free(face: Object, name: str) -> None:
    """Raise unless a new key can have exactly this name on every mesh of the character."""
    if not name.strip() or len(name.encode()) > _LONGEST_NAME:
        raise FaceDynamicsError(f'"{name}" cannot name a shape key. Give a name of 1 to {_LONGEST_NAME} bytes.')
    if owner := _taken_names(face).get(name):
        raise FaceDynamicsError(f'"{owner}" already has a shape key "{name}". Choose another name.')


def free_name(face: Object, name: str) -> str:
    """The name or, if it is taken, the first numbered one that is not."""
    taken = _taken_names(face)
    stem = re.sub(r"\.\d{3}$", "", name).encode()[: _LONGEST_NAME - len(".001")].decode(errors="ignore")
    names = (name, *(f"{stem}.{number:03}" for number in range(1, len(taken) + 2)))
    return next(name for name in names if name not in taken and len(name.encode()) <= _LONGEST_NAME)


def other_side(name: str) -> str:
    """A name for the mirror image: Smile.R for Smile.L."""
    flipped = bpy.utils.flip_name(name)
    return flipped if flipped != name else f"{name} Mirrored"


def _taken_names(face: Object) -> dict[str, str]:
    """The key names in use on the character, each with an object that has it."""
    taken = {name: obj.name for obj in (*character_meshes(face), face) for name in key_names(obj)}
    shape_keys = mesh_of(face).shape_keys
    return {**taken, shape_keys.reference_key.name if shape_keys else "Basis": face.name}

"""The softness that the animator has painted: a vertex attribute of offsets, softness = clip(base + offset, 0, 1).

The format's version ends the attribute's name, so it stays with the values when meshes are joined or separated.
"""

from typing import Any, cast

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.errors import FaceDynamicsError, require_readable
from ..scene.character import mesh_of
from ..scene.mesh.shape_keys import library_of

FORMAT_VERSION = 1

# The dot hides it from Blender's lists. The glTF exporter writes only attributes that start with an underscore.
_PREFIX = ".face_dynamics_softness_v"
_ATTRIBUTE = f"{_PREFIX}{FORMAT_VERSION}"


def require_paintable(face: Object) -> None:
    """Refuse where paint would not be saved, or not be undone: sculpt and paint modes have their own undo history."""
    if library := library_of(face):
        raise FaceDynamicsError(
            f'The mesh of "{face.name}" is linked from {library}. Open that file to paint its softness.'
        )
    if face.mode != "OBJECT" or mesh_of(face).is_editmode:
        raise FaceDynamicsError(f'"{face.name}" is not in Object Mode. Switch to Object Mode to paint softness.')


def has_painted_softness(face: Object) -> bool:
    return bool(_stored_names(face))


def read_painted_softness(face: Object) -> Floats | None:
    """The offsets (N,), or None if nothing is painted. Blender carries them through edits, as it does a weight."""
    mesh, subject = mesh_of(face), f'The softness painted on "{face.name}"'
    for name in _stored_names(face):
        require_readable(int(name.removeprefix(_PREFIX)), FORMAT_VERSION, subject)
    attribute = cast(Any, mesh.attributes.get(_ATTRIBUTE))
    if attribute is None:
        return None
    if mesh.is_editmode:  # Attributes have no values then.
        raise FaceDynamicsError(f'"{face.name}" is in Edit Mode. Switch to Object Mode.')
    offsets = np.full(len(mesh.vertices), np.nan, np.float32)
    if (attribute.data_type, attribute.domain) == ("FLOAT", "POINT"):
        attribute.data.foreach_get("value", offsets)
    if not np.isfinite(offsets).all():
        raise FaceDynamicsError(f"{subject} is not a finite number at each vertex. Press Reset Softness.")
    return offsets.astype(float)


def write_painted_softness(face: Object, offsets: Floats | None) -> None:
    """Store offsets (N,). None, or zero throughout, removes the attribute."""
    mesh = mesh_of(face)
    for name in _stored_names(face):
        mesh.attributes.remove(mesh.attributes[name])
    if offsets is not None and offsets.any():
        attribute = cast(Any, mesh.attributes.new(_ATTRIBUTE, "FLOAT", "POINT"))
        attribute.data.foreach_set("value", offsets.astype(np.float32))
    mesh.update_tag()


def _stored_names(face: Object) -> list[str]:
    names = (attribute.name for attribute in mesh_of(face).attributes)
    return [name for name in names if name.startswith(_PREFIX) and name.removeprefix(_PREFIX).isdecimal()]

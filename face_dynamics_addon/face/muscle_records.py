"""A muscle as Blender holds it: a record on the mesh, a vertex attribute of painted force, and a shape key."""

from typing import Any, cast

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.errors import FaceDynamicsError, require_readable
from ..properties.muscles import FORMAT_VERSION, Muscle, active_muscle, muscles_of, set_active_muscle
from ..scene.animation.actions import value_path
from ..scene.character import key_names, mesh_of
from ..scene.mesh.shape_keys import driven_meshes, driver_of

# The dot hides it from Blender's lists. The glTF exporter writes only attributes that start with an underscore.
_ATTRIBUTE = ".face_dynamics_force"


def muscle_names(face: Object) -> list[str]:
    """The shape keys that are muscles, in the order of the muscle list."""
    names = set(key_names(face))
    return [muscle.key for muscle in muscles_of(mesh_of(face)) if muscle.key in names]


def orphaned_copies(face: Object, name: str) -> list[Object]:
    """The meshes with a copy of the face's deleted key `name`. A copy that follows a renamed key is no orphan."""
    followed = {obj: driver_of(obj, name).driver.variables[0].targets[0].data_path for obj in driven_meshes(face, name)}
    return [obj for obj, path in followed.items() if path.endswith(value_path(name))]


def find_muscle(face: Object, name: str = "") -> Muscle:
    """The record of the muscle whose key is `name` or, given no name, of the active one."""
    mesh = mesh_of(face)
    muscle = next((each for each in muscles_of(mesh) if each.key == name), None) if name else active_muscle(mesh)
    if muscle is None:
        missing = f'no muscle "{name}"' if name else "no muscles"
        raise FaceDynamicsError(f'"{face.name}" has {missing}. Paint one, or choose one in the muscle list.')
    require_readable(muscle.version, FORMAT_VERSION, f'The muscle "{muscle.key}"')
    return muscle


def add_record(face: Object, name: str) -> Muscle:
    """Record the shape key `name` as a muscle, with no force yet, and make it the active one."""
    mesh = mesh_of(face)
    muscles = muscles_of(mesh)
    taken = {*mesh.attributes.keys(), *(muscle.attribute for muscle in muscles)}
    attribute = next(free for number in range(len(taken) + 1) if (free := f"{_ATTRIBUTE}_{number}") not in taken)
    mesh.attributes.new(attribute, "FLOAT_VECTOR", "POINT")
    muscle = cast(Muscle, muscles.add())
    muscle.version, muscle.attribute = FORMAT_VERSION, attribute
    name_record(muscle, name)
    write_force(face, muscle, np.zeros((len(mesh.vertices), 3)))
    set_active_muscle(mesh, len(muscles) - 1)
    return muscle


def name_record(muscle: Muscle, name: str) -> None:
    """Make the record stand for the shape key `name`."""
    muscle.key = name  # first, so that the new name is not taken for an edit
    muscle.name = name


def remove_record(face: Object, index: int) -> None:
    """Forget a muscle and its force. The highlight stays on the same muscle if that is another."""
    mesh = mesh_of(face)
    muscles = muscles_of(mesh)
    active = list(muscles).index(active_muscle(mesh))
    if attribute := mesh.attributes.get(muscles[index].attribute):
        mesh.attributes.remove(attribute)
    muscles.remove(index)
    set_active_muscle(mesh, max(0, min(active - (index < active), len(muscles) - 1)))


def read_force(face: Object, muscle: Muscle) -> Floats:
    """The painted force density (N, 3). Blender carries it through edits of the mesh, as it does a weight."""
    values = _force_values(face, muscle)
    force = np.empty((len(values), 3), np.float32)
    values.foreach_get("vector", force.ravel())
    if not np.isfinite(force).all():
        raise FaceDynamicsError(f'The force painted for "{muscle.key}" holds NaN. Remove the muscle and repaint it.')
    return force.astype(float)


def write_force(face: Object, muscle: Muscle, force: Floats) -> None:
    """Store the painted force density (N, 3)."""
    _force_values(face, muscle).foreach_set("vector", force.astype(np.float32).ravel())


def _force_values(face: Object, muscle: Muscle) -> Any:
    attribute = mesh_of(face).attributes.get(muscle.attribute)
    if attribute is None or (attribute.data_type, attribute.domain) != ("FLOAT_VECTOR", "POINT"):
        raise FaceDynamicsError(
            f'The force painted for "{muscle.key}" is no longer on "{face.name}". '
            "Its shape key still works; to change the shape, paint a new muscle."
        )
    return cast(Any, attribute).data

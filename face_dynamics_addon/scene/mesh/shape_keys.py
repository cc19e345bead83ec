"""Reading and writing the shape keys of one mesh, and their driven copies on other meshes."""

import bpy
import numpy as np
from bpy.types import FCurve, Object, ShapeKey

from ....core.arrays import Floats
from ....core.errors import FaceDynamicsError
from ..animation.actions import value_path
from ..character import character_meshes, mesh_of

_COPY_VARIABLE = "face_dynamics"
_SUMS = 3  # weighted sums in a fingerprint, for each axis
_ROUNDING = 4 * np.finfo(np.float32).eps  # how far edits of the basis may shift an offset, as a share of a coordinate


def key_block(obj: Object, name: str) -> ShapeKey | None:
    """The object's shape key of this name, if it has one."""
    keys = mesh_of(obj).shape_keys
    return keys.key_blocks.get(name) if keys else None


def _existing(obj: Object, name: str) -> ShapeKey:
    if block := key_block(obj, name):
        return block
    raise FaceDynamicsError(f'"{obj.name}" has no shape key "{name}".')


def positions(block: ShapeKey) -> Floats:
    """(N, 3): where a key puts the vertices."""
    places = np.empty(3 * len(block.points), np.float32)
    block.points.foreach_get("co", places)
    return places.reshape(-1, 3)


def read_offsets(obj: Object, name: str) -> Floats:
    """(N, 3): a key's positions less those of the key that it is relative to."""
    block = _existing(obj, name)
    return positions(block) - positions(block.relative_key)


def write_key(obj: Object, name: str, offsets: Floats, slider_range: tuple[float, float]) -> None:
    """Make or rewrite a key from offsets (N, 3). A new key starts at 0, with the given range."""
    mesh = mesh_of(obj)
    block = key_block(obj, name)
    if not block:
        if not mesh.shape_keys:
            obj.shape_key_add(name="Basis", from_mix=False)
        block = obj.shape_key_add(name=name, from_mix=False)
        block.slider_min, block.slider_max = slider_range
        block.value = 0
    block.points.foreach_set("co", (positions(block.relative_key) + offsets).astype(np.float32).ravel())
    mesh.update()


def fingerprint(obj: Object, name: str) -> str:
    """A key's shape in brief, for `has_shape`: its number of vertices, then its `_sums`."""
    offsets = read_offsets(obj, name)
    return " ".join(map(repr, [len(offsets), *_sums(offsets).tolist()]))


def has_shape(obj: Object, name: str, earlier: str) -> bool:
    """Whether the key is as it was at an earlier `fingerprint`: not sculpted, and on as many vertices.

    An edit of the basis carries every key along and rounds its offsets anew, which a checksum would not outlast.
    """
    offsets, (count, _, sums) = read_offsets(obj, name), earlier.partition(" ")
    if count != str(len(offsets)):
        return False
    noise = _ROUNDING * np.abs(positions(_existing(obj, name))).max(initial=0) * np.sqrt(len(offsets))
    return bool(np.abs(_sums(offsets) - np.array(sums.split(), float)).max() <= noise)


def transformed(earlier: str, linear: Floats) -> str:
    """The `fingerprint` that a key has once a matrix (3, 3) has been applied to its mesh."""
    count, *sums = earlier.split()
    return " ".join([count, *map(repr, (np.array(sums, float).reshape(-1, 3) @ linear.T).ravel().tolist())])


def random_weights(rows: int, vertices: int) -> Floats:
    """(rows, N), always the same. Sums weighted by them change with any stroke or mirroring."""
    return np.random.RandomState(0).uniform(-1, 1, (rows, vertices))  # NumPy keeps this stream unchanged.


def _sums(offsets: Floats) -> Floats:
    return (random_weights(_SUMS, len(offsets)) @ offsets).ravel()


def remove_key(obj: Object, name: str) -> None:
    """Remove a key and its driver, keeping the same key active."""
    block = _existing(obj, name)
    active = obj.active_shape_key.name if obj.active_shape_key else ""
    block.driver_remove("value")
    obj.shape_key_remove(block)
    if keys := mesh_of(obj).shape_keys:
        obj.active_shape_key_index = max(keys.key_blocks.find(active), 0)


def library_of(obj: Object) -> str | None:
    """The file that the mesh is linked from, if it is. Keys added to such a mesh are gone on reopening."""
    mesh = mesh_of(obj)
    reference = mesh.override_library.reference if mesh.override_library else mesh
    return reference.library.filepath if reference and reference.library else None


def require_editable(obj: Object) -> None:
    """Refuse a mesh whose keys cannot be saved in this file."""
    if library := library_of(obj):
        raise FaceDynamicsError(
            f'The mesh of "{obj.name}" is linked from {library}. Open that file to change its keys.'
        )


def driver_of(obj: Object, name: str) -> FCurve | None:
    """The driver on a key's value, if it has one."""
    keys = mesh_of(obj).shape_keys
    return keys.animation_data.drivers.find(value_path(name)) if keys and keys.animation_data else None


def drive(face: Object, obj: Object, name: str, variable_name: str = "var") -> None:
    """Make the object's key follow the face's key of the same name, through a driver that needs no Python."""
    curve = driver_of(obj, name) or _existing(obj, name).driver_add("value")
    assert isinstance(curve, bpy.types.FCurve)
    assert curve.driver
    curve.keyframe_points.clear()
    curve.driver.type = "AVERAGE"
    variable = curve.driver.variables.get(variable_name) or curve.driver.variables.new()
    variable.name = variable_name
    variable.targets[0].id = face  # not its keys, so that a duplicate of the character follows its own face
    variable.targets[0].data_path = f"data.shape_keys.{value_path(name)}"


def drive_copy(face: Object, obj: Object, name: str) -> None:
    """Drive the object's key, and mark it as our copy of the face's: it is rewritten and removed with that."""
    drive(face, obj, name, _COPY_VARIABLE)


def is_driven_copy(obj: Object, name: str) -> bool:
    """Whether the object's key is a driven copy that we made."""
    curve = driver_of(obj, name)
    return bool(key_block(obj, name) and curve and curve.driver and _COPY_VARIABLE in curve.driver.variables)


def driven_meshes(face: Object, name: str) -> list[Object]:
    """The character's other meshes that hold a driven copy of the face's key."""
    return [obj for obj in character_meshes(face) if is_driven_copy(obj, name)]


def takes_relative_keys(obj: Object) -> bool:
    """Whether a relative key can be added now: the mesh is not being edited, and has no absolute keys."""
    keys = mesh_of(obj).shape_keys
    return obj.mode != "EDIT" and (not keys or keys.use_relative)


def takes_new_keys(obj: Object) -> bool:
    """Whether a relative key can be added now, and will be saved."""
    return not library_of(obj) and takes_relative_keys(obj)


def slider_ranges(obj: Object) -> Floats:
    """(K, 2): the least and greatest value of each key but the basis."""
    keys = mesh_of(obj).shape_keys
    blocks = keys.key_blocks[1:] if keys else []
    return np.reshape([(block.slider_min, block.slider_max) for block in blocks], (-1, 2))

"""Making and removing the soft keys, which carry the motion that the rig's own keys cannot."""

from itertools import chain, count, islice

from bpy.types import Object

from ...core.dynamics import soft_keys
from ...core.phrases import counted
from ..bakes import baking
from ..bakes.bake_record import source_of
from ..face.anatomy import find_bound_meshes, write_tissue_key
from ..face.face import Face
from ..face.soft_key_records import SoftKeyRecord, is_sculpted, read_soft_keys, write_soft_keys
from ..scene.animation.data_paths import names_in
from ..scene.character import character_meshes, key_names
from ..scene.copies import own_meshes
from ..scene.mesh import shape_keys


def update_soft_keys(face: Face, tolerance: float) -> list[str]:
    """Make the soft keys, unless they are up to date. Returns notes for the user.

    One that the user sculpted, or that a kept bake plays, is left as it is, and a new key takes its place.
    """
    obj, anatomy = face.obj, face.anatomy
    record, made_from = read_soft_keys(obj), face.checksum
    present = [name for name in record.in_use if shape_keys.key_block(obj, name)]
    current = record.made_from == made_from and record.tolerance <= tolerance and len(present) == len(record.in_use)
    if current or not face.softness.any():
        return []
    flesh = soft_keys.find_flesh_keys(face.flesh_tissue, anatomy.jaws, anatomy.contacts, tolerance)
    shapes = [*flesh, *soft_keys.find_pressing_keys(face.expression_tissue, face.muscle_shapes, anatomy.contacts)]
    bound_meshes = find_bound_meshes(obj, anatomy.skin)
    notes = own_meshes(obj, bound_meshes)
    protected = _protected(obj, record)
    reusable = [name for name in present if name not in protected]
    taken = {name for mesh in (obj, *character_meshes(obj)) for name in key_names(mesh)}
    fresh = (name for number in count(1) if (name := f"Soft {number:02}") not in taken)
    names = list(islice(chain(reusable, fresh), len(shapes)))

    _remove(obj, reusable[len(shapes) :])
    for name, shape in zip(names, shapes, strict=True):
        write_tissue_key(obj, anatomy.skin, name, shape, soft_keys.RANGE, bound_meshes)
    in_use = {name: shape_keys.fingerprint(obj, name) for name in names}
    write_soft_keys(
        obj, SoftKeyRecord(made_from, tolerance, len(anatomy.mesh.points), in_use, (*record.retired, *protected))
    )
    return notes + _left(protected)


def remove_soft_keys(obj: Object) -> list[str]:
    """Remove the soft keys, with their copies, other than those that are `_protected`. Returns notes for the user."""
    record = read_soft_keys(obj)
    notes, protected = own_meshes(obj), _protected(obj, record)
    _remove(obj, [name for name in record.in_use if shape_keys.key_block(obj, name) and name not in protected])
    write_soft_keys(obj, SoftKeyRecord(retired=(*record.retired, *protected)))
    return notes + _left(protected)


def _protected(obj: Object, record: SoftKeyRecord) -> list[str]:
    """The soft keys that the user has sculpted or animated, or that a kept bake plays."""
    present = [name for name in record.in_use if shape_keys.key_block(obj, name)]
    animated = names_in(source_of(obj).bag) if present else set()
    return [
        name
        for name in present
        if name in animated or baking.needed_by_kept_bake(obj, name) or is_sculpted(obj, record, name)
    ]


def _remove(obj: Object, names: list[str]) -> None:
    for name in names:
        for mesh in (*shape_keys.driven_meshes(obj, name), obj):
            baking.drop_key_curves(mesh, name)
            shape_keys.remove_key(mesh, name)


def _left(protected: list[str]) -> list[str]:
    count = counted(len(protected), "soft key")
    return [f"{count} that you sculpted or animated, or that a kept bake plays, stayed unchanged."] if protected else []

"""A face object made ready for the motion law: its tissue, the roles of its keys, and its soft keys."""

from itertools import chain, count, islice

import numpy as np
from bpy.types import Object

from ..core.arrays import Floats
from ..core.checksum import checksum
from ..core.dynamics import soft_keys
from ..core.dynamics.rig import Rig, Role, reduce_rig
from ..core.phrases import counted
from .anatomy import find_riders, read_anatomy, write_tissue_key
from .scene import bakes, keys
from .scene.bake_record import source_of
from .scene.character import companions, key_names
from .scene.copies import own_meshes
from .scene.meshes import read_shapes
from .scene.muscles import muscle_names
from .scene.renames import names_in
from .scene.soft_keys import SoftKeyRecord, is_sculpted, read_soft_keys, write_soft_keys
from .scene.source import slider_ranges
from .settings import tissue_settings


class Face:
    """Read once for one job. Making one changes nothing, and raises if the mesh cannot be simulated."""

    def __init__(self, obj: Object) -> None:
        self.obj = obj
        self.anatomy, self._checksum = read_anatomy(obj)
        self.muscles = muscle_names(obj)
        self._muscle_shapes = self._on_nodes(self.muscles)
        self.tissue = self.anatomy.moving_tissue(self._muscle_shapes)

    def roles(self) -> dict[str, Role]:
        """The role of every key, in the mesh's order."""
        rulings = {ruling.name: Role[ruling.role] for ruling in tissue_settings(self.obj).key_roles}
        roles = dict(zip(self.anatomy.mesh.names, self.anatomy.roles(rulings), strict=True))
        roles |= {name: Role.EXACT if rulings.get(name) is Role.EXACT else Role.MUSCLE for name in self.muscles}
        roles |= dict.fromkeys(read_soft_keys(self.obj).in_use, Role.SOFT)
        return {name: roles.get(name, Role.APART) for name in key_names(self.obj)}

    def rig(self) -> Rig:
        """The tissue, reduced to the keys that the mesh has now."""
        roles = self.roles()
        shapes = dict(zip(self.anatomy.mesh.names, self.anatomy.shapes, strict=True))
        shapes |= zip(self.muscles, self._muscle_shapes, strict=True)
        soft = [name for name in roles if name not in shapes]
        shapes |= zip(soft, self._on_nodes(soft), strict=True)
        ordered = np.array([shapes[name] for name in roles]).reshape(-1, *self.anatomy.skin.points.shape)
        return reduce_rig(self.tissue, self.anatomy.contacts, ordered, list(roles.values()), slider_ranges(self.obj))

    def update_soft_keys(self, tolerance: float) -> list[str]:
        """Make the soft keys, unless they are up to date. Returns notes for the user.

        One that the user sculpted, or that a kept bake plays, is left as it is, and a new key takes its place.
        """
        obj, anatomy = self.obj, self.anatomy
        record, made_from = read_soft_keys(obj), self._checksum + checksum(self._muscle_shapes)
        present = [name for name in record.in_use if keys.key_block(obj, name)]
        current = record.made_from == made_from and record.tolerance <= tolerance and len(present) == len(record.in_use)
        if current or not self.tissue.softness.any():
            return []
        shapes = soft_keys.find_soft_keys(self.tissue, anatomy.jaws, self._muscle_shapes, anatomy.contacts, tolerance)
        riders = find_riders(obj, anatomy.skin)
        notes = own_meshes(obj, riders)
        protected = _protected(obj, record)
        reusable = [name for name in present if name not in protected]
        taken = {name for mesh in (obj, *companions(obj)) for name in key_names(mesh)}
        fresh = (name for number in count(1) if (name := f"Soft {number:02}") not in taken)
        names = list(islice(chain(reusable, fresh), len(shapes)))

        _remove(obj, reusable[len(shapes) :])
        for name, shape in zip(names, shapes, strict=True):
            write_tissue_key(obj, anatomy.skin, name, shape, soft_keys.RANGE, riders)
        in_use = {name: keys.fingerprint(obj, name) for name in names}
        write_soft_keys(
            obj, SoftKeyRecord(made_from, tolerance, len(anatomy.mesh.points), in_use, (*record.retired, *protected))
        )
        return notes + _left(protected)

    def _on_nodes(self, names: list[str]) -> Floats:
        return read_shapes(self.obj, names)[:, self.anatomy.skin.vertices].astype(float)


def remove_soft_keys(obj: Object) -> list[str]:
    """Remove the soft keys, with their copies, other than those that are `_protected`. Returns notes for the user."""
    record = read_soft_keys(obj)
    notes, protected = own_meshes(obj), _protected(obj, record)
    _remove(obj, [name for name in record.in_use if keys.key_block(obj, name) and name not in protected])
    write_soft_keys(obj, SoftKeyRecord(retired=(*record.retired, *protected)))
    return notes + _left(protected)


def _protected(obj: Object, record: SoftKeyRecord) -> list[str]:
    """The soft keys that the user has sculpted or animated, or that a kept bake plays."""
    present = [name for name in record.in_use if keys.key_block(obj, name)]
    animated = names_in(source_of(obj).clip) if present else set()
    return [
        name
        for name in present
        if name in animated or bakes.needed_by_kept_bake(obj, name) or is_sculpted(obj, record, name)
    ]


def _remove(obj: Object, names: list[str]) -> None:
    for name in names:
        for mesh in (*keys.carriers(obj, name), obj):
            bakes.drop_key_curves(mesh, name)
            keys.remove_key(mesh, name)


def _left(protected: list[str]) -> list[str]:
    count = counted(len(protected), "soft key")
    return [f"{count} that you sculpted or animated, or that a kept bake plays, stayed unchanged."] if protected else []

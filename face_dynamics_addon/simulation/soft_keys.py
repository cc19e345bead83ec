"""Making the soft keys, which carry the motion that the rig's own keys cannot."""

from dataclasses import dataclass
from functools import partial

from ...core.arrays import Floats
from ...core.checksum import checksum
from ...core.dynamics import soft_keys
from ..face import cache
from ..face.face import Face
from ..face.soft_key_records import KeyRecord, Kind, read_soft_keys
from ..scene.mesh import shape_keys
from .added_keys import next_names, replace_keys


@dataclass(frozen=True, eq=False)
class SoftKeyPlan:
    shapes: dict[str, Floats]
    """(n, 3) for each key, by the name that it is to have."""
    record: KeyRecord


def plan_soft_keys(face: Face, tolerance: float) -> SoftKeyPlan | None:
    """The soft keys that the face needs, or None if those that it has are up to date. It changes nothing."""
    obj, record = face.obj, read_soft_keys(face.obj)
    whole = all(shape_keys.key_block(obj, name) for name in record.in_use)
    flesh_from = face.checksum + (checksum(face.jaws) if face.bones else "")
    made_from = flesh_from + (checksum(face.bone_movements) if face.bones else "")
    if (record.made_from == made_from and record.tolerance <= tolerance and whole) or not face.softness.any():
        return None
    find_flesh = partial(soft_keys.find_flesh_keys, face.flesh_tissue, face.jaws, face.contacts)
    shapes = [
        *cache.recent("flesh keys", flesh_from, find_flesh, most=1).within(tolerance),
        *soft_keys.find_pressing_keys(face.expression_tissue, face.muscle_shapes, face.contacts),
        *soft_keys.as_soft_keys(face.bone_movements, face.anatomy.skin.head),
    ]
    names = next_names(obj, Kind.SOFT, len(shapes))
    return SoftKeyPlan(dict(zip(names, shapes, strict=True)), KeyRecord(made_from, tolerance))


def write_soft_keys(face: Face, plan: SoftKeyPlan | None) -> list[str]:
    """Returns notes for the user."""
    return replace_keys(face, Kind.SOFT, plan.shapes, soft_keys.RANGE, plan.record) if plan else []

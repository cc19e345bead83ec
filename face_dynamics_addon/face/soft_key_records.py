"""The record, on the mesh, of the soft keys that were added to it. It is plain data, saved without the extension."""

from dataclasses import asdict, dataclass, field

from bpy.types import Object

from ...core.errors import require_readable
from ..scene.character import key_names, mesh_of
from ..scene.mesh.shape_keys import has_shape

FORMAT_VERSION = 1

_PROPERTY = "face_dynamics_soft_keys"


@dataclass(frozen=True)
class SoftKeyRecord:
    made_from: str = ""
    """The checksum of the anatomy and muscles that the keys in use were computed for."""
    tolerance: float = 1.0
    """The share of the tissue's motion that they may miss."""
    vertices: int = 0
    """How many the mesh had then."""
    in_use: dict[str, str] = field(default_factory=dict)
    """Each key's `shape_keys.fingerprint` as it was written."""
    retired: tuple[str, ...] = ()
    """Earlier keys that the user sculpted or a kept bake plays. They stay as they are."""


def read_soft_keys(face: Object) -> SoftKeyRecord:
    """The face's record; an empty one if it has no soft keys yet."""
    stored = mesh_of(face).get(_PROPERTY)
    if not stored:
        return SoftKeyRecord()
    require_readable(stored["version"], FORMAT_VERSION, f'The record of the soft keys of "{face.name}"')
    in_use = {name: str(shape) for name, shape in stored["in_use"].items()}
    return SoftKeyRecord(stored["made_from"], stored["tolerance"], stored["vertices"], in_use, tuple(stored["retired"]))


def write_soft_keys(face: Object, record: SoftKeyRecord) -> None:
    fields = asdict(record) | {"retired": dict.fromkeys(record.retired, True)}
    mesh_of(face)[_PROPERTY] = {"version": FORMAT_VERSION, **fields}


def is_sculpted(face: Object, record: SoftKeyRecord, name: str) -> bool:
    """Whether the user has reshaped a soft key. After a change of topology its shape is Blender's guess, not theirs."""
    same_mesh = record.vertices == len(mesh_of(face).vertices)
    return same_mesh and not has_shape(face, name, record.in_use[name])


def all_soft_key_names(face: Object) -> list[str]:
    """The face's keys that are or were soft keys."""
    record = read_soft_keys(face)
    return [name for name in key_names(face) if name in record.in_use or name in record.retired]

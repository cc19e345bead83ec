"""The records, on the mesh, of its soft keys and its touch keys. They are plain data, saved without the extension."""

from dataclasses import asdict, dataclass, field
from enum import Enum

from bpy.types import Object

from ...core.errors import require_readable
from ..scene.character import key_names, mesh_of
from ..scene.mesh.shape_keys import has_shape

FORMAT_VERSION = 1


class Kind(Enum):
    """The keys that Simulate adds. Each kind has a record of its own."""

    SOFT = "soft"
    TOUCH = "touch"


@dataclass(frozen=True)
class KeyRecord:
    made_from: str = ""
    """The checksum of the anatomy and muscles that the soft keys in use were computed for."""
    tolerance: float = 1.0
    """The share of the tissue's motion that they may miss."""
    vertices: int = 0
    """How many the mesh had then."""
    in_use: dict[str, str] = field(default_factory=dict)
    """Each key's `shape_keys.fingerprint` as it was written."""
    retired: tuple[str, ...] = ()
    """Earlier keys that the user sculpted or a kept bake plays. They stay as they are."""


def read_soft_keys(face: Object) -> KeyRecord:
    return read_key_record(face, Kind.SOFT)


def read_key_record(face: Object, kind: Kind) -> KeyRecord:
    """The face's record; an empty one if it has no such keys yet."""
    stored = mesh_of(face).get(_property(kind))
    if not stored:
        return KeyRecord()
    require_readable(stored["version"], FORMAT_VERSION, f'The record of the {kind.value} keys of "{face.name}"')
    in_use = {name: str(shape) for name, shape in stored["in_use"].items()}
    return KeyRecord(stored["made_from"], stored["tolerance"], stored["vertices"], in_use, tuple(stored["retired"]))


def write_key_record(face: Object, kind: Kind, record: KeyRecord) -> None:
    fields = asdict(record) | {"retired": dict.fromkeys(record.retired, True)}
    mesh_of(face)[_property(kind)] = {"version": FORMAT_VERSION, **fields}


def is_sculpted(face: Object, record: KeyRecord, name: str) -> bool:
    """Whether the user has reshaped the key. After a change of topology its shape is Blender's guess, not theirs."""
    same_mesh = record.vertices == len(mesh_of(face).vertices)
    return same_mesh and not has_shape(face, name, record.in_use[name])


def added_key_names(face: Object, kind: Kind | None = None) -> list[str]:
    """The face's keys that are or were soft keys or touch keys, or only of one `kind`."""
    records = [read_key_record(face, each) for each in ([kind] if kind else Kind)]
    added = {name for record in records for name in (*record.in_use, *record.retired)}
    return [name for name in key_names(face) if name in added]


def _property(kind: Kind) -> str:
    return f"face_dynamics_{kind.value}_keys"

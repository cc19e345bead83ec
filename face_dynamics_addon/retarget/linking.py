"""A face's list of links as the file stores it, with the user's edits."""

import uuid
from collections.abc import Iterable
from functools import lru_cache
from typing import cast

import bpy
from bpy.types import Object

from ...core.errors import FaceDynamicsError
from ...core.poses.pose import Pose
from ...core.retarget import presets
from ...core.retarget.links import BONE_FIELDS, Link, merge_edits
from ..properties.mapping import FORMAT_VERSION, LinkSettings, mapping_settings, require_known_format
from ..scene.animation.actions import drivers
from ..scene.character import armature_of, keys_of, mesh_of

_WEIGHT_DIGITS = 6  # Blender stores single precision, which must not pass for an edit.
_from_json, _to_json = lru_cache(8)(presets.from_json), lru_cache(8)(presets.to_json)  # Jobs repeat the same few.


def no_match(face: Object) -> FaceDynamicsError:
    return FaceDynamicsError(
        f'No shape key, property or bone of "{face.name}" matches a channel. '
        "Select the face, add links under Mapping, or paint a muscle and give it a channel."
    )


def edited_links(face: Object, automatic: list[Link]) -> list[Link]:
    """The face's stored list, updated with the links that the rig has gained or lost since."""
    require_known_format(face)
    return merge_edits(listed_links(face), offered_links(face), automatic)


def listed_links(face: Object) -> list[Link]:
    """The face's list as it was stored."""
    return [read_row(row) for row in mapping_settings(face).links]


def offered_links(face: Object) -> list[Link]:
    """The automatic links as they were when the list was stored."""
    return _parsed(face, mapping_settings(face).offered)


def measured_links(face: Object) -> list[Link]:
    """What measuring the rig found."""
    return _parsed(face, mapping_settings(face).measured)


def store_measured(face: Object, links: list[Link]) -> None:
    """Also with no links, so that the same rig is not tried again."""
    settings = mapping_settings(face)
    settings.measured, settings.measured_size = presets.to_json(links), size_of(face)


def size_of(face: Object) -> str:
    """Text that changes when a face gains vertices, bones or drivers on its keys."""
    armature = armature_of(face)
    return f"{len(mesh_of(face).vertices)} {len(drivers(keys_of(face)))} {len(armature.pose.bones) if armature else 0}"


def _parsed(face: Object, text: str) -> list[Link]:
    return list(_from_json(text, f'The mapping of "{face.name}"')) if text else []


def read_row(row: LinkSettings) -> Link:
    """The link in one row of the list."""
    bone = row.bone if BONE_FIELDS.get(row.kind) == "bone" else ""
    pose = presets.pose_from_json(row.pose, f'The mapping of "{row.id_data.name}"') if row.kind == "POSE" else Pose()
    return Link(row.channel, row.target, round(row.weight, _WEIGHT_DIGITS), row.kind, bone, pose)


def store_links(face: Object, links: Iterable[Link], automatic: list[Link]) -> None:
    """Write over the rows in place, since an override cannot remove those that come from its library."""
    require_known_format(face)
    settings, links = mapping_settings(face), list(links)
    rows = settings.links
    for index, link in enumerate(links):
        row = rows[index] if index < len(rows) else add_row(face)
        if read_row(row) != link:
            for name, value in (vars(link) | {"pose": presets.pose_to_json(link.pose)}).items():
                setattr(row, name, value)
    for index in reversed(range(len(links), len(rows))):
        remove_row(face, index)
    settings.offered, settings.version = _to_json(tuple(automatic)), FORMAT_VERSION
    for name in sorted({control.object for link in (*links, *automatic) for control, _ in link.pose.offsets} - {""}):
        if obj := object_named(face, name):
            known = settings.objects.get(name) or settings.objects.add()
            known.name, known.object = name, obj


def object_named(face: Object, name: str) -> Object | None:
    """The object that the face's poses know by this name. An override comes before the object that it overrides."""
    known = mapping_settings(face).objects.get(name)
    if known and known.object and known.object.users_scene:
        return cast(Object, known.object)
    return bpy.data.objects.get((name, None)) or bpy.data.objects.get(name)


def name_of(face: Object, obj: Object) -> str:
    """The inverse of `object_named`."""
    return next((str(each.name) for each in mapping_settings(face).objects if each.object == obj), obj.name)


def add_row(face: Object) -> LinkSettings:
    """A new row at the end of the list. An override saves its rows only if they have different names."""
    row = mapping_settings(face).links.add()
    row.name = uuid.uuid4().hex
    return cast(LinkSettings, row)


def remove_row(face: Object, index: int) -> None:
    """On an override, which keeps its library's rows, the row only loses its target."""
    rows, override = mapping_settings(face).links, face.override_library
    if override and index < len(mapping_settings(cast(Object, override.reference)).links):
        rows[index].target = ""
    else:
        rows.remove(index)

"""A face's list of links as the file stores it, with the user's edits."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import cast

from bpy.types import Object

from ...core.errors import FaceDynamicsError
from ...core.retarget import presets
from ...core.retarget.links import BONE_FIELDS, Link, merge_edits
from ..properties.mapping import FORMAT_VERSION, LinkSettings, mapping_settings, require_known_format

_WEIGHT_DIGITS = 6  # Blender stores single precision, which must not pass for an edit.


def no_match(face: Object) -> FaceDynamicsError:
    return FaceDynamicsError(
        f'No shape key, property or bone of "{face.name}" matches a channel. '
        "Select the face, add links under Mapping, or paint a muscle and give it a channel."
    )


def edited_links(face: Object, automatic: list[Link]) -> list[Link]:
    """The face's stored list, updated with the links that the rig has gained or lost since."""
    require_known_format(face)
    return merge_edits([_read(row) for row in mapping_settings(face).links], offered_links(face), automatic)


def offered_links(face: Object) -> list[Link]:
    """The automatic links as they were when the list was stored."""
    text = mapping_settings(face).offered
    return presets.from_json(text, f'The mapping of "{face.name}"') if text else []


def _read(row: LinkSettings) -> Link:
    bone = row.bone if BONE_FIELDS.get(row.kind) == "bone" else ""
    return Link(row.channel, row.target, round(row.weight, _WEIGHT_DIGITS), row.kind, bone)


def store_links(face: Object, links: Iterable[Link], automatic: list[Link]) -> None:
    """Write over the rows in place, since an override cannot remove those that come from its library."""
    require_known_format(face)
    settings, links = mapping_settings(face), list(links)
    rows = settings.links
    for index, link in enumerate(links):
        row = rows[index] if index < len(rows) else rows.add()
        if _read(row) != link:
            for name, value in asdict(link).items():
                setattr(row, name, value)
    for index in reversed(range(len(links), len(rows))):
        remove_row(face, index)
    settings.offered, settings.version = presets.to_json(automatic), FORMAT_VERSION


def remove_row(face: Object, index: int) -> None:
    """On an override, which keeps its library's rows, the row only loses its target."""
    rows, override = mapping_settings(face).links, face.override_library
    if override and index < len(mapping_settings(cast(Object, override.reference)).links):
        rows[index].target = ""
    else:
        rows.remove(index)

"""A face's links: those that its names and shapes suggest, with the user's edits on top."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import cast

from bpy.types import Object, ShapeKey

from ...core.channel_names import channel_of
from ...core.errors import FaceDynamicsError
from ...core.retarget import presets
from ...core.retarget.links import Link, merge_edits
from ...core.retarget.matching import match_meshes, match_names
from ...core.retarget.pairs import complete_pairs, place_winks
from ...core.retarget.sides import correct_sides
from ..face.muscle_records import muscle_names
from ..properties.mapping import FORMAT_VERSION, LinkSettings, mapping_settings, require_known_format
from .jaw import jaw_links
from .rig import FaceRig

_WEIGHT_DIGITS = 6  # Blender stores single precision, which must not pass for an edit.


def automatic_links(rig: FaceRig) -> list[Link]:
    """Shape keys and muscles by name; then, for channels that nothing shows yet, properties; then the jaw bone."""
    muscles = {name: channel for name in muscle_names(rig.face) if (channel := channel_of(name))}
    meshes = [[name for name in names if name not in muscles] for names in rig.keys.values()]
    links = match_meshes(meshes, rig.works)
    links = correct_sides(links, {link.target: moved for link in links if (moved := rig.movement(link.target))})
    links = complete_pairs(place_winks(links, [name for names in meshes for name in names], rig.movement))
    links += [Link(channel, name) for name, channel in muscles.items()]
    shown = [link for link in links if rig.works(link.target)]
    properties = _property_links(rig, {link.channel for link in shown})
    links += properties
    shown += filter(rig.is_read, properties)
    links += jaw_links(rig, shown)
    return sorted(links, key=lambda link: link.channel)


def _property_links(rig: FaceRig, shown: set[str]) -> list[Link]:
    """For each channel that is not shown, the properties of one holder. Those that a driver reads come first."""
    links: list[Link] = []
    for only_read in (True, False):
        for bone, names in rig.properties().items():
            usable = [name for name in names if not only_read or rig.is_read(Link("", name, 1, "PROPERTY", bone))]
            taken = shown | {link.channel for link in links}
            links += [
                replace(each, kind="PROPERTY", bone=bone) for each in match_names(usable) if each.channel not in taken
            ]
    return links


def links_of(rig: FaceRig) -> list[Link]:
    """The links in force: the stored list, caught up with whatever the rig has gained or lost since."""
    return edited_links(rig.face, automatic_links(rig))


def one_way_keys(rig: FaceRig) -> list[ShapeKey]:
    """The keys that stop at 0, and that an automatic link in force takes below it."""
    automatic = automatic_links(rig)
    links = (link for link in edited_links(rig.face, automatic) if link.weight < 0 and link in automatic)
    keys = dict.fromkeys(slider.key for link in links for slider in rig.sliders(link))
    return [key for key in keys if key and key.slider_min >= 0 and not key.id_data.library]


def refresh(face: Object) -> None:
    """Store the links in force as the face's list."""
    automatic = automatic_links(FaceRig(face))
    store_links(face, edited_links(face, automatic), automatic)


def no_match(face: Object) -> FaceDynamicsError:
    return FaceDynamicsError(
        f'No shape key, property or bone of "{face.name}" matches a channel. '
        "Select the face, add links under Mapping, or paint a muscle and give it a channel."
    )


def edited_links(face: Object, automatic: list[Link]) -> list[Link]:
    require_known_format(face)
    return merge_edits([_read(row) for row in mapping_settings(face).links], offered_links(face), automatic)


def offered_links(face: Object) -> list[Link]:
    text = mapping_settings(face).offered
    return presets.from_json(text, f'The mapping of "{face.name}"') if text else []


def _read(row: LinkSettings) -> Link:
    bone = row.bone if row.kind == "PROPERTY" else ""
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

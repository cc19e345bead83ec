"""A face's links: those that its names and shapes suggest, with the user's edits on top."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import cast

from bpy.types import Object, ShapeKey

from ..core.channel_names import channel_of
from ..core.channels import INDEX
from ..core.errors import FaceDynamicsError
from ..core.retarget import presets
from ..core.retarget.links import Link, catch_up
from ..core.retarget.matching import match_meshes, match_names
from ..core.retarget.pairs import complete_pairs, place_winks
from ..core.retarget.sides import correct_sides
from .jaw import jaw_links
from .mapping_settings import FORMAT_VERSION, LinkSettings, active_link, mapping_settings, require_known_format
from .scene.character import key_names
from .scene.edits import follows_edits
from .scene.muscles import find_muscle, muscle_names
from .scene.targets import Targets

_WEIGHT_DIGITS = 6  # Blender stores single precision, which must not pass for an edit.


def automatic_links(targets: Targets) -> list[Link]:
    """Shape keys and muscles by name; then, for channels that nothing shows yet, properties; then the jaw bone."""
    muscles = {name: channel for name in muscle_names(targets.face) if (channel := channel_of(name))}
    meshes = [[name for name in names if name not in muscles] for names in targets.keys.values()]
    links = match_meshes(meshes, targets.works)
    links = correct_sides(links, {link.target: moved for link in links if (moved := targets.movement(link.target))})
    links = complete_pairs(place_winks(links, [name for names in meshes for name in names], targets.movement))
    links += [Link(channel, name) for name, channel in muscles.items()]
    shown = [link for link in links if targets.works(link.target)]
    properties = _property_links(targets, {link.channel for link in shown})
    links += properties
    shown += filter(targets.is_read, properties)
    links += jaw_links(targets, shown)
    return sorted(links, key=lambda link: link.channel)


def _property_links(targets: Targets, shown: set[str]) -> list[Link]:
    """For each channel that is not shown, the properties of one holder. Those that a driver reads come first."""
    links: list[Link] = []
    for only_read in (True, False):
        for bone, names in targets.properties().items():
            usable = [name for name in names if not only_read or targets.is_read(Link("", name, 1, "PROPERTY", bone))]
            taken = shown | {link.channel for link in links}
            links += [
                replace(each, kind="PROPERTY", bone=bone) for each in match_names(usable) if each.channel not in taken
            ]
    return links


def links_of(targets: Targets) -> list[Link]:
    """The links in force: the stored list, caught up with whatever the rig has gained or lost since."""
    return _caught_up(targets.face, automatic_links(targets))


def one_way_keys(targets: Targets) -> list[ShapeKey]:
    """The keys that stop at 0, and that an automatic link in force takes below it."""
    automatic = automatic_links(targets)
    links = (link for link in _caught_up(targets.face, automatic) if link.weight < 0 and link in automatic)
    keys = dict.fromkeys(slider.key for link in links for slider in targets.sliders(link))
    return [key for key in keys if key and key.slider_min >= 0 and not key.id_data.library]


@follows_edits
def refresh(face: Object) -> None:
    """Store the links in force as the face's list."""
    automatic = automatic_links(Targets(face))
    _store(face, _caught_up(face, automatic), automatic)


@follows_edits
def auto_map(face: Object) -> list[Link]:
    """Replace the face's list with the automatic links, and return them."""
    automatic = automatic_links(Targets(face))
    if not automatic:
        raise no_match(face)
    _store(face, automatic, automatic)
    return automatic


def no_match(face: Object) -> FaceDynamicsError:
    return FaceDynamicsError(
        f'No shape key, property or bone of "{face.name}" matches a channel. '
        "Select the face, add links under Mapping, or paint a muscle and give it a channel."
    )


@follows_edits
def add_link(face: Object) -> None:
    """Add a link with no target yet, for the same channel as the active one, and make it active."""
    settings = mapping_settings(face)
    active = active_link(face)
    channel = active.channel if active else "jawOpen"
    refresh(face)
    settings.links.add().channel = channel
    settings.active_link = len(settings.links) - 1


def remove_link(face: Object) -> None:
    """Remove the active link. It does not come back until Auto Map."""
    settings = mapping_settings(face)
    require_known_format(face)
    if not active_link(face):
        raise FaceDynamicsError("No link is active. Choose one in the list.")
    _remove(face, settings.active_link)
    settings.active_link = min(settings.active_link, len(settings.links) - 1)


@follows_edits
def assign_muscle(face: Object, name: str, channel: str | None, weight: float = 1) -> None:
    """Make one channel, or none, play the named or active muscle, beside whatever else that channel moves."""
    if channel is not None and channel not in INDEX:
        raise FaceDynamicsError(f'"{channel}" is not a channel. Use an ARKit name, such as mouthSmileLeft.')
    key = name if name in muscle_names(face) else find_muscle(face, name).key
    automatic = automatic_links(Targets(face))
    others = [link for link in _caught_up(face, automatic) if (link.kind, link.target) != ("KEY", key)]
    _store(face, [*others, Link(channel, key, weight)] if channel else others, automatic)


def channel_of_muscle(face: Object, key: str) -> str | None:
    """The first channel that plays a muscle. It reads no geometry, so a panel can ask."""
    settings = mapping_settings(face)
    for link in settings.links:
        if link.kind == "KEY" and link.target == key:
            return str(link.channel)
    if any(link.target == key for link in _offered(face)):  # The user has taken its link away.
        return None
    return channel_of(key) or next((link.channel for link in match_names(key_names(face)) if link.target == key), None)


def unlink_muscle(face: Object, key: str) -> None:
    """Drop the links of a muscle that is being removed."""
    for index, link in reversed(list(enumerate(mapping_settings(face).links))):
        if link.kind == "KEY" and link.target == key:
            _remove(face, index)
    if offered := _offered(face):  # So that a later muscle of that name maps by itself again.
        mapping_settings(face).offered = presets.to_json(link for link in offered if link.target != key)


@follows_edits
def save_preset(face: Object, path: Path) -> int:
    """Write the links in force, and return how many there are."""
    links = [link for link in links_of(Targets(face)) if link.target]
    if not links:
        raise no_match(face)
    presets.write_preset(links, path)
    return len(links)


@follows_edits
def load_preset(face: Object, path: Path) -> list[str]:
    """Replace the face's list with a preset's links, and return those of their targets that the rig lacks."""
    links, targets = presets.read_preset(path), Targets(face)
    _store(face, links, automatic_links(targets))
    return list(dict.fromkeys(link.target for link in links if not targets.has(link)))


def _caught_up(face: Object, automatic: list[Link]) -> list[Link]:
    require_known_format(face)
    return catch_up([_read(row) for row in mapping_settings(face).links], _offered(face), automatic)


def _offered(face: Object) -> list[Link]:
    text = mapping_settings(face).offered
    return presets.from_json(text, f'The mapping of "{face.name}"') if text else []


def _read(row: LinkSettings) -> Link:
    bone = row.bone if row.kind == "PROPERTY" else ""
    return Link(row.channel, row.target, round(row.weight, _WEIGHT_DIGITS), row.kind, bone)


def _store(face: Object, links: Iterable[Link], automatic: list[Link]) -> None:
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
        _remove(face, index)
    settings.offered, settings.version = presets.to_json(automatic), FORMAT_VERSION


def _remove(face: Object, index: int) -> None:
    """On an override, which keeps its library's rows, the row only loses its target."""
    rows, override = mapping_settings(face).links, face.override_library
    if override and index < len(mapping_settings(cast(Object, override.reference)).links):
        rows[index].target = ""
    else:
        rows.remove(index)

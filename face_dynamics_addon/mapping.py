"""Editing a face's mapping: its links from channels to keys, properties and bones."""

from pathlib import Path

from bpy.types import Object

from ..core.channel_names import channel_of
from ..core.channels import INDEX
from ..core.errors import FaceDynamicsError
from ..core.progress import Progress, no_progress
from ..core.retarget import presets
from ..core.retarget.links import Link
from ..core.retarget.matching import match_names
from .edits import follows_edits
from .face.muscle_records import find_muscle, muscle_names
from .properties.mapping import active_link, mapping_settings, require_known_format
from .retarget.binding import bind
from .retarget.linking import add_row, no_match, offered_links, remove_row, store_measured
from .retarget.pose_finding import measure_if_human, needs_measuring
from .retarget.targets import target_of
from .scene.character import key_names


@follows_edits
def auto_map(face: Object, progress: Progress = no_progress) -> list[Link]:
    """Replace the face's list with the automatic links, and return them. Raises FaceDynamicsError if there are none."""
    binding = bind(face)
    binding.links = binding.automatic
    notes = measure_if_human(binding, progress) if needs_measuring(binding, retry=True) else []
    if not binding.automatic:
        raise FaceDynamicsError(" ".join([str(no_match(face)), *notes]))
    binding.store_links(binding.automatic)
    return binding.automatic


@follows_edits
def add_link(face: Object) -> None:
    """Add a link with no target yet, for the same channel as the active one, and make it active."""
    settings = mapping_settings(face)
    active = active_link(face)
    channel, kind = active.channel if active else "jawOpen", "POSE" if active and active.kind == "POSE" else "KEY"
    bind(face).store_links()
    row = add_row(face)
    row.channel, row.kind = channel, kind
    settings.active_link = len(settings.links) - 1


def remove_link(face: Object) -> None:
    """Remove the active link. It does not come back until Auto Map."""
    settings = mapping_settings(face)
    require_known_format(face)
    if not active_link(face):
        raise FaceDynamicsError("No link is active. Choose one in the list.")
    remove_row(face, settings.active_link)
    settings.active_link = min(settings.active_link, len(settings.links) - 1)


@follows_edits
def assign_muscle(face: Object, name: str, channel: str | None, weight: float = 1) -> None:
    """Make one channel, or none, play the named or active muscle, beside whatever else that channel moves.

    `weight` is the muscle's value when the channel is 1. Raises FaceDynamicsError for an unknown muscle or channel.
    """
    if channel is not None and channel not in INDEX:
        raise FaceDynamicsError(f'"{channel}" is not a channel. Use an ARKit name, such as mouthSmileLeft.')
    key = name if name in muscle_names(face) else find_muscle(face, name).key
    binding = bind(face)
    others = [link for link in binding.links if (link.kind, link.target) != ("KEY", key)]
    binding.store_links([*others, Link(channel, key, weight)] if channel else others)


def channel_of_muscle(face: Object, key: str) -> str | None:
    """The first channel that plays a muscle. It reads no geometry, so a panel can ask."""
    settings = mapping_settings(face)
    for link in settings.links:
        if link.kind == "KEY" and link.target == key:
            return str(link.channel)
    if any(link.target == key for link in offered_links(face)):  # The user has taken its link away.
        return None
    return channel_of(key) or next((link.channel for link in match_names(key_names(face)) if link.target == key), None)


def unlink_muscle(face: Object, key: str) -> None:
    """Drop the links of a muscle that is being removed."""
    for index, link in reversed(list(enumerate(mapping_settings(face).links))):
        if link.kind == "KEY" and link.target == key:
            remove_row(face, index)
    if offered := offered_links(face):  # So that a later muscle of that name maps by itself again.
        mapping_settings(face).offered = presets.to_json(link for link in offered if link.target != key)


@follows_edits
def save_preset(face: Object, path: Path) -> int:
    """Write the links in force as JSON, and return their number. Raises FaceDynamicsError if there are none."""
    links = [link for link in bind(face).links if link.target]
    if not links:
        raise no_match(face)
    presets.write_preset(links, path)
    return len(links)


@follows_edits
def load_preset(face: Object, path: Path) -> list[str]:
    """Replace the face's list with a preset's, and return the missing targets. A bad file is a FaceDynamicsError."""
    links, binding = presets.read_preset(path), bind(face)
    binding.store_links(links)
    if any(link.kind == "POSE" for link in links):  # They stand in for measuring.
        store_measured(face, binding.rig.measured)
    return list(dict.fromkeys(link.target for link in links if not target_of(binding.rig, link).exists()))

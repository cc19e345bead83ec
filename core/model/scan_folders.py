"""Which file in a folder of scans is whose, and of what."""

import re
from pathlib import Path
from typing import NamedTuple

from ..channels import INDEX
from ..errors import FaceDynamicsError
from ..retarget.links import Link
from ..retarget.matching import match_names
from .mesh_files import READERS

_NEUTRAL = re.compile(r"(^|[^a-z])(neutral|basis|rest)([^a-z]|$)|^shape_0$", re.IGNORECASE)

# FaceWarehouse's shape_1 to shape_46, as the CPEM project lists them. A name without a side moves both sides.
# shape_38 lowers the lip a second way, and has no channel.
_FACEWAREHOUSE = """
    eyeBlinkLeft eyeBlinkRight eyeSquintLeft eyeSquintRight eyeLookDownLeft eyeLookDownRight eyeLookInLeft
    eyeLookInRight eyeWideLeft eyeWideRight eyeLookOutLeft eyeLookOutRight eyeLookUpLeft eyeLookUpRight
    browDownLeft browDownRight browInnerUp browOuterUpLeft browOuterUpRight jawForward jawLeft jawOpen jawRight
    mouthLeft mouthRight mouthFrownLeft mouthFrownRight mouthSmileLeft mouthSmileRight mouthPressLeft mouthPressRight
    mouthStretchLeft mouthStretchRight mouthRollUpper mouthRollLower mouthUpperUp mouthLowerDown - mouthFunnel
    mouthPucker mouthShrugLower mouthShrugUpper noseSneer cheekPuff cheekSquintLeft cheekSquintRight
"""
FACEWAREHOUSE = [
    Link(channel, f"shape_{number}", 1 if channel == name else 0.5)
    for number, name in enumerate(_FACEWAREHOUSE.split(), 1)
    for channel in (name, f"{name}Left", f"{name}Right")
    if channel in INDEX
]


class PersonScans(NamedTuple):
    """One person's scans."""

    neutral: Path
    files: dict[str, Path]
    """The others, by stem."""
    links: list[Link]
    """From channels to those stems."""


def find_people(folder: Path) -> list[PersonScans]:
    """One for each folder in `folder` that holds meshes, at any depth."""
    if not folder.is_dir():
        raise FaceDynamicsError(f"{folder} is not a folder. Give the one that holds a folder of scans for each person.")
    files = {person: sorted(person.rglob("[!.]*")) for person in sorted(folder.glob("[!.]*")) if person.is_dir()}
    folders = {person: [path for path in paths if path.suffix.lower() in READERS] for person, paths in files.items()}
    people = [_person_scans(person, meshes) for person, meshes in folders.items() if meshes]
    if len(people) < 2:
        raise FaceDynamicsError(
            f"{folder} holds scans of {'one person' if people else 'nobody'}. A model needs two people or more, "
            "each in a folder of their own, as OBJ or PLY."
        )
    return people


def _person_scans(person: Path, meshes: list[Path]) -> PersonScans:
    neutrals = [path for path in meshes if _NEUTRAL.search(path.stem)]
    if not neutrals:
        raise FaceDynamicsError(f"{person} has no neutral scan. Name the face at rest neutral.obj or neutral.ply.")
    if len(neutrals) > 1:
        raise FaceDynamicsError(f"{person} has more than one neutral scan: {neutrals[0]} and {neutrals[1]}. Keep one.")
    (neutral,) = neutrals
    files = {path.stem: path for path in meshes if path.parent == neutral.parent and path != neutral}
    if neutral.stem != "shape_0":
        return PersonScans(neutral, files, match_names(list(files)))
    if "shape_46" not in files or "shape_47" in files:
        raise FaceDynamicsError(
            f"{neutral.parent} is numbered, but not from shape_0 to shape_46 as FaceWarehouse is. "
            "Name each file after its channel, as jawOpen.obj."
        )
    return PersonScans(neutral, files, [link for link in FACEWAREHOUSE if link.target in files])

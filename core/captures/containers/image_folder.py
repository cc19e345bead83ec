"""A folder of depth images, with a calibration file beside them."""

import re
from functools import partial
from pathlib import Path

from ...errors import FaceDynamicsError
from ...libraries import MissingLibrary
from ..calibration import find_calibration
from ..checks import NotDepth, reading
from ..codecs.images import read_image
from ..colour import colour_beside
from ..options import IMAGE_SUFFIXES
from ..sequences import files_in, sequences, stored_frames
from ..stored import StoredCapture

_PHOTOGRAPHS = (".jpg", ".jpeg", ".bmp", ".gif", ".webp")
_IMAGES = IMAGE_SUFFIXES + _PHOTOGRAPHS
_OTHER_STREAM = re.compile("colou?r|rgb(?!-?d)|conf|infra|mask|normal|(?<![a-z])ir(?![a-z])")
_MOST_SEQUENCES = 32  # that are looked into
_PROBES = 3  # frames of each


def read(path: Path) -> StoredCapture | None:
    """The picked file's sequence if that is depth; otherwise the likeliest in the folder, or in its depth folder."""
    home = path if path.is_dir() else path.parent
    if _OTHER_STREAM.match(home.name.lower()) and (home.parent / "depth").is_dir():
        home = home.parent
    inner = sorted(item for item in home.iterdir() if "depth" in item.name.lower() and item.is_dir())
    found = [(folder, names) for folder in (home, *inner) for names in sequences(files_in(folder, _IMAGES))]

    def rank(sequence: tuple[Path, list[str]]) -> tuple[bool, ...]:
        folder, names = sequence
        name = names[0].lower()
        other = name.endswith(_PHOTOGRAPHS) or ("depth" not in name and bool(_OTHER_STREAM.search(name)))
        return other, folder != path.parent or path.name not in names, folder == home and "depth" not in name

    found.sort(key=lambda sequence: (rank(sequence), -len(sequence[1])))
    refusals = []
    for folder, names in found[:_MOST_SEQUENCES]:
        try:
            _check_depth(folder, names)
        except NotDepth as error:
            refusals.append(error)
            continue
        root = folder.parent if "depth" in folder.name.lower() else folder
        named_after = root if folder != home or folder.name.lower() == "depth" else folder
        colour = colour_beside(root, names) or colour_beside(folder, names)
        others = 0 if colour and len(found) == 2 else sum(len(rest) for _, rest in found) - len(names)
        notes = (f"The frames are {names[0]} to {names[-1]}; {others} other images are left out.",) if others else ()
        return StoredCapture(
            named_after,
            len(names),
            partial(stored_frames, folder, names, read_image),
            partial(find_calibration, list(dict.fromkeys((folder, root)))),
            in_files=True,
            any_camera=True,
            names=names,
            notes=notes,
            colour=colour,
        )
    if refusals:
        raise refusals[0]
    return None


def _check_depth(folder: Path, names: list[str]) -> None:
    """Raise NotDepth if that is what the frames which can be read say. Damaged ones say nothing."""
    refusals = []
    for name in names[:: max(1, len(names) // _PROBES)]:
        try:
            with reading(name):
                read_image(folder / name)
            return
        except MissingLibrary:
            raise
        except NotDepth as error:
            refusals.append(error)
        except FaceDynamicsError:
            continue
    if refusals:
        raise refusals[0]

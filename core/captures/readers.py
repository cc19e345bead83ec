"""Opening a depth capture, whichever container it is in."""

from collections.abc import Callable
from pathlib import Path

from ..errors import FaceDynamicsError
from .assembly import assemble
from .capture import Capture
from .checks import reading
from .containers import biwi, image_folder
from .options import CaptureOptions
from .recording import Recording

_READERS: tuple[Callable[[Path], Recording | None], ...] = (biwi.read, image_folder.read)


def open_capture(path: Path | str, options: CaptureOptions = CaptureOptions()) -> Capture:  # noqa: B008
    path = Path(path).absolute()
    with reading(path.name):
        for read in _READERS if path.exists() else ():
            if recording := read(path):
                return assemble(recording, options)
    raise FaceDynamicsError(f"There is no depth capture at {path}.")

"""Calling Blender's operators without their chatter."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from ...core.errors import FaceDynamicsError

_STDOUT = 1


@contextmanager
def quietly(job: str) -> Iterator[None]:
    """Hide what Blender prints to standard output, many lines a frame, and report its failure to do the job."""
    sys.stdout.flush()
    saved = os.dup(_STDOUT)
    try:
        with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere):
            os.dup2(nowhere.fileno(), _STDOUT)
            yield
    except RuntimeError as error:
        raise FaceDynamicsError(f"Blender could not {job}: {str(error).strip()}") from error
    finally:
        os.dup2(saved, _STDOUT)
        os.close(saved)

"""Tying the life of a process to that of the one which started it."""

import os
import shutil
import threading
from pathlib import Path

_STDIN = 0
_REMOVALS = 20  # The other threads run on, and may write a file into the folder while it is removed.


def end_with_parent(scratch: Path | None = None) -> None:
    """End this process when its standard input closes: a pipe that the parent holds open, and never writes to.

    Its `scratch` folder is removed first.
    """
    pipe = os.dup(_STDIN)
    os.dup2(os.open(os.devnull, os.O_RDONLY), _STDIN)  # On Windows, a waiting read blocks libraries that look at it.

    def watch() -> None:
        while os.read(pipe, 1):
            pass
        for _ in range(_REMOVALS):
            if scratch and scratch.exists():
                shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()

"""Tying the life of a process to that of the one which started it."""

import os
import threading
from collections.abc import Callable

_STDIN = 0


def end_with_parent(clear_up: Callable[[], object] = lambda: None) -> None:
    """End this process when its standard input closes: a pipe that the parent holds open, and never writes to."""
    pipe = os.dup(_STDIN)
    os.dup2(os.open(os.devnull, os.O_RDONLY), _STDIN)  # On Windows, a waiting read blocks libraries that look at it.

    def watch() -> None:
        while os.read(pipe, 1):
            pass
        clear_up()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()

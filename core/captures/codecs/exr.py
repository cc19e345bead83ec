"""The channels of an EXR file, decoded by OpenEXR in a process of its own.

Blender's executable links another version of that library. On Linux the two share the names of their C functions, so
that the wheel calls Blender's, and the first file that it opens crashes Blender.
"""

import atexit
import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...libraries import MissingLibrary
from ..checks import NotDepth, check_bytes, check_pixels

_lock = threading.Lock()
_worker: subprocess.Popen[bytes] | None = None


def read_channels(path: Path) -> dict[str, NDArray[Any]]:
    """Each is (rows, columns)."""
    with _lock:
        samples = 0
        for width, height, channels, deep in _ask(path, header_only=True)[0]["parts"]:
            if deep:
                raise NotDepth(f"{path.name} is a deep image. Export flat images, with one depth for each pixel.")
            check_pixels(path.name, width, height)
            samples += width * height * channels
        check_bytes(path.name, 4 * samples)
        planes = _ask(path, header_only=False)[1]
    if not planes:
        raise ValueError("its pixels cannot be decoded")
    return planes


@atexit.register
def stop() -> None:
    """End the process. The next file starts another."""
    global _worker
    worker, _worker = _worker, None
    if worker:
        with suppress(OSError), worker:  # which closes its pipes, and waits
            worker.kill()


def _ask(path: Path, *, header_only: bool) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    global _worker
    if _worker is None or _worker.poll() is not None:
        stop()
        _worker = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("exr_worker.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "OPENBLAS_NUM_THREADS": "1"},
        )
    requests, replies = _worker.stdin, _worker.stdout
    assert requests and replies
    try:
        requests.write(json.dumps([str(path), header_only]).encode() + b"\n")
        requests.flush()
        if not (line := replies.readline()):
            raise ValueError("OpenEXR stopped while reading it")
        reply, planes = json.loads(line), {}
        for name, dtype, (rows, columns) in reply.get("channels", ()):
            data = replies.read(rows * columns * np.dtype(dtype).itemsize)
            planes[name] = np.frombuffer(data, dtype).reshape(rows, columns)
    except BaseException:
        stop()  # Half a reply would be taken for the next one.
        raise
    if "missing" in reply:
        stop()
        raise MissingLibrary("OpenEXR", reply["missing"])
    if "error" in reply:
        raise ValueError(reply["error"])
    return reply, planes

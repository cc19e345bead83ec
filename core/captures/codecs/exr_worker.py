"""A script that runs OpenEXR for exr.py, until its input ends.

Each request is a line of JSON: a path, and whether only its header is wanted. Each reply is a line of JSON, followed
by the bytes of the channels that it lists.
"""

import importlib
import io
import json
import os
import sys
from pathlib import Path
from typing import Any


def _answer(path: str, header_only: bool) -> tuple[dict[str, Any], list[Any]]:
    try:
        exr = importlib.import_module("OpenEXR")
    except Exception as error:
        return {"missing": str(error)}, []
    try:
        data = io.BytesIO(Path(path).read_bytes())  # The library opens only names that are valid UTF-8.
        with exr.File(data, separate_channels=True, header_only=header_only) as file:
            if header_only:
                return {"parts": [_part(part.header) for part in file.parts]}, []
            planes = {name: channel.pixels for part in file.parts for name, channel in part.channels.items()}
    except Exception as error:
        return {"error": getattr(error, "strerror", None) or str(error)}, []
    return {"channels": [(name, plane.dtype.str, plane.shape) for name, plane in planes.items()]}, [*planes.values()]


def _part(header: dict[str, Any]) -> tuple[int, int, int, bool]:
    """Width, height, channels, and whether it is a deep image."""
    (left, top), (right, bottom) = (corner.tolist() for corner in header["dataWindow"])
    return right - left + 1, bottom - top + 1, len(header["channels"]), header["type"].name.startswith("deep")


def main() -> None:
    with os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # What the library prints must not land among the replies.
        for request in sys.stdin:
            reply, planes = _answer(*json.loads(request))
            replies.writelines([json.dumps(reply).encode() + b"\n", *(plane.tobytes() for plane in planes)])
            replies.flush()


if __name__ == "__main__":
    main()

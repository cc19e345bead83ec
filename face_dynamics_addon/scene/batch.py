"""What a batch needs of the Blender that runs one of its jobs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import bpy
from bpy.types import Scene


@contextmanager
def render_threads(threads: int) -> Iterator[None]:
    """Hold renders to so many threads, as `--threads` does for the executable. A file saved before them is not held."""

    def limit(scene: Scene, *_: object) -> None:
        scene.render.threads = min(threads, scene.render.threads)
        scene.render.threads_mode = "FIXED"

    bpy.app.handlers.render_init.append(bpy.app.handlers.persistent(limit))
    try:
        yield
    finally:
        bpy.app.handlers.render_init.remove(limit)


def linked_files() -> list[str]:
    """The libraries, textures and sounds that the open file points to, whether or not they are there."""
    return sorted({str(Path(path)) for path in bpy.utils.blend_paths(absolute=True) if Path(path).is_absolute()})

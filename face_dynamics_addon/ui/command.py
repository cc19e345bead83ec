"""`blender --command face_dynamics`: the command line, for those who have the extension and not the pip package."""

import signal
from collections.abc import Callable

import bpy

_handles: list[object] = []


def register(main: Callable[[list[str]], int]) -> None:
    """Have Blender pass the command's arguments to `main`, if this is an installed extension."""

    def run(argv: list[str]) -> int:
        signal.signal(signal.SIGINT, signal.default_int_handler)  # Blender's own only sets a flag, and the job goes on.
        return main(argv)

    if __name__.startswith("bl_ext."):
        _handles.append(bpy.utils.register_cli_command("face_dynamics", run))


def unregister() -> None:
    while _handles:
        bpy.utils.unregister_cli_command(_handles.pop())

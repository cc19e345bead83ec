"""`blender --command face_dynamics`: the command line, for those who have the extension and not the pip package."""

import signal

import bpy

CLASSES = ()

_handles: list[object] = []


def register() -> None:
    if __name__.startswith("bl_ext."):
        _handles.append(bpy.utils.register_cli_command("face_dynamics", _run))


def unregister() -> None:
    while _handles:
        bpy.utils.unregister_cli_command(_handles.pop())


def _run(argv: list[str]) -> int:
    from ...cli import main

    signal.signal(signal.SIGINT, signal.default_int_handler)  # Blender's own only sets a flag, and the command goes on.
    return main(argv, prog="blender --command face_dynamics")

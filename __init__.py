"""Face Dynamics: painted muscles and tissue dynamics for shape-key faces.

Nothing is imported here, so that `core` and the command line work without Blender.
"""


def register() -> None:
    """Enable the operators, settings and sidebar."""
    from .face_dynamics_addon.ui import command, enabling

    enabling.register()
    command.register(_run_command)


def unregister() -> None:
    """Undo `register`."""
    from .face_dynamics_addon.ui import command, enabling

    command.unregister()
    enabling.unregister()


def _run_command(argv: list[str]) -> int:
    from .cli import main

    return main(argv, prog="blender --command face_dynamics")

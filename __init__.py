"""Face Dynamics: painted muscles and tissue dynamics for shape-key faces.

Nothing is imported here, so that `core` and the command line work without Blender.
"""


def register() -> None:
    """Enable the operators, settings and sidebar."""
    from .face_dynamics_addon.ui import enabling

    enabling.register()


def unregister() -> None:
    """Undo `register`."""
    from .face_dynamics_addon.ui import enabling

    enabling.unregister()

"""Loading Blender for the commands that need it."""

import sys
from importlib.util import find_spec

from ..core.errors import FaceDynamicsError

_REMEDY = 'In the Face Dynamics folder, run: pip install ".[blender]"'


def start_blender() -> None:
    """Load Blender, with Face Dynamics enabled in it."""
    try:
        import bpy
    except ImportError as error:
        raise FaceDynamicsError(f"This command needs Blender, which did not load ({error}). {_REMEDY}") from error
    if not hasattr(bpy.types.Object, "face_dynamics"):
        from ..face_dynamics_addon.ui.enabling import register

        register()


def runs_in_blender() -> bool:
    """Whether this is Blender's extension, and not the pip package."""
    return __name__.startswith("bl_ext.")


def blender_executable() -> str | None:
    """Blender's executable if this runs as its extension, or else None. Raises if plain Python has no bpy."""
    if runs_in_blender():
        return sys.modules["bpy"].app.binary_path or None
    if not sys.modules.get("bpy") and not find_spec("bpy"):
        raise FaceDynamicsError(f"This command needs Blender. {_REMEDY}")
    return None

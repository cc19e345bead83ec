"""Loading Blender for the commands that need it."""

from ..core.errors import FaceDynamicsError


def start_blender() -> None:
    """Load Blender, with Face Dynamics enabled in it."""
    try:
        import bpy
    except ImportError as error:
        raise FaceDynamicsError(
            f"This command needs Blender, which did not load ({error}). "
            'In the Face Dynamics folder, run: pip install ".[blender]"'
        ) from error
    if not hasattr(bpy.types.Object, "face_dynamics"):
        from .. import register

        register()

"""Libraries that are loaded when they are needed, so that the rest works where one cannot load."""

import importlib
from typing import Any

from .errors import FaceDynamicsError


class MissingLibrary(FaceDynamicsError):
    """The fault is the installation's, so no file is blamed for it."""

    def __init__(self, package: str, cause: str) -> None:
        super().__init__(
            f"The {package} library could not be loaded ({cause}). In Blender, disable any add-on that brings another "
            "version of it, restart, and install the zip for this Blender and system again. "
            f"Outside Blender, run: pip install {package}"
        )


def library(module: str, package: str) -> Any:
    """A third party's module, imported on first use. `package` is pip's name for it."""
    try:
        return importlib.import_module(module)
    except Exception as error:  # Files of two versions, or of another NumPy or system, raise errors of every class.
        raise MissingLibrary(package, str(error)) from error

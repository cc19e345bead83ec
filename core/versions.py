"""Refusing what a later release has stored, which may mean something else."""

from .errors import FaceDynamicsError


def require_readable(version: int, known: int, subject: str) -> None:
    """Raise if the stored format of `subject`, such as 'The mapping of "Face"', is later than the `known` one."""
    if version > known:
        raise FaceDynamicsError(f"{subject} comes from a newer Face Dynamics. Update the extension.")

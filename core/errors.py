"""The one error that operators and commands report to the user, and the refusal of a later release's format."""


class FaceDynamicsError(Exception):
    """Bad input. The message says what was found, where, and what to do."""


def require_readable(version: int, known: int, subject: str) -> None:
    """Raise if the stored format of `subject`, such as 'The mapping of "Face"', is later than the `known` one."""
    if version > known:
        raise FaceDynamicsError(f"{subject} comes from a newer Face Dynamics. Update the extension.")

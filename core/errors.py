"""The one error that operators and commands report to the user."""


class FaceDynamicsError(Exception):
    """Bad input. The message says what was found, where, and what to do."""

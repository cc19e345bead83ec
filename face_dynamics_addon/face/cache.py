"""Answers that are too slow to work out each time that a panel is drawn. `watching` clears them after a change."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from bpy.types import Object, Scene

T = TypeVar("T")

_answers: dict[tuple[Callable[..., Any], int, int], Any] = {}


def cached(read: Callable[[Object, Scene], T], face: Object, scene: Scene) -> T:
    """What `read` gave after the last change to the scene."""
    key = read, face.session_uid, scene.session_uid
    if key not in _answers:
        _answers[key] = read(face, scene)
    return cast(T, _answers[key])


def clear() -> bool:
    """Forget the answers, and return whether there were any."""
    held = bool(_answers)
    _answers.clear()
    return held

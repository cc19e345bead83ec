"""All that is kept in memory about the open file. `ui/watching.py` clears it when another file loads."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

from bpy.types import Object, Scene

T = TypeVar("T")

_answers: dict[tuple[Callable[..., Any], int, int], Any] = {}
_recent: defaultdict[str, dict[str, Any]] = defaultdict(dict)
_derived: WeakKeyDictionary[object, dict[str, Any]] = WeakKeyDictionary()


def cached(read: Callable[[Object, Scene], T], face: Object, scene: Scene) -> T:
    """What `read` gave after the last change to the scene. It is for panels, which are drawn all the time."""
    return _lookup(_answers, (read, face.session_uid, scene.session_uid), lambda: read(face, scene))


def recent(kind: str, checksum: str, compute: Callable[[], T], most: int) -> T:
    """A result by the checksum of its inputs. Of each kind, the `most` that were used last are kept."""
    results = _recent[kind]
    if checksum in results:
        results[checksum] = results.pop(checksum)  # The one used longest ago stays first.
    elif len(results) >= most:
        del results[next(iter(results))]
    return _lookup(results, checksum, compute)


def derived(owner: object, checksum: str, compute: Callable[[], T]) -> T:
    """A result by the checksum of its other inputs, kept for as long as `owner` lives."""
    return _lookup(_derived.setdefault(owner, {}), checksum, compute)


def clear_answers() -> bool:
    """Forget what `cached` holds, and return whether there was anything."""
    held = bool(_answers)
    _answers.clear()
    return held


def clear() -> None:
    for results in (_answers, _recent, _derived):
        results.clear()


def _lookup(results: dict[Any, Any], key: object, compute: Callable[[], T]) -> T:
    if key not in results:
        results[key] = compute()
    return cast(T, results[key])

"""Computing once what hundreds of tests would each derive from the same sample head.

Opening a file clears the extension's own cache, and every test starts with a new file.
"""

import copy
import dataclasses
import functools
import hashlib
import pkgutil

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import SuperLU

# Pure functions of the core, by the module that calls them.
COSTLY = (
    "core.dynamics.soft_keys.find_flesh_keys",
    "core.dynamics.anatomy.find_contacts",
    "core.dynamics.tissue.factor_spd",
    "core.dynamics.touch.wind._safe_gains",
    "core.fitting.flesh_depth.detect_human_face",
    "core.fitting.landmark_detection.detect_human_face",
    "face_dynamics_addon.sample_head.read_head",
    "face_dynamics_addon.face.anatomy.bind_to_skin",
    "face_dynamics_addon.analyzing.activations.fit_channels",
    "face_dynamics_addon.retarget.posing.keys.probe_face",
    "face_dynamics_addon.retarget.posing.probe_face",
)
KEPT = 6  # results of each


def contents(value):
    """All that a value holds, as nested tuples that can be compared."""
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype.str, hashlib.sha1(value.tobytes()).digest()
    if sparse.issparse(value):
        rows = value.tocsr()
        return contents([rows.shape, rows.indptr, rows.indices, rows.data])
    if dataclasses.is_dataclass(value):
        return contents([getattr(value, field.name) for field in dataclasses.fields(value)])
    if isinstance(value, dict):
        return contents(list(value.items()))
    return tuple(map(contents, value)) if isinstance(value, list | tuple) else value


@dataclasses.dataclass(frozen=True)
class Call:
    contents: tuple
    given: list = dataclasses.field(compare=False)


def memoized(function):
    """Each caller gets a copy of its own, so no test can change what a later one is given."""

    @functools.lru_cache(KEPT)
    def compute(call):
        arguments, options = call.given
        call.given.clear()  # The cache would keep them alive.
        return function(*arguments, **options)

    @functools.wraps(function)
    def call(*arguments, **options):
        result = compute(Call(contents([arguments, options]), [arguments, options]))
        return result if isinstance(result, SuperLU) else copy.deepcopy(result)  # Factors cannot be changed.

    return call


def memoize_costly(monkeypatch):
    for name in (f"face_dynamics.{name}" for name in COSTLY):
        monkeypatch.setattr(name, memoized(pkgutil.resolve_name(name)))

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from face_dynamics.core.takes import metadata
from face_dynamics.core.takes.cleanup import prepare
from face_dynamics.core.takes.options import Cleanup
from face_dynamics.core.takes.take import Take, unmeasured


@given(seed=st.integers(0, 2**16), count=st.integers(1, 60), loss=st.floats(0, 0.9), longest=st.floats(0, 0.5))
def test_a_sheet_restores_every_empty_cell_and_unplayed_channel(seed, count, loss, longest):
    random = np.random.default_rng(seed)
    times = np.r_[0, np.cumsum(random.choice([0.02, 0.02, 0.03, 0.9], count - 1))]
    weights = np.where(random.random((count, 52)) < loss, np.nan, random.random((count, 52)))
    take, cleanup = Take(times, weights, unmeasured(count, 4), unmeasured(count, 3)), Cleanup(longest_gap=longest)
    used = random.random(59) < 0.7
    motion = prepare(take, cleanup)
    keyed = metadata.with_holds(motion, longest)
    assert (np.diff(keyed.times) > 0).all()

    played = np.where(used, np.hstack([keyed.weights, keyed.rotations, keyed.translations]), np.nan)[
        np.isin(keyed.times, times)
    ]
    restored = metadata.restore(metadata.make_metadata(take, cleanup, motion, used, 1, 24, 0), played)
    np.testing.assert_allclose(restored[:, metadata.WEIGHTS], weights, atol=1e-6)

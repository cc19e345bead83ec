import numpy as np
import pytest

from face_dynamics.core.action_units import UNITS, level_of, weights_of


@pytest.mark.parametrize("number", UNITS)
def test_a_unit_reads_back_from_its_channels_on_its_own_side(number):
    weights = weights_of({(number, "Left"): np.array([0.6])}, 1)
    assert level_of(weights, number, "Left") == pytest.approx(0.6)
    assert level_of(weights, number) == pytest.approx(0.6)
    assert np.isnan(level_of(weights, number, "Right")) == UNITS[number].sided

import numpy as np

from face_dynamics.core.takes.rest import column_medians


def test_column_medians_are_numpys_over_odd_and_even_numbers_of_known_values():
    values = np.random.default_rng(0).normal(size=(40, 41))
    values[np.triu_indices(40, 1, 41)] = np.nan  # Each column has one value fewer, and the last has none.
    before = values.copy()
    medians = column_medians(values)
    np.testing.assert_array_equal(medians, [*np.nanmedian(values[:, :-1], axis=0), np.nan])
    np.testing.assert_array_equal(values, before)

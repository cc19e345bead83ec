import numpy as np

from face_dynamics.core.analysis.analysis import Analysis
from face_dynamics.core.analysis.units import LABELS, units_of_levels
from face_dynamics.core.analysis.units_file import write_units


def test_every_cell_of_a_long_file_is_its_number_rounded_or_else_empty(tmp_path):
    times, random = np.arange(2100) / 60, np.random.default_rng(0)
    levels = random.uniform(-0.1, 1.1, (len(times), len(LABELS)))
    tracked = random.random(len(times)) > 0.1
    levels[~tracked] = levels[:, 3] = np.nan
    units = units_of_levels(times, levels)
    write_units(Analysis(times, tracked, np.zeros((len(times), 52)), units), tmp_path / "units.csv")
    pattern = "%d,%.6f,%d" + ",%.2f" * len(LABELS) + ",%.0f" * len(LABELS)
    rows = np.column_stack([np.arange(len(times)) + 1, times, tracked, units.intensity, units.presence])
    expected = [(pattern % tuple(row)).replace("nan", "") for row in rows.tolist()]
    assert (tmp_path / "units.csv").read_text().splitlines()[1:] == expected

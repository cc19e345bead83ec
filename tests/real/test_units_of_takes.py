import numpy as np
import pytest

from face_dynamics.core.analysis.analysis import analyse
from face_dynamics.core.takes.formats import read_take, write_take

pytestmark = pytest.mark.once

CRYING, SMILING = slice(30, 126), slice(250, 471)  # model-labelled from the video


def test_mediapipe_gives_the_smile_and_the_shut_eyes_and_leaves_the_nose_empty(shared, record_property):
    units = analyse(read_take(shared / "data/takes/mediapipe_cry_then_smile.csv", 24)).units
    smile, shut = units.presence_of(12), units.presence_of(45)
    record_property("shares", [f"{unit[rows].mean():.2f}" for unit in (smile, shut) for rows in (CRYING, SMILING)])
    assert smile[SMILING].mean() > 0.9
    assert shut[CRYING].mean() > 0.9
    assert units.intensity_of(12)[SMILING].mean() > units.intensity_of(12)[CRYING].mean()
    assert shut[SMILING].mean() < 0.5
    assert np.isnan([units.intensity_of(9), units.presence_of(9)]).all()


@pytest.mark.parametrize("name", ["openface_1.csv", "openface_2.csv", "openface_resaved.csv"])
def test_openface_has_no_sides_even_once_converted(shared, tmp_path, name):
    write_take(read_take(shared / "data/takes" / name, 30), tmp_path / name)
    units = analyse(read_take(tmp_path / name)).units
    assert units.measured == [1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26, 45]
    assert not any(map(units.has_sides, units.measured))

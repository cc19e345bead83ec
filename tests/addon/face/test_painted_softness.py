"""The painted offsets of softness, as the mesh stores them."""

import bpy
import numpy as np
import pytest
from support.baking import activate, add_cube, reopen

from face_dynamics.core.errors import FaceDynamicsError
from face_dynamics.face_dynamics_addon.face.painted_softness import read_painted_softness, write_painted_softness

OFFSETS = np.linspace(-1, 0.75, 8)


def test_offsets_outlast_saving_and_zero_leaves_no_attribute(tmp_path):
    cube = add_cube()
    before = set(cube.data.attributes.keys())
    assert read_painted_softness(cube) is None
    write_painted_softness(cube, OFFSETS)
    cube = reopen(tmp_path / "painted.blend")
    assert read_painted_softness(cube) == pytest.approx(OFFSETS)
    write_painted_softness(cube, 0 * OFFSETS)
    assert read_painted_softness(cube) is None
    assert set(cube.data.attributes.keys()) <= before


def test_offsets_follow_their_vertices_into_a_joined_mesh():
    painted, other = add_cube(), add_cube()
    write_painted_softness(painted, OFFSETS)
    activate(other)
    painted.select_set(True)
    bpy.ops.object.join()
    assert read_painted_softness(other) == pytest.approx(np.r_[np.zeros(8), OFFSETS])


@pytest.mark.parametrize(
    ("version", "kind", "domain", "message"),
    [(2, "FLOAT", "POINT", "newer"), (1, "FLOAT", "FACE", "Reset Softness"), (1, "INT", "POINT", "Reset Softness")],
)
def test_an_attribute_that_cannot_be_read_is_refused_and_can_be_removed(version, kind, domain, message):
    cube = add_cube()
    cube.data.attributes.new(f".face_dynamics_softness_v{version}", kind, domain)
    with pytest.raises(FaceDynamicsError, match=message):
        read_painted_softness(cube)
    write_painted_softness(cube, None)
    assert read_painted_softness(cube) is None


def test_nan_is_refused():
    cube = add_cube()
    write_painted_softness(cube, np.r_[np.nan, OFFSETS[1:]])
    with pytest.raises(FaceDynamicsError, match="Reset Softness"):
        read_painted_softness(cube)

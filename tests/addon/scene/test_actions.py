import bpy
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support.baking import add_cube, blocks

from face_dynamics.face_dynamics_addon.scene.animation import actions


@given(st.lists(st.sampled_from([-1.5, 0.0, 0.25]), min_size=1, max_size=30))
def test_a_written_curve_is_the_straight_lines_through_its_values(values):
    clip = actions.new_bag(bpy.context.scene, "Lines")
    frames = np.arange(len(values)) - 3.0
    curve = actions.write_curve(clip, "gravity", frames, np.array(values), index=2)
    times = np.arange(-5, len(values), 0.25)
    assert np.allclose([curve.evaluate(time) for time in times], np.interp(times, frames, values), atol=1e-6)
    kept = actions.read_points(curve)[:, 1]
    assert not ((kept[:-2] == kept[1:-1]) & (kept[1:-1] == kept[2:])).any()


@given(st.text("a\"\\'[]. é笑", min_size=1, max_size=12))
def test_any_key_name_makes_a_path_that_blender_resolves(name):
    cube = add_cube(name)
    blocks(cube)[1].value = 0.5
    assert cube.data.shape_keys.path_resolve(actions.value_path(name)) == 0.5
    assert actions.split_key_path(blocks(cube)[1].path_from_id("value")) == (name, "value")


def test_a_curve_of_samples_is_copied_as_keyframes(scene):
    curve = actions.write_curve(actions.new_bag(scene, "Samples"), "gravity", np.arange(5), np.arange(5) ** 2)
    curve.convert_to_samples(0, 5)
    copy = actions.copy_curve(curve, actions.new_bag(scene, "Copy"))
    assert [copy.evaluate(frame) for frame in (0, 2, 2.5)] == [0, 4, 6.5]


def test_a_copied_curve_moves_another_object_in_the_same_way(scene):
    first, second = add_cube(), add_cube()
    for frame, x in {1: 0, 6: 2, 9: -1, 14: 0}.items():
        first.location.x = x
        first.keyframe_insert("location", index=0, frame=frame)
    (curve,) = actions.curves(actions.playing(first))
    point = curve.keyframe_points[0]
    point.handle_left_type = point.handle_right_type = "FREE"
    point.handle_right = 2, 5
    curve.keyframe_points[1].interpolation, curve.keyframe_points[1].back = "BACK", 3
    curve.modifiers.new("CYCLES").mode_after = "MIRROR"
    noise = curve.modifiers.new("NOISE")
    noise.use_restricted_range, noise.frame_end, noise.frame_start, noise.phase = True, 25, 8, 4
    wave = curve.modifiers.new("GENERATOR")
    wave.use_additive, wave.poly_order = True, 2
    wave.coefficients[2] = 0.01
    clip = actions.new_bag(second, "Copy")
    copy = actions.copy_curve(curve, clip)
    actions.play(second, clip)
    for frame in range(30):
        scene.frame_set(frame)
        assert second.location.x == first.location.x
    assert actions.curve_fingerprint(copy) == actions.curve_fingerprint(curve)

import pytest


def test_a_take_is_recorded_from_send_simulated_and_undone(play):
    play("live")


def test_a_take_is_recovered_after_blender_is_killed(play, tmp_path):
    with pytest.raises(pytest.fail.Exception, match="Blender exited"):
        play("killed_recording")
    assert (tmp_path / "killed").exists()
    play("killed_recording")

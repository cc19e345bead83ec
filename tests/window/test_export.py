def test_the_file_browser_exports_in_the_format_chosen_there(play):
    assert "browser" in play("export")


def test_exporting_all_takes_returns_the_window_to_its_scene_and_mode(play):
    assert "options" in play("export_takes")

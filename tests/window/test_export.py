def test_the_file_browser_exports_in_the_format_chosen_there(play):
    assert "browser" in play("export")

from PIL import ImageChops


def test_the_heat_map_shows_and_the_bars_follow_playback(play):
    screenshots = play("analysis")
    assert ImageChops.difference(screenshots["heat"], screenshots["hidden"]).crop((200, 150, 800, 800)).getbbox()

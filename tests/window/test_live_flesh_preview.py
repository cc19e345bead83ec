def test_live_flesh_plays_outlasts_undo_hides_from_exporters_and_leaves_nothing(play):
    play("live_flesh")

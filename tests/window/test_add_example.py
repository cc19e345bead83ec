def test_an_example_is_one_undo_step_and_ready_for_simulate(play):
    play("examples")

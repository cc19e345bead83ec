"""A simulation's result as actions, and the switch between those and the user's own animation."""

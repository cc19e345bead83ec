"""Setting up the tissue, simulating, and the bake."""

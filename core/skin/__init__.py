"""Finding the head and its skin in a mesh, and the pieces that are bound to that skin."""

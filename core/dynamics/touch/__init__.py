"""The world on the skin: colliders and force fields, solved vertex by vertex and compressed into keys."""

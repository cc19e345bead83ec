"""Laying the face model on a mesh: landmarks, registration and the transfer of expressions."""

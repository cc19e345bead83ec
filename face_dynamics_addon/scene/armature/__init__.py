"""Bones and objects as joints, and the constraints on them."""

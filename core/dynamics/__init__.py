"""Tissue, muscles, contact and the motion law."""

"""Inverse dynamics of a performance: muscle activations, forces and FACS action units."""

"""Measuring what a face's own bones do to its skin."""

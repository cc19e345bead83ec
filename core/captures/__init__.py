"""Depth captures: one reader for each container, all giving the same frames."""

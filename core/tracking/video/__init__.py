"""Tracking a face in ordinary pictures. `tracker` has the steps."""

"""Connecting a phone or a webcam, and recording takes from it."""

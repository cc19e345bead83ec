"""A phone or a webcam that drives a character, and records takes on it."""

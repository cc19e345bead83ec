"""Tracking a capture into a take."""

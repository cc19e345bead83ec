"""Turning a head and its eyes, whatever the axes of the rig."""

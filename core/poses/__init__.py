"""Poses of a rig's controls, one for each channel, and how they are found."""

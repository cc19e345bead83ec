"""Where a take's channels, head motion and gaze go on the rig."""

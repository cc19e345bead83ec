"""From the 52 channels of a take to the controls of a rig, and back."""

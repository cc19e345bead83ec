"""The depth tracker of Sheng et al.: visibility, pose, identity and expression."""

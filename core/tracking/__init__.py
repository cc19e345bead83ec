"""From a depth capture to a take: detection, visibility, pose, identity and expression (Sheng et al., 2017)."""

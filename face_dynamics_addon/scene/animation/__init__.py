"""Actions, F-curves and the NLA, and evaluating them without deforming a mesh."""

"""Pictures and points that show what the tracker saw."""

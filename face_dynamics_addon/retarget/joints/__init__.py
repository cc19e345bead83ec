"""The head, neck, jaw and eyes of a rig, as bones or objects: finding them, and moving them in the head's axes."""

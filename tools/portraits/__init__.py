"""Pictures of the face model's people, from which the video tracker learns."""

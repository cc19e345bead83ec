"""Live performances: packets to samples, samples to a recording, and a recording to a take."""

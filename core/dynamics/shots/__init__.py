"""What drives a simulation over time: the sampled sliders and head, and what the head's motion does to the skin."""

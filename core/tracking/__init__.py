"""From footage of a face to a take. `result` is what every tracker returns; `tracker` and `depth` track depth."""

"""The multilinear face model: building, priors and files."""

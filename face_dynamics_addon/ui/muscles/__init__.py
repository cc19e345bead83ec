"""Adding and painting muscles."""

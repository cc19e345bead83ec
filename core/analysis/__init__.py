"""From a performance back to its cause: activations, forces and FACS action units."""

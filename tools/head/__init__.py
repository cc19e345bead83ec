"""Models the sample head's parts from MakeHuman's. Lengths in this package are millimetres."""

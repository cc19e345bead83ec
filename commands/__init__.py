"""One module for each subcommand: `add` declares its arguments, and `run` imports its job and does it."""

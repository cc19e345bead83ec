"""From a take's channels to the keys, properties and bones of one rig, and back. Start at `binding.bind`."""

"""A stand-in for Jericho's `FrotzEnv`."""

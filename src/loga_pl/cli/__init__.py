"""Parse and dispatch. Heavy imports wait until a command needs them."""

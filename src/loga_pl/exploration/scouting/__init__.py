"""The frontier with free returns: scouts that search a game by saving and restoring it."""

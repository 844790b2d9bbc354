"""Return to a promising state, explore from it, and keep the best episodes as demonstrations."""

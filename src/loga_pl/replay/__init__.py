"""Store transitions, and sample batches of them."""

"""Schedule a grid of runs, on this machine or on a cluster."""

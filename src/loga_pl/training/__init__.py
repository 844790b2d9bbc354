"""The Lightning module, its stream of experience, and the run folder they write."""

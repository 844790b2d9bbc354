"""Sweeps, reports, transcripts and maps."""

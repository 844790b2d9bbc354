"""Read the records of runs: reports, transcripts and maps."""

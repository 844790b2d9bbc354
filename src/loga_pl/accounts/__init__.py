"""What a run's episodes did: its rewards, deaths, loops and map."""

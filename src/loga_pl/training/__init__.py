"""The DataModule, the stream of experience behind it, and the callbacks around a run."""

"""The shipped agents and recipes, by the names that `--config` takes."""

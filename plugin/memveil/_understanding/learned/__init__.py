"""The reader and the judge that we train. `training/` makes their weights."""

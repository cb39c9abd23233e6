"""What each kind of record is, and pure folds over a cache of them. Nothing here writes."""

"""What the `memveil` package may import from this one, beside the public names. None of it is public."""

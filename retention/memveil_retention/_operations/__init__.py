"""Work on a whole store: expiry, rotation, backup, restore and counts."""

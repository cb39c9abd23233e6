"""What memveil does with records: a turn, consolidation, forgetting, export and the background worker."""

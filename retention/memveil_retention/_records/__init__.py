"""Reads and writes one subject's records: the cache, the gate and the transaction."""

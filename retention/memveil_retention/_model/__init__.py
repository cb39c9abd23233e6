"""What is stored, and the pure decisions about it: records, subjects, policies and lineage."""

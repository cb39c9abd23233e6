"""The background work on a user: more statements, their facts, the cap and the summaries."""

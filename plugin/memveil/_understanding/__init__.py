"""All that reads meaning out of a user's words. Other layers use only `protocols`, `selection` and `format_1`."""

"""All that reads meaning out of a user's words. Other layers use only `protocols` and `choosing`."""

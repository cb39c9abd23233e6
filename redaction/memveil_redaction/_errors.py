"""The root of memveil's exceptions. A message names the cause and the remedy, and never holds a user's text."""


class MemveilError(Exception):
    """Anything that memveil raises on purpose."""


class InputError(MemveilError, ValueError):
    """An argument, a setting or a graph's state can't be used. Trying again unchanged won't help."""


class DetectorError(MemveilError):
    """A detector or its model failed, so the text was not redacted and nothing was written."""


class ModelError(MemveilError):
    """The app's `model=` or `embedder=` failed, or gave what can't be used. Nothing was changed."""

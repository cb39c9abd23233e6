"""Cues and examples, in files named for their language."""

"""The summary of some entries that needs no model: their key sentences."""

from collections.abc import Sequence

from memveil._text.key_sentences import key_sentences
from memveil._text.labels import label
from memveil_redaction import Redacted
from memveil_retention._interface.records import Record

MOST_SOURCES = 100  # a longer thread or day has several summaries, so a run's work does not grow with it
_SENTENCES = 6


def is_worth_a_summary(entries: Sequence[Record]) -> bool:
    return sum(entry.content.kind == "user" for entry in entries) > 1


def excerpts(entries: Sequence[Record], most: int = _SENTENCES) -> Redacted:
    """The extractive summary: a sentence to a line, after its speaker."""
    picks = key_sentences([(entry.content.kind, entry.content.text.text) for entry in entries], most)
    contents = ((entries[pick.message].content, pick) for pick in picks)
    return Redacted.lines(label(f"{each.kind}: ") + each.text.slice(pick.start, pick.end) for each, pick in contents)


def picked(entries: Sequence[Record]) -> list[Record]:
    """The entries that the extractive summary quotes."""
    picks = key_sentences([(entry.content.kind, entry.content.text.text) for entry in entries], _SENTENCES)
    return [entries[index] for index in dict.fromkeys(pick.message for pick in picks)]

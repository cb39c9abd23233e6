"""A cache's notes: sentences in which the user told something lasting, whole and dated."""

from collections import defaultdict

from memveil._records.statement import Statement
from memveil_retention._interface.records import Record, RecordCache

MOST_NOTES = 1000
_NOTE_BYTES = 4500


class NoteIndex:
    def __init__(self) -> None:
        self.notes: dict[str, Statement] = {}  # in the order of their writing
        self.made_from: defaultdict[str, set[str]] = defaultdict(set)  # an entry's notes

    @property
    def size(self) -> int:
        return _NOTE_BYTES * len(self.notes)

    def add(self, record: Record) -> None:
        if record.header.layer == "note":
            self.notes[record.id] = Statement.of(record)
            for source in record.header.sources[:1]:
                self.made_from[source].add(record.id)

    def remove(self, record: Record) -> None:
        if self.notes.pop(record.id, None):
            for source in record.header.sources[:1]:
                self.made_from[source].discard(record.id)


def live_notes(cache: RecordCache) -> list[Statement]:
    """Of every scope, less those that wait for the user's leave."""
    notes = cache.index(NoteIndex).notes.values()
    return [each for each in notes if each.record.header.status != "pending" and cache.is_live(each.record)]


def readable_notes(cache: RecordCache, scope: str | None) -> list[Statement]:
    return [each for each in live_notes(cache) if each.record.content.scope in (None, scope)]


def past_the_cap(cache: RecordCache) -> list[str]:
    """The oldest go first, and those of safety last. One that may change a fact stays as long as that does."""
    notes = [each for each in cache.index(NoteIndex).notes.values() if cache.is_live(each.record)]
    if len(notes) <= MOST_NOTES:
        return []
    gone: dict[str, None] = {}
    for note in sorted(notes, key=lambda each: (each.traits.is_safety, each.record.order)):
        _, *earlier = cache.lineage.with_updated(note.record.header)
        if len(notes) - len(gone) > MOST_NOTES and all(each.id in gone or cache.is_hidden(each) for each in earlier):
            gone[note.id] = None
    return list(gone)

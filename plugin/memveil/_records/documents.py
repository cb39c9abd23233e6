"""A cache's documents, and the three depths at which one is read.

A document is a record with its title, and a record for each passage: a line of context, then the text. Its abstract
and overview are taken from the passages when they are asked for, so they can't outlive one.
"""

from bisect import bisect_left, insort
from collections.abc import Sequence

from memveil._results import StoredDocument
from memveil._text.key_sentences import key_sentences
from memveil._text.labels import label
from memveil_redaction import Redacted
from memveil_retention._interface.records import Record, RecordCache

PASSAGE = "passage"
ASIDE = "  — "  # in a line of context, between the headings and the rest; no heading has two spaces in a row
PASSAGES_A_PAGE = 5
_LONGEST_ABSTRACT = 140  # characters after the title
_SECTIONS_IN_AN_OVERVIEW = 12


class DocumentIndex:
    def __init__(self) -> None:
        self.documents: dict[str, Record] = {}
        self.passages: dict[str, list[Record]] = {}  # by document, in order

    @property
    def size(self) -> int:
        return sum(300 + 10 * len(each) for each in list(self.passages.values()))

    def add(self, record: Record) -> None:
        if record.header.layer == "document" and record.content.kind == PASSAGE:
            insort(
                self.passages.setdefault(record.header.sources[0], []), record, key=lambda each: each.header.position
            )
        elif record.header.layer == "document":
            self.documents[record.id] = record

    def remove(self, record: Record) -> None:
        if record.header.layer == "document" and record.content.kind == PASSAGE:
            passages = self.passages[record.header.sources[0]]
            del passages[bisect_left(passages, record.header.position, key=lambda each: each.header.position)]
            if not passages:
                del self.passages[record.header.sources[0]]
        self.documents.pop(record.id, None)


def documents_on(cache: RecordCache, scope: str | None) -> list[Record]:
    """The most recently added last."""
    shown = (each for each in cache.index(DocumentIndex).documents.values() if cache.shows(each, scope))
    return sorted(shown, key=lambda each: (each.header.renewed or each.header.at, each.header.position))


def passages_of(cache: RecordCache, document: Record) -> list[Record]:
    return list(filter(cache.is_live, cache.index(DocumentIndex).passages.get(document.id, ())))


def described(cache: RecordCache, document: Record) -> StoredDocument:
    header, title = document.header, document.content.text.text
    count, line = len(passages_of(cache, document)), " ".join(abstract(cache, document).text.split())
    return StoredDocument(id=header.id, title=title, abstract=line, passages=count, at=header.renewed or header.at)


def described_on(cache: RecordCache, scope: str | None) -> list[StoredDocument]:
    return [described(cache, each) for each in documents_on(cache, scope)]


def read(cache: RecordCache, scope: str | None, id_: str, depth: str) -> str | None:
    if not (document := next((each for each in documents_on(cache, scope) if each.id == id_), None)):
        return None
    if depth == "overview":
        return "\n".join(line.text for _, line in overview(cache, document))
    return full_text(cache, document) if depth == "full" else described(cache, document).abstract


def abstract(cache: RecordCache, document: Record) -> Redacted:
    """The title and the first sentence."""
    first = next(filter(cache.is_live, cache.index(DocumentIndex).passages.get(document.id, ())), None)
    return (
        document.content.text + label(": ") + opening(body(first)).slice(0, _LONGEST_ABSTRACT)
        if first
        else document.content.text
    )


def overview(cache: RecordCache, document: Record) -> list[tuple[Record, Redacted]]:
    """A line for each of a dozen sections or passages, evenly spread, with the passage that it is from."""
    passages = passages_of(cache, document)
    sections = list({context(each).text: each for each in reversed(passages)}.values())[::-1]
    starts = spread(sections if len(sections) > 2 else passages, _SECTIONS_IN_AN_OVERVIEW)
    return [(each, context(each) + label(": ") + opening(body(each))) for each in starts]


def full_text(cache: RecordCache, document: Record) -> str:
    parts, last = [""], None
    for passage in passages_of(cache, document):
        if (path := context(passage).text) != last:
            parts.append(f"\n\n# {path}")
        parts.append(("" if parts[-1][-1:].isspace() else "\n\n") + body(passage).text)
        last = path
    return "".join(parts).lstrip()


def context(passage: Record) -> Redacted:
    """Its title and headings."""
    text = passage.content.text
    return text.slice(0, len(text.text.partition("\n")[0].partition(ASIDE)[0]))


def body(passage: Record) -> Redacted:
    text = passage.content.text
    return text.slice(text.text.index("\n") + 1, len(text.text))


def opening(text: Redacted) -> Redacted:
    picks = key_sentences([("user", text.text)], 1)
    return text.slice(picks[0].start, picks[0].end) if picks else text.slice(0, _LONGEST_ABSTRACT)


def spread(records: Sequence[Record], most: int) -> Sequence[Record]:
    return records if len(records) <= most else [records[step * len(records) // most] for step in range(most)]

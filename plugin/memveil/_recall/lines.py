"""From the records that a turn chose to the lines that may go in its block, each with its reason."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from memveil._recall.block import IN_DOUBT, Candidate
from memveil._records.cards import warnings
from memveil._records.documents import PASSAGES_A_PAGE, abstract, overview, passages_of
from memveil._records.facts.history import FactHistory
from memveil._records.facts.index import FactIndex, facts_by_statement, without_the_outdated
from memveil._records.notes import NoteIndex
from memveil._records.summaries import excerpts
from memveil._records.updates import updates_to
from memveil._settings import Settings
from memveil._text.sentences import sentences
from memveil._text.terms import places_of_words, terms_in, terms_of
from memveil_redaction import Redacted
from memveil_retention._interface.records import Record, RecordCache

_LONGEST_HIT = 400  # characters
_NOTICE = timedelta(days=30)  # before a fact that must not be lost expires
_KEYWORDS = 3


class Lines:
    def __init__(self, cache: RecordCache, settings: Settings, asked: Collection[str], team: str | None) -> None:
        self._team = "" if team is None else f", team {team}"
        self._cache = cache
        self._settings = settings
        self._asked = asked
        self._facts = facts_by_statement(cache, settings.scope)

    def of(self, section: str, records: Sequence[Record]) -> Iterator[Candidate]:
        """A statement that no longer stands gives none."""
        if section == "later":  # they come with the lines that they may change
            return
        if section == "previous":
            yield from self._previous(records)
            return
        if section == "cards":
            yield from self._cards(records)
            return
        if section == "hits" and records and records[0].content.kind == "title":
            yield from self._overview(records[0])
            return
        for record in records:
            if record.header.layer == "fact" and record.id not in self._facts:
                continue
            if section == "index":
                yield from self._pointer(record)
            elif record.header.layer == "summary":
                note = f"{record.header.at:%Y-%m-%d}{self._team}, a summary"
                text = Redacted.lines(self._still_true([record]))
                yield from [Candidate(record.id, "hits", note, text, "the turn asks a broad question")] * bool(
                    text.parts
                )
            elif record.header.status != "pending":
                is_resident = section == "facts" and record.id in self._facts
                yield self._with_updates(
                    self._fact(self._facts[record.id]) if is_resident else self._hit(record), record
                )

    def _with_updates(self, line: Candidate, record: Record) -> Candidate:
        later, is_in_doubt = updates_to(self._cache, self._settings.scope, record)
        is_a_match = line.section == "hits" and not self._team
        return replace(
            line,
            note=line.note + IN_DOUBT * is_in_doubt + ", see also the later notes" * (is_a_match and bool(later)),
            later=[self._update(each, "notes" if is_a_match else line.section) for each in later],
        )

    def _update(self, record: Record, section: str) -> Candidate:
        fact, text = self._facts.get(record.id), without_the_outdated(self._cache, self._settings.scope, record)
        note = f"{record.header.at:%Y-%m-%d}{self._team}{_days_of(record)}" + ", may change the above" * (
            section != "notes"
        )
        id_, why = fact.id if fact else record.id, "it may change an earlier line"
        return Candidate(id_, section, note, text, why, order=_order(record))

    def _cards(self, records: Sequence[Record]) -> Iterator[Candidate]:
        for warning in warnings(self._cache, self._settings) if records else ():
            yield Candidate("", "warnings", "check", warning, "one of the app's checks gave it")
        for record in records:
            id_ = record.header.restates or record.id
            yield Candidate(id_, "cards", f"{record.header.at:%Y-%m-%d}", record.content.text, "a card")

    def _overview(self, document: Record) -> Iterator[Candidate]:
        pages = {each.id: at // PASSAGES_A_PAGE + 1 for at, each in enumerate(passages_of(self._cache, document))}
        for passage, line in overview(self._cache, document):
            note = f"page {pages[passage.id]} of {max(pages.values())}{self._team}"
            yield Candidate(passage.id, "hits", note, line, "the document was opened")

    def _fact(self, merged: FactHistory) -> Candidate:
        fact = merged.fact
        section = "agent" if fact.by == "agent" else "core" if merged.is_core or merged.is_binding else "facts"
        section = "team" if self._team else section
        reason = (
            "pinned" if fact.pinned else "a matter of safety" if merged.is_core else f"a resident fact ({fact.kind})"
        )
        until = f", until {fact.until - timedelta(seconds=1):%Y-%m-%d}" if fact.until else ""
        note = f"{fact.since:%Y-%m-%d}{self._team}{_days_of(merged.wording.record, self._cache.now) or until}"
        end = self._cache.expires(merged.holds.record.header)
        if merged.is_core and not self._team and end and end - self._cache.now <= min(_NOTICE, (end - fact.at) / 4):
            note += ", ask the user whether this still holds"
        return Candidate(
            fact.id,
            section,
            note,
            merged.text,
            f"{reason}, stated {'once' if fact.confirmations == 1 else f'{fact.confirmations} times'}",
        )

    def _hit(self, record: Record) -> Candidate:
        fact, text = self._facts.get(record.id), without_the_outdated(self._cache, self._settings.scope, record)
        if record.header.layer == "note":
            note, why = (
                f"{record.header.at:%Y-%m-%d}{_days_of(record, self._cache.now)}",
                "a note that bears on the turn",
            )
            return Candidate(record.id, "notes", note, text, why, order=_order(record))
        is_a_passage = record.header.layer == "document"
        source = (
            "document"
            if is_a_passage
            else record.content.kind
            if not fact
            else "app"
            if fact.holds.voice.by_agent
            else "user"
        )
        source = self._team + ", document" * is_a_passage if self._team else f", {source}"
        shared = len(set(terms_of(text)).intersection(self._asked))
        why = f"has {shared} of the turn's words" if shared else "near the turn in meaning or time, or next to a match"
        start, end = (
            (0, len(text.text)) if is_a_passage else (at := _best_start(text.text, self._asked), at + _LONGEST_HIT)
        )
        cut = (start > 0, end < len(text.text))
        note = f"{record.header.at:%Y-%m-%d}{source}"
        return Candidate(fact.id if fact else record.id, "hits", note, text.slice(start, end), why, cut=cut)

    def _pointer(self, record: Record) -> Iterator[Candidate]:
        if record.header.layer == "document":
            note = f"document {record.id[:8]}{self._team}"
            yield Candidate(record.id, "index", note, abstract(self._cache, record), "a document that can be opened")
            return
        fact = self._facts.get(record.id)
        lines = (
            [record.content.text]
            if fact
            else [line.slice(line.text.find(": ") + 1, len(line.text)) for line in self._still_true([record])]
        )
        words = [line.slice(*place) for line in lines for place in places_of_words(line.text)]
        words = [word for word in words if not word.text.isdigit()]
        best = sorted(Counter(words).items(), key=lambda pair: (-pair[1], -len(pair[0].text.encode(errors="replace"))))
        if best:
            note = f"a fact{self._team}" if fact else f"a conversation of {record.header.at:%Y-%m-%d}"
            text = Redacted.lines(word for word, _ in best[:_KEYWORDS])
            yield Candidate(
                fact.id if fact else record.id, "index", note, text, "not in the block, and can be looked up"
            )

    def _previous(self, records: Sequence[Record]) -> Iterator[Candidate]:
        for line in self._still_true(records) if records else ():
            source = next(
                (each for each in records if line.text.partition(": ")[2] in each.content.text.text), records[0]
            )
            yield Candidate(source.id, "previous", f"{source.header.at:%Y-%m-%d}", line, "a new thread's first turn")

    def _leaves(self, record: Record) -> list[str]:
        children = (child for id_ in record.header.sources if (child := self._cache.records.get(id_)))
        return [
            id_
            for child in children
            for id_ in (self._leaves(child) if child.header.layer == "summary" else [child.id])
        ]

    def _still_true(self, records: Sequence[Record]) -> Iterator[Redacted]:
        """The lines of a summary, less those that would repeat a fact or bring back an old version."""
        is_stored = records[0].header.layer == "summary"
        text = records[0].content.text if is_stored else excerpts(records)
        index = self._cache.index(FactIndex)
        sources = self._leaves(records[0]) if is_stored else [record.id for record in records]
        stated = [index.statements[id_] for source in sources for id_ in index.made_from.get(source, ())]
        notes = self._cache.index(NoteIndex)
        noted = (notes.notes[id_] for source in sources for id_ in notes.made_from.get(source, ()))
        outdated = [each for each in stated if each.id not in self._facts]
        outdated += (
            each
            for each in (*stated, *noted)
            if each.record.header.updated_by or each.record.header.status == "pending"
        )
        for found in re.finditer(".+", text.text):
            repeats = any(each.text in found[0] and 2 * len(each.text) > len(found[0]) - 8 for each in stated)
            is_stale = any(
                each.is_repeated_in(found[0]) or found[0].partition(": ")[2] in each.text for each in outdated
            )
            if not repeats and not is_stale and self._settings.handling(found[0]) == "keep":
                yield text.slice(*found.span())


def _days_of(record: Record, now: datetime | None = None) -> str:
    """So that "tomorrow" is read from the day on which it was said."""
    if not (days := record.traits and record.traits.days):
        return ""
    is_today = bool(now and days[0] == days[1] == f"{now:%Y-%m-%d}")
    return f", about {' to '.join(dict.fromkeys(days))}" + ", which is today" * is_today


def _order(record: Record) -> tuple[float, int]:
    return record.header.at.timestamp(), record.header.position


def _best_start(text: str, asked: Collection[str]) -> int:
    """A long entry is shown from its sentence that best matches."""
    if len(text) <= _LONGEST_HIT:
        return 0
    places = sentences(text, longest=_LONGEST_HIT // 2)
    start, _ = max(places, key=lambda at: len(set(terms_in(text[slice(*at)])).intersection(asked)), default=(0, 0))
    return min(start, len(text) - _LONGEST_HIT)

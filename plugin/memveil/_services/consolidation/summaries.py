"""Summaries of threads and days. Each is made from entries, and never from another summary."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from memveil._records.facts.index import FactIndex
from memveil._records.journal import Conversations
from memveil._records.summaries import MOST_SOURCES, excerpts, is_worth_a_summary
from memveil._settings import Settings
from memveil._text import LANGUAGES
from memveil._text.labels import label
from memveil._text.terms import terms_in
from memveil._text.words import is_negated
from memveil._understanding.protocols import BINDING
from memveil_redaction import ModelError, Redacted
from memveil_redaction._interface.redacting import RawText, Redaction
from memveil_retention._interface.records import Draft, Origin, Record, RecordCache, Subject

if TYPE_CHECKING:
    from memveil_retention._interface.store import Store

_SENTENCES_FOR_A_MODEL = 20
_LONGEST = 1200


@dataclass(frozen=True)
class _Part:
    of: str
    entries: Sequence[Record]
    constraints: Sequence[Redacted]
    replaces: Sequence[str]


def summarise(store: Store, settings: Settings, subject: Subject, goes_on: Callable[[], bool]) -> int:
    """Bring the summaries up to date, and return how many were written."""
    with store.read(subject) as cache:
        parts, known = [] if cache.subject.on_hold else list(_outdated(cache)), [cache.values.placeholders]
    written = 0
    size = 1 if settings.llm else 50
    for at in range(0, len(parts), size):
        if not goes_on() or not (current := store.get(subject.id)):
            break
        with store.read(current) as cache:  # what was forgotten meanwhile is not sent to a model
            some = [part for part in parts[at : at + size] if cache.still_has(part.entries)]
        texts = [
            (settings.llm and by_model(excerpts(part.entries, _SENTENCES_FOR_A_MODEL), settings, known))
            or (excerpts(part.entries), None)
            for part in some
        ]
        with store.transaction(subject, "summarise") as transaction:
            cache, replaced = transaction.cache, list[str]()
            covered = {
                (s.content.kind, s.header.sources)
                for s in cache.index(Conversations).summaries.values()
                if cache.is_live(s)
            }
            for part, (text, redaction) in zip(some, texts, strict=True):
                first, sources = min(part.entries, key=lambda entry: entry.order), tuple(e.id for e in part.entries)
                if cache.still_has(part.entries) and (part.of, sources) not in covered and not cache.subject.on_hold:
                    carried = [label("user: ") + each for each in part.constraints if each.text not in text.text]
                    draft = Draft(
                        layer="summary",
                        text=Redacted.lines([text, *carried]),
                        kind=part.of,
                        sources=sources,
                        renewed=min(e.header.renewed or e.header.at for e in part.entries),
                    )
                    thread = first.content.thread if part.of == "thread" else None
                    transaction.gate.admit([draft], redaction, Origin(first.header.at, thread, first.content.scope))
                    replaced += part.replaces
                    written += 1
            if replaced:
                transaction.destroy(replaced)
    if written:
        store.purger.run(subject.id)
    return written


def _outdated(cache: RecordCache) -> Iterator[_Part]:
    conversations = cache.index(Conversations)
    done: dict[str, set[str]] = {"thread": set(), "day": set()}
    open_ended: dict[tuple[str, str], Record] = {}  # by its kind and each source
    for summary in (s for s in conversations.summaries.values() if s.content.kind in done and cache.is_live(s)):
        done[summary.content.kind].update(summary.header.sources)
        if len(summary.header.sources) < MOST_SOURCES:
            open_ended |= {(summary.content.kind, source): summary for source in summary.header.sources}
    groups: defaultdict[tuple[str, Hashable], list[Record]] = defaultdict(list)
    for of, summarised in done.items():
        placed = (entry for entry in conversations.entries if entry.header.thread or of == "day")
        cache.open(
            left := [e for e in placed if (e.id not in summarised and cache.is_live(e)) or (of, e.id) in open_ended]
        )
        for entry in left:
            groups[of, (entry.content.scope, entry.header.thread if of == "thread" else entry.header.at.date())] += [
                entry
            ]
    for (of, _), group in groups.items():
        if done[of].issuperset(entry.id for entry in group):
            continue
        for at in range(0, len(group), MOST_SOURCES):
            if is_worth_a_summary(entries := group[at : at + MOST_SOURCES]) or len(entries) == MOST_SOURCES:
                old = {open_ended[of, entry.id].id for entry in entries if (of, entry.id) in open_ended}
                yield _Part(of, entries, _constraints(cache, entries), sorted(old))


def _constraints(cache: RecordCache, entries: Sequence[Record]) -> list[Redacted]:
    made_from = cache.index(FactIndex).made_from
    statements = (cache.records[id_] for entry in entries for id_ in sorted(made_from.get(entry.id, ())))
    binding = (each.content for each in statements if each.content.kind in BINDING and cache.is_live(each))
    return list(dict.fromkeys(each.attributes.quote or each.text for each in binding))


def by_model(shown: Redacted, settings: Settings, known: Sequence[Any]) -> tuple[Redacted, Redaction] | None:
    if settings.llm:
        text = shown.text.encode(errors="replace")[:5000].decode(errors="ignore")
        with suppress(ModelError):  # excerpts will do
            summary = settings.llm.text(
                LANGUAGES.phrases("")["summary_task"], text, name="summary", about="A summary.", longest=_LONGEST
            )
            ours, theirs = set(terms_in(summary)), set(terms_in(text))
            keeps_a_no = is_negated(summary) >= is_negated(text)
            if keeps_a_no and len(summary) <= _LONGEST and len(ours & theirs) > len(ours) / 2:
                redaction = settings.redactor.redact_turn([RawText(" ".join(summary.split()))], known)
                return label("derived: ") + redaction.texts[0].refer(shown.placeholders), redaction
    return None

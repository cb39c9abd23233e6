"""A cache's statements, read as facts."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from datetime import UTC, datetime
from functools import reduce
from typing import NamedTuple

from memveil._records.facts.history import FactHistory, merge
from memveil._records.statement import Statement
from memveil_redaction import Redacted
from memveil_retention._interface.records import Record, RecordCache

_STATEMENT_BYTES = 4500
_END_OF_TIME = datetime.max.replace(tzinfo=UTC)


class _Current(NamedTuple):
    facts: list[FactHistory]
    by_statement: dict[str, FactHistory]
    start: datetime
    end: datetime | None  # when a statement next expires or ends
    policies: object


class FactIndex:
    def __init__(self) -> None:
        self.statements: dict[str, Statement] = {}
        self.made_from: defaultdict[str, set[str]] = defaultdict(set)  # an entry's statements
        self.current: dict[str | None, _Current] = {}  # by scope
        self._merged: list[FactHistory] | None = None
        self._by_id: dict[str, FactHistory] = {}

    @property
    def size(self) -> int:
        return _STATEMENT_BYTES * len(self.statements)

    def add(self, record: Record) -> None:
        if record.header.layer == "fact":
            self.statements[record.id] = Statement.of(record)
            self._merged, self.current = None, {}
            for source in record.header.sources:
                self.made_from[source].add(record.id)

    def remove(self, record: Record) -> None:
        if self.statements.pop(record.id, None):
            self._merged, self.current = None, {}
            for source in record.header.sources:
                self.made_from[source].discard(record.id)

    @property
    def merged(self) -> list[FactHistory]:
        """Every fact of every scope, with its expired and pending statements too."""
        if self._merged is None:
            self._merged = merge(self.statements.values())
            self._by_id = {id_: fact for fact in self._merged for id_ in (fact.id, *(e.id for e in fact.statements))}
        return self._merged

    def find(self, id_: str) -> FactHistory | None:
        """By its own id, or by that of any statement. So the id of a fact that has joined another still finds it."""
        return self._by_id.get(id_) if self.merged else None


def live_facts(cache: RecordCache, keep: Callable[[Record], bool] = lambda _: True) -> list[FactHistory]:
    """The facts of every scope, with their old versions, less the statements that have expired."""
    facts = (
        (fact, [each for each in fact.statements if cache.is_live(each.record) and keep(each.record)])
        for fact in cache.index(FactIndex).merged
    )
    return [fact if len(left) == len(fact.statements) else FactHistory(fact.id, left) for fact, left in facts if left]


def current_facts(cache: RecordCache, scope: str | None) -> list[FactHistory]:
    """The facts that an agent reads now, in the order of their first statements."""
    return _current(cache, scope).facts


def facts_by_statement(cache: RecordCache, scope: str | None) -> dict[str, FactHistory]:
    """The current fact of each statement that stands."""
    return _current(cache, scope).by_statement


def outdated_in(cache: RecordCache, scope: str | None, entries: Iterable[str]) -> list[Statement]:
    """The statements of these entries that do not stand now. An event that is over, or an ending, is still true."""
    index, current = cache.index(FactIndex), facts_by_statement(cache, scope)

    def is_still_true(statement: Statement) -> bool:
        fact, record = index.find(statement.id), statement.record
        is_the_last_word = bool(fact and statement.version == fact.holds.version and not fact.is_outdated)
        return is_the_last_word and _counts(record, scope) and (statement.retires or record.content.kind == "event")

    stated = (
        index.statements[id_] for entry in entries for id_ in index.made_from.get(entry, ()) if id_ not in current
    )
    return [each for each in stated if not is_still_true(each)]


def without_the_outdated(cache: RecordCache, scope: str | None, record: Record) -> Redacted:
    """The text of an entry or a note."""
    entry = record.header.sources[:1] if record.header.layer == "note" else [record.id]
    quotes = (each.record.content for each in outdated_in(cache, scope, entry))
    return reduce(Redacted.without, (each.attributes.quote or each.text for each in quotes), record.content.text)


def facts_as_of(cache: RecordCache, scope: str | None, moment: datetime) -> list[FactHistory]:
    outdated = {fact.id for fact in live_facts(cache) if fact.is_outdated}
    facts = live_facts(cache, lambda record: _counts(record, scope) and record.header.at <= moment)
    return _holding(cache, scope, [fact for fact in facts if fact.id not in outdated], moment)


def pending_facts(cache: RecordCache, scope: str | None) -> list[FactHistory]:
    """Those that wait for the user's leave. A repeat of a fact that has it waits for nothing."""
    allowed = {each.version for fact in current_facts(cache, scope) for each in fact.standing}
    waiting = live_facts(cache, lambda r: r.header.status == "pending" and r.content.scope in (None, scope))
    return [fact for fact in waiting if fact.holds.version not in allowed]


def added_by(cache: RecordCache, scope: str | None, entries: Collection[str]) -> list[str]:
    """The ids of the facts that these entries began or changed, pending ones too."""
    if not any(map(cache.index(FactIndex).made_from.get, entries)):
        return []
    facts = [*current_facts(cache, scope), *pending_facts(cache, scope)]
    return [fact.id for fact in facts if not set(entries).isdisjoint(fact.first.record.header.sources)]


def _counts(statement: Record, scope: str | None) -> bool:
    return statement.header.status != "pending" and statement.content.scope in (None, scope)


def _holding(cache: RecordCache, scope: str | None, facts: list[FactHistory], moment: datetime) -> list[FactHistory]:
    """Where an agent's own fact and an unscoped one meet, the newer holds."""

    def gives_way(fact: FactHistory) -> bool:
        newer = cache.records.get(fact.holds.record.header.replaced_by or "")
        if not newer or newer.id == fact.holds.id or not (_counts(newer, scope) and cache.is_live(newer)):
            return False
        return newer.header.at <= moment < (newer.content.attributes.until or _END_OF_TIME)

    held = sorted(filter(None, (fact.at(moment) for fact in facts)), key=lambda fact: fact.holds.record.order)
    newest = {(fact.holds.voice.by_agent, fact.holds.says): fact.holds.voice for fact in held}
    left = (f for f in held if newest[f.holds.voice.by_agent, f.holds.says] == f.holds.voice and not gives_way(f))
    return sorted(left, key=lambda fact: fact.statements[0].record.order)


def _current(cache: RecordCache, scope: str | None) -> _Current:
    index, now = cache.index(FactIndex), cache.now
    known = index.current.get(scope)
    if known and known.policies is cache.retention and known.start <= now and (not known.end or now < known.end):
        return known
    live = live_facts(cache, lambda record: _counts(record, scope))
    facts = [fact for fact in _holding(cache, scope, live, now) if not fact.is_outdated]
    ends = (end for fact in live for each in fact.statements for end in (each.until, cache.expires(each.record.header)))
    by_statement = {each.id: fact for fact in facts for each in fact.standing}
    end = min((end for end in ends if end and end > now), default=None)
    index.current[scope] = _Current(facts, by_statement, now, end, cache.retention)
    return index.current[scope]


def find_fact(cache: RecordCache, id_: str, scope: str | None) -> FactHistory | None:
    """With its old versions."""
    found = cache.index(FactIndex).find(id_)
    return next(
        (f for f in live_facts(cache) if found and f.id == found.id and f.holds.voice.scope in (None, scope)), None
    )


def past_events(cache: RecordCache, scope: str | None) -> list[FactHistory]:
    """They are no longer current, and still belong on a timeline."""
    facts = (fact for fact in live_facts(cache, lambda record: _counts(record, scope)) if fact.kind == "event")
    return [f for f in facts if f.until and f.until <= cache.now and not f.is_retired and not f.is_outdated]

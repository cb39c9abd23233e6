"""A whole store in counts, with no content."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

from memveil_redaction._languages.scripts import unmeasured_script
from memveil_redaction._redacted import Placeholder
from memveil_retention._model.policy import Policy
from memveil_retention._records.cache import RecordCache
from memveil_retention._store import Store
from memveil_retention._tables.key_store import SubjectRows, moment, thread_ends, thread_is_past

AGES = {
    "under a day": 1,
    "under a week": 7,
    "under a month": 30,
    "under 3 months": 90,
    "under a year": 365,
    "older": None,
}
AHEAD = timedelta(days=30)


@dataclass
class Survey:
    """Counters are by layer, unless their names say otherwise."""

    at: datetime
    users: int = 0
    on_hold: int = 0
    with_own_policies: int = 0
    live: Counter[str] = field(default_factory=Counter)
    in_grace: Counter[str] = field(default_factory=Counter)
    overdue: Counter[str] = field(default_factory=Counter)
    by_layer_and_age: Counter[tuple[str, str]] = field(default_factory=Counter)
    expiring_by_day: defaultdict[date, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    redactions_by_type: Counter[str] = field(default_factory=Counter)
    missed_by_a_detector: int = 0
    in_unmeasured_scripts: Counter[str] = field(default_factory=Counter)  # by script

    def _count(self, layer: str, made: datetime, expires: datetime | None, *, hidden: bool, overdue: bool) -> None:
        (self.overdue if overdue else self.in_grace if hidden else self.live)[layer] += 1
        if not hidden:
            days = (self.at - made).days
            self.by_layer_and_age[layer, next(age for age, most in AGES.items() if not most or days < most)] += 1
            if expires and expires < self.at + AHEAD:
                self.expiring_by_day[expires.astimezone(self.at.tzinfo).date()][layer] += 1


def survey(store: Store, progress: Callable[[int], object] = lambda _: None) -> Survey:
    found = Survey(store.now())
    for subject in store.subjects():
        found.users += 1
        found.on_hold += subject.on_hold
        found.with_own_policies += bool(subject.limits)
        with store.read(subject) as cache:
            _records(found, cache)
        with store.keys.read() as connection:
            rows, policy = SubjectRows(connection, subject).threads(), cache.retention.thread
        for row in rows:
            hidden, overdue = (thread_is_past(test, row, policy, found.at) for test in (Policy.hides, Policy.purges))
            found._count("thread", moment(row.created), thread_ends(row, policy), hidden=hidden, overdue=overdue)
        progress(1)
    return found


def _records(found: Survey, cache: RecordCache) -> None:
    cache.open_all()
    for record in cache.records.values():
        if (header := record.header).layer in ("placeholder", "change"):
            continue
        hidden = cache.is_hidden(header)
        expires = None if header.layer == "vault" else cache.expires(header)
        found._count(header.layer, header.at, expires, hidden=hidden, overdue=hidden and not cache.is_in_grace(header))
        if header.layer not in ("summary", "vault") and (
            not header.sources or record.content.kind == "passage"
        ):  # or a value would be counted again
            found.redactions_by_type.update(p.type for p in record.content.text.parts if isinstance(p, Placeholder))
            found.missed_by_a_detector += bool(record.content.missed)
            found.in_unmeasured_scripts.update(filter(None, [unmeasured_script(record.content.text.text)]))

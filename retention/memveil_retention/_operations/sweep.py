"""Purges what is past its grace: a page of subjects at a time, and one subject to a transaction."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from sqlalchemy import Connection, func, select

from memveil_retention._errors import Altered
from memveil_retention._model.lineage import Lineage
from memveil_retention._model.subject import Subject
from memveil_retention._tables.key_store import SubjectRows, moment
from memveil_retention._tables.schema import headers, subjects, threads

if TYPE_CHECKING:
    from memveil_retention._store import Store

_PAGE = 100
_SINCE = func.coalesce(headers.c.renewed, headers.c.at)
_OLDEST = select(
    headers.c.subject, headers.c.layer, func.min(_SINCE), func.min(_SINCE + headers.c.ttl), func.min(headers.c.hidden)
)


def sweep(store: Store, *, dry_run: bool = False) -> Iterator[Counter[str]]:
    """Yield what each subject lost, by layer. Whoever drives it may stop between two.

    A subject whose keys were altered holds up nobody else's expiry: its error is raised at the end.
    """
    after, altered = "", None
    while page := _page(store, after):
        for subject_id in _may_be_due(store, page):
            try:
                yield _sweep_one(store, subject_id, dry_run=dry_run)
            except Altered as error:
                altered = error
        after = max(page)
        yield Counter()
    if not dry_run:
        if (log := store.retention.audit).purges(store.now() - moment(0)) and log.keep is not None:
            yield +Counter(audit=0 if _any_on_hold(store) else store.audit.expire(store.now() - log.keep - log.grace))
        store.purger.run()
        store.external.run()
        store.keep_the_ledger_up()
        store.reserve.fill()
    if altered:
        raise altered


def _sweep_one(store: Store, subject_id: str, *, dry_run: bool) -> Counter[str]:
    if not (due := store.get(subject_id)):
        return Counter()
    with store.keys.snapshot() if dry_run else store.keys.write(due.digest) as connection:
        subject = store.keyring.get(connection, subject_id)
        counts = _purge(store, connection, subject, dry_run=dry_run) if subject and not subject.on_hold else Counter()
    if counts and not dry_run:
        store.caches.drop(subject_id)
        store.purger.run(subject_id)
    return counts


def _any_on_hold(store: Store) -> bool:
    """The chain is one, so a legal hold on anyone keeps all of it."""
    with store.keys.read() as connection:
        return connection.scalar(select(subjects.c.id).where(subjects.c.on_hold).limit(1)) is not None


def _page(store: Store, after: str) -> dict[str, str]:
    wanted = select(subjects.c.id, subjects.c.limits).where(subjects.c.id > after).order_by(subjects.c.id).limit(_PAGE)
    with store.keys.read() as connection:
        return {row.id: row.limits for row in connection.execute(wanted)}


def _may_be_due(store: Store, page: dict[str, str]) -> set[str]:
    now, due = store.now(), set()
    with store.keys.read() as connection:
        oldest = _OLDEST.where(headers.c.subject.in_(page), headers.c.layer != "placeholder")
        for subject, layer, since, ends, hidden in connection.execute(
            oldest.group_by(headers.c.subject, headers.c.layer)
        ):
            policy = store.retention.within(page[subject]).of(layer)
            if policy.purges(now - moment(since)) or any(
                at is not None and now - moment(at) >= policy.grace for at in (ends, hidden)
            ):
                due.add(subject)
        for row in connection.execute(select(threads).where(threads.c.subject.in_(page))):
            if store.threads.is_overdue(row, store.retention.within(page[row.subject])):
                due.add(row.subject)
    return due


def _purge(store: Store, connection: Connection, subject: Subject, *, dry_run: bool) -> Counter[str]:
    rows, retention = SubjectRows(connection, subject), store.retention.within(subject.limits)
    lineage = Lineage(sealed.header for sealed in rows.changed_since(0))
    doomed = [lineage.headers[id_] for id_ in lineage.with_unused(lineage.overdue(retention, store.now()))]
    marks = [row.mark for row in rows.threads() if store.threads.is_overdue(row, retention)]
    counts = Counter[str](header.layer for header in doomed) + Counter(thread=len(marks))
    if counts and not dry_run:
        store.data.drop_indexes(subject.id, doomed)
        rows.destroy(doomed)
        rows.destroy_threads(marks)
        rows.forget({header.mark for header in doomed if header.mark and header.hidden})
        rows.advance(subject.counters, deleted=True)
        store.audit.append(connection, "expire", subject, counts)
    return counts

"""Deletes again, in a copy of a backup, all that the ledger says was deleted since."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, Row, delete, insert, select, update

from memveil_retention._errors import StoreError
from memveil_retention._purging.ledger import GAP, Ledger, Line
from memveil_retention._purging.ledgers import find_ledger
from memveil_retention._subjects.consent import REFUSAL
from memveil_retention._tables.key_store import SubjectRows
from memveil_retention._tables.schema import keyring, ledgers, subjects, threads
from memveil_retention._tables.sqlite import Sqlite

if TYPE_CHECKING:
    from memveil_retention._store import Store


def replay(store: Store, path: Path | None, *, force: bool) -> None:
    """Refuses a ledger that may lack a deletion, unless forced."""
    with store.keys.read() as connection:
        stood: int = connection.execute(select(keyring.c.ledger_line)).scalar_one()
        listed = connection.execute(select(ledgers).order_by(ledgers.c.has_a_gap, ledgers.c.id)).all()
    ledger = Ledger(path) if path else find_ledger(store.keyring.store, listed)
    try:
        lines = list(ledger.lines()) if ledger.path.exists() else []
    except OSError as error:
        raise StoreError(f"The ledger {ledger.path} can't be read ({error.strerror}). Check ledger=.") from None
    last = max(
        [stood, *(line.number for line in lines), *(_reached_by_the_store(row, store.keyring.store) for row in listed)]
    )
    if not force:
        _check(ledger, lines, store.keyring.store, listed, range(stood, last + 1))
    with store.keys.write() as connection:
        _delete_again(store, connection, [line for line in lines if line.number > stood])
        connection.execute(delete(ledgers))
        if own := ledger.own_id(store.keyring.store):  # so that any process which opens the new store finds it
            connection.execute(insert(ledgers), {"id": own, "path": str(ledger.path), "key_file": ""})
        connection.execute(update(keyring), {"ledger_line": last})
        store.audit.append(connection, "restore forced" if force else "restore")
    store.purger.run()


def _check(ledger: Ledger, lines: Sequence[Line], store: str, listed: Sequence[Row[Any]], since: range) -> None:
    """`since` runs from the backup's last deletion to the latest that is known of."""
    given = set(ledger.ids(store)) if lines else set()
    if given and (absent := {row.id for row in listed if row.key_file is None} - given):
        raise StoreError(
            f"Deletions were also noted in {len(absent)} other ledger(s), as on other servers. Join them all into one "
            "file and pass it as ledger=, or pass force=True to restore anyway and revive what only they list. If they "
            "are gone for good, run `memveil doctor --retire-ledgers` on the store and take a new backup."
        )
    noted = {line.number for line in lines if line.kind != GAP}
    if not given or max(line.number for line in lines) < since.start or not noted.issuperset(since[1:]):
        raise StoreError(
            f"The ledger {ledger.path} is missing, is another store's, or lacks some deletions since this backup. "
            "Pass the right ledger=, with any that another process kept joined to it; or pass force=True to restore "
            "anyway and revive what was deleted."
        )


def _reached_by_the_store(listed: Row[Any], store: str) -> int:
    """A key store that is still in its folder knows of deletions that no ledger here does."""
    if listed.key_file:
        with suppress(StoreError), closing(Sqlite(Path(listed.key_file), "keys")) as keys:
            if keys.identity() == listed.key_store:
                with keys.read() as connection:
                    return connection.scalar(select(keyring.c.ledger_line).where(keyring.c.store == store)) or 0
    return 0


def _delete_again(store: Store, connection: Connection, lines: Sequence[Line]) -> None:
    deleted: defaultdict[str, set[str]] = defaultdict(set)
    for line in lines:
        if line.kind == REFUSAL:
            store.consent.record(connection, line.ids[0], given=False)
        elif line.kind != GAP:
            deleted[line.ids[0]].update(line.ids[1:])
    everything = set().union(*deleted.values())
    for row in connection.execute(select(threads.c.id, threads.c.subject)):
        if row.id in everything:  # it may have passed to another subject before it was deleted
            deleted[row.subject].add(row.id)
    for id_ in deleted.keys() & set(connection.scalars(select(subjects.c.id))):
        if subject := store.keyring.get(connection, id_):
            rows, ids = SubjectRows(connection, subject), deleted[id_]
            if subject.id in ids:
                rows.erase()
                store.consent.after_erasure(connection, subject.digest, stop=False)
                continue
            doomed = [sealed.header for sealed in rows.changed_since(0) if sealed.header.blob in ids]
            rows.destroy(doomed)
            rows.destroy_threads([row.mark for row in rows.threads() if row.id in ids])
            rows.forget({header.mark for header in doomed if header.mark})
            rows.advance(subject.counters, deleted=True)

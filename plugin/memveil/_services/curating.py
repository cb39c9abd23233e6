"""What an app does to one fact."""

from __future__ import annotations

from typing import TYPE_CHECKING

from memveil._records.facts.history import FactHistory
from memveil._records.facts.index import find_fact
from memveil._records.notes import NoteIndex
from memveil_redaction import InputError
from memveil_retention._interface.records import Record, RecordCache

if TYPE_CHECKING:
    from memveil_retention._interface.store import Transaction

NO_SUCH_FACT = "This user has no such fact. Pass the .id of one of facts()."


def known_fact(cache: RecordCache, id_: str, scope: str | None) -> FactHistory:
    if fact := find_fact(cache, id_, scope):
        return fact
    raise InputError(NO_SUCH_FACT)


def keep_together(transaction: Transaction, fact: FactHistory) -> None:
    """Store which statements form this fact, so that a later read can't regroup them."""
    for each in fact.statements:
        if not each.is_settled:
            transaction.update_headers([each.id], restates=fact.id, agrees=each.version)


def pin(transaction: Transaction, fact: FactHistory, *, on: bool) -> None:
    chosen = (each for each in fact.statements if on or each.record.header.status == "pinned")
    transaction.update_headers(
        [each.id for each in chosen if each.record.header.status != "pending"], status="pinned" if on else None
    )


def confirm(transaction: Transaction, fact: FactHistory) -> None:
    """The user says that it holds and may be kept. Its time to live starts anew."""
    transaction.update_headers(
        [each.id for each in fact.statements if each.record.header.status == "pending"], status=None
    )
    for each in {fact.wording.id: fact.wording, fact.holds.id: fact.holds}.values():
        transaction.touch(each.record)
        transaction.update_headers([each.id] * fact.is_outdated, replaced_by=None)
    for each in fact.standing:
        _lift_the_doubt(transaction, each.record)
    transaction.await_consolidation()


def _lift_the_doubt(transaction: Transaction, record: Record) -> None:
    """It comes from updates that have been forgotten."""
    transaction.unlink(record.id, set(record.header.updated_by) - transaction.cache.records.keys())


def confirm_note(transaction: Transaction, id_: str, scope: str | None) -> bool:
    """Return False if there is no such note."""
    note = transaction.cache.index(NoteIndex).notes.get(id_)
    if not note or not transaction.cache.shows(note.record, scope):
        return False
    transaction.update_headers([id_], status=None)
    transaction.touch(note.record)
    _lift_the_doubt(transaction, note.record)
    transaction.await_consolidation()
    return True

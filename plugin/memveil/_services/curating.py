"""What an app does to one fact."""

from __future__ import annotations

from typing import TYPE_CHECKING

from memveil._records.facts.history import FactHistory
from memveil._records.facts.index import find_fact
from memveil_redaction import InputError
from memveil_retention._interface.records import RecordCache

if TYPE_CHECKING:
    from memveil_retention._interface.store import Transaction

NO_SUCH_FACT = "This user has no such fact. Pass the .id of one of facts()."


def known_fact(cache: RecordCache, id_: str, scope: str | None) -> FactHistory:
    if fact := find_fact(cache, id_, scope):
        return fact
    raise InputError(NO_SUCH_FACT)


def keep_together(transaction: Transaction, fact: FactHistory) -> None:
    """Make lasting the grouping that was so far made on each read."""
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
    transaction.await_consolidation()

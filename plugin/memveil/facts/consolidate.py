"""Consolidation: the part of merging that is too slow for a turn."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from memveil.facts import throttle
from memveil.facts.index import FactIndex
from memveil.facts.merge import regroup
from memveil_retention.errors import Erased
from memveil_retention.subject import Subject

if TYPE_CHECKING:
    from memveil_retention.store import Store


def consolidate(store: Store, subject: Subject) -> None:
    """Settle which fact each new statement belongs to. Running it twice changes nothing."""
    with suppress(Erased), store.change(subject) as change:
        for statement, fact in regroup(change.shelf.index(FactIndex).merged).items():
            change.group(statement, fact)
        throttle.count_run(change.counters, store.now())

"""Gives the statements of format 1 their traits, at a user's first use."""

from collections.abc import Callable
from dataclasses import replace

from memveil._records.facts.history import merge
from memveil._records.facts.placing import Placing
from memveil._records.statement import Statement
from memveil._understanding.format_1 import traits_of
from memveil._understanding.protocols import Reader
from memveil._understanding.selection import judge_for
from memveil_retention._interface.records import RecordCache
from memveil_retention._interface.store import Transaction


def upgrade(reader: Reader, cache: RecordCache) -> Callable[[Transaction], None]:
    """Until consolidation, that format worked out on each read which fact a statement joins. The judge says so now."""
    records = sorted((cache.records[id_] for id_ in cache.without_traits), key=lambda record: record.order)
    traits = {each.id: traits_of(reader, each.content.text, each.content.kind, each.header.at) for each in records}
    shown = (each for each in records if cache.is_live(each) and each.header.status != "pending")
    statements = [Statement.of(replace(each, traits=traits[each.id])) for each in shown]
    placing = Placing(merge(each for each in statements if each.is_settled), (), judge_for(is_thorough=False))
    for each in (each for each in statements if not each.is_settled):
        placing.place(each, is_judged=bool(each.traits.meaning))

    def write(transaction: Transaction) -> None:
        for id_ in transaction.cache.without_traits & traits.keys():
            transaction.set_traits(transaction.cache.records[id_], traits[id_])
            if place := placing.places.get(id_):
                transaction.update_headers([id_], restates=place[0], agrees=place[1])

    return write

"""Picks what a turn recalls."""

from collections.abc import Collection

from memveil.facts.extract import KINDS
from memveil.facts.index import FactIndex, current_facts
from memveil.recall.block import fact_line, tokens
from memveil.recall.search import query_terms, search
from memveil.settings import Settings
from memveil_retention.shelf import Shelf

MOST_FACTS = 60
MOST_HITS = 5
_SHARE_FOR_FACTS = 0.6


def choose(shelf: Shelf, query: str, in_thread: Collection[str], settings: Settings) -> list[str]:
    """The ids of the resident facts, then of what matches the query. `in_thread` marks what the model has anyway."""
    facts = current_facts(shelf, settings.scope)[::-1]  # the newest first, within each kind
    facts.sort(key=lambda fact: KINDS.index(fact.newest.content.kind))
    room = settings.budget * _SHARE_FOR_FACTS
    chosen = []
    for fact in facts[:MOST_FACTS]:
        room -= tokens(fact_line(fact.wording, {}))
        if room < 0:
            break
        chosen.append(fact.wording.id)

    quoted = shelf.index(FactIndex).quoted
    hits: dict[str, str] = {}  # by text, so that what was said twice comes once
    for match in search(query_terms(query, shelf, settings), shelf, settings.scope, facts[len(chosen) :]):
        text = match.record.content.text.text
        # An entry that is all statements would repeat a fact, or bring back one that was replaced.
        if match.record.header.mark not in in_thread and quoted[match.record.id] < 0.7 * len(text) and text != query:
            hits.setdefault(text, match.record.id)
        if len(hits) == MOST_HITS:
            break
    return [*chosen, *hits.values()]

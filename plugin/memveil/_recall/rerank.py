"""The optional last step of a search: a cross-encoder reads the best matches."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from memveil._recall.query import Query
from memveil._recall.search import Match, fuse
from memveil._records.journal import Conversations
from memveil._text.scripts import is_latin
from memveil_redaction._interface.redacting import RERANKING_MODEL
from memveil_retention._interface.records import RecordCache

_CANDIDATES = 30
_CONTEXT = 200  # characters of the entry before
_A_NAME = "Alex"  # the model can't tell placeholders apart, but it can follow a name


def reranked(matches: Iterator[Match], cache: RecordCache, query: Query, model: str | None) -> Iterator[Match]:
    """The model's order is fused with the search's own, since each knows something that the other does not."""
    if not model or (model == RERANKING_MODEL and not is_latin(query.text)):  # it reads English only
        return matches
    from memveil._models.encoders import Reranker

    def readable(text: str) -> str:
        return re.sub(r"\[PERSON_\d+\]", lambda found: _A_NAME if found[0] in query.names else "someone", text)

    def relevance(match: Match) -> float:
        before = cache.index(Conversations).beside(match.record, -1) if match.record.header.layer == "journal" else None
        lead = before.content.text.text[-_CONTEXT:] if before and cache.is_live(before) else ""
        text, score = match.record.content.text.text, Reranker.load(model).score
        alone = score(readable(query.text), readable(text))
        return alone + (score(readable(query.text), readable(f"{lead}\n{text}")) if lead else alone)

    best = list(islice(matches, _CANDIDATES))
    fused = fuse([sorted(range(len(best)), key=lambda index: -relevance(best[index])), range(len(best))])
    return chain((best[index] for index in sorted(fused, key=lambda index: -fused[index])), matches)

"""The reader and the judge that ask the app's `model=`. One call does the work of both."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args

from memveil._models.embedding import embedded
from memveil._models.llm import Llm
from memveil._text import LANGUAGES
from memveil._understanding.learned.claims import vectors_of
from memveil._understanding.learned.judge import LearnedJudge, in_order, may_be_the_same
from memveil._understanding.learned.reader import LearnedReader
from memveil._understanding.proposals import LONGEST_TEXT, Operation, Proposal, grounded
from memveil._understanding.protocols import KINDS, Exchange, Finding, Redact, Relation, Stated

# With the task, these keep a call within the context of a small local model.
_MOST_BYTES = 2500
_MOST_MESSAGES = 12
_MOST_FACTS = 12
_LONGEST_SHOWN = 200
_NEAR = 0.25  # the similarity without which the model is not believed that a statement is about a fact
_CHANGES = (Relation.REPLACES, Relation.ENDS)

_OPERATIONS_A_MESSAGE = 6
_FIELDS = {
    "message": {"type": "integer"},
    "quote": {"type": "string", "maxLength": LONGEST_TEXT},
    "operation": {"type": "string", "enum": get_args(Operation)},
    "fact": {"type": "integer"},
    "text": {"type": "string", "maxLength": LONGEST_TEXT},
    "kind": {"type": "string", "enum": KINDS[:-1]},
}


class LlmReader(LearnedReader):
    """The learned reader still reads each turn at once. The model reads it again, in consolidation."""

    def __init__(self, llm: Llm) -> None:
        self._llm = llm

    def read_closely(self, batch: Sequence[Exchange], facts: Sequence[Stated], redact: Redact) -> list[Finding | None]:
        return grounded(_propose(batch, facts, self._llm), self, redact) if batch else []

    def batch_size(self, waiting: Sequence[Exchange]) -> int:
        """They are of one scope, so that no agent's facts reach another's."""
        room = _MOST_BYTES
        for count, said in enumerate(waiting):
            room -= len(json.dumps(_shown(said), ensure_ascii=False).encode(errors="replace"))
            is_elsewhere = said.entry.content.scope != waiting[0].entry.content.scope
            if count and (room < 0 or count == _MOST_MESSAGES or is_elsewhere):
                return count
        return len(waiting)


class LlmJudge(LearnedJudge):
    """Takes the model's verdicts, by the ids of the earlier and the later statement, unless one would lose a fact."""

    def __init__(self, verdicts: Mapping[tuple[str, str], Relation]) -> None:
        super().__init__(is_thorough=True)
        self._verdicts = verdicts

    def candidates(self, new: Stated, others: Sequence[Stated]) -> list[Stated]:
        named = [each for each in others if (each.record.id, new.record.id) in self._verdicts]
        return [*named, *(each for each in super().candidates(new, others) if each not in named)]

    def judge(self, new: Stated, candidates: Sequence[Stated]) -> list[Relation]:
        judged = zip(candidates, super().judge(new, candidates), strict=True)
        return [self._checked(*in_order(each, new), ours) for each, ours in judged]

    def _checked(self, earlier: Stated, later: Stated, ours: Relation) -> Relation:
        theirs = self._verdicts.get((earlier.record.id, later.record.id))
        first, second = vectors_of([earlier.traits, later.traits])
        is_near = first @ second >= _NEAR or not earlier.terms.isdisjoint(later.terms)
        if not theirs or not (is_near or ours is not Relation.UNRELATED):
            return ours
        if set(earlier.record.header.sources) & set(later.record.header.sources[:1]):  # two readings of one message
            return theirs
        if theirs is Relation.SAME:
            return theirs if may_be_the_same(earlier, later) and ours not in _CHANGES else ours
        is_core = earlier.traits.is_safety or earlier.record.header.status == "pinned"
        return Relation.MAY_UPDATE if is_core and ours not in _CHANGES else theirs


def _propose(batch: Sequence[Exchange], facts: Sequence[Stated], llm: Llm) -> list[Proposal | None]:
    """None stands for an operation that names no message."""
    near, ours = [], {each.entry.id for each in batch}
    if known := [fact for fact in facts if fact.traits.meaning]:
        said = embedded([each.entry.content.text.text[:_MOST_BYTES] for each in batch])
        nearness = (vectors_of([fact.traits for fact in known]) @ said.T).max(1)
        near = [known[at] for at in (-nearness).argsort(kind="stable")[:_MOST_FACTS]]
        near.sort(key=lambda fact: not ours.isdisjoint(fact.record.header.sources))  # what was known before comes first
    given = {
        "facts": {number: fact.text[:_LONGEST_SHOWN] for number, fact in enumerate(near, 1)},
        "messages": {number: _shown(each) for number, each in enumerate(batch, 1)},
    }
    text = json.dumps(given, ensure_ascii=False).encode(errors="replace").decode()
    operation = {"type": "object", "properties": _FIELDS, "required": list(_FIELDS), "additionalProperties": False}
    operations = {"type": "array", "items": operation, "maxItems": _OPERATIONS_A_MESSAGE * len(batch)}
    schema = {
        "title": "operations",
        "description": "Changes to the list of facts.",
        "type": "object",
        "properties": {"operations": operations},
        "required": ["operations"],
        "additionalProperties": False,
    }
    return llm.ask(
        LANGUAGES.phrases("")["facts_task"], text, schema, lambda reply: [*_read(reply["operations"], batch, near)]
    )


def _shown(said: Exchange) -> dict[str, str]:
    user = {"user": said.entry.content.text.text.encode(errors="replace")[:_MOST_BYTES].decode(errors="ignore")}
    earlier = zip(("user_before", "assistant_before"), said.before, strict=True)
    return {name: each.text.text[-_LONGEST_SHOWN:] for name, each in earlier if each} | user


def _read(operations: Any, batch: Sequence[Exchange], facts: Sequence[Stated]) -> Iterator[Proposal | None]:
    if not isinstance(operations, list) or len(operations) > _OPERATIONS_A_MESSAGE * len(batch):
        raise ValueError
    if sum(each["operation"] == "retire" for each in operations) > 2 * len(batch) + 1:
        raise ValueError
    messages, known = dict(enumerate(batch, 1)), dict(enumerate(facts, 1))
    for each in operations:
        said, quote, text = messages.get(int(each["message"])), each["quote"], each.get("text") or ""
        if not said or each["operation"] not in get_args(Operation) or not isinstance(quote + text, str):
            yield None
            continue
        fact = None if each["operation"] == "add" else known.get(int(each.get("fact") or 0))
        yield Proposal(
            each["operation"],
            said,
            quote[:LONGEST_TEXT],
            str(each.get("kind") or "note"),
            text[: LONGEST_TEXT + 1],
            fact,
        )

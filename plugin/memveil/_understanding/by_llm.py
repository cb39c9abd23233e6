"""The reader and the judge that ask the app's `model=`. One call does the work of both, and the cues check it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args

from memveil._models.llm import Llm
from memveil._models.similarity import Similarity
from memveil._text import LANGUAGES
from memveil._understanding.cues.judge import CueJudge
from memveil._understanding.cues.proposals import LONGEST_TEXT, Operation, Proposal, grounded
from memveil._understanding.cues.reader import CueReader
from memveil._understanding.protocols import KINDS, Exchange, Finding, KnownFact, Redact, Relation, Stated, Verdict

# With the task, these keep a call within the context of a small local model.
_MOST_BYTES = 2500
_MOST_MESSAGES = 12
_MOST_FACTS = 12
_LONGEST_SHOWN = 200
_NEAR = 0.25  # the similarity without which the model is not believed that a statement is about a fact

_OPERATIONS_A_MESSAGE = 6
_FIELDS = {
    "message": {"type": "integer"},
    "quote": {"type": "string", "maxLength": LONGEST_TEXT},
    "operation": {"type": "string", "enum": get_args(Operation)},
    "fact": {"type": "integer"},
    "text": {"type": "string", "maxLength": LONGEST_TEXT},
    "kind": {"type": "string", "enum": KINDS[:-1]},
}


class LlmReader(CueReader):
    def __init__(self, llm: Llm) -> None:
        self._llm = llm

    def read_closely(
        self, batch: Sequence[Exchange], facts: Sequence[KnownFact], similarity: Similarity, redact: Redact
    ) -> list[Finding | None]:
        return grounded(_propose(batch, facts, similarity, self._llm), redact) if batch else []

    def batch_size(self, waiting: Sequence[Exchange]) -> int:
        """They are of one scope, so that no agent's facts reach another's."""
        room = _MOST_BYTES
        for count, said in enumerate(waiting):
            room -= len(json.dumps(_shown(said), ensure_ascii=False).encode(errors="replace"))
            is_elsewhere = said.entry.content.scope != waiting[0].entry.content.scope
            if count and (room < 0 or count == _MOST_MESSAGES or is_elsewhere):
                return count
        return len(waiting)


class LlmJudge(CueJudge):
    """Takes the model's verdicts, which are by statement, unless the words show that one would lose a fact."""

    def __init__(self, similarity: Similarity, verdicts: Mapping[str, tuple[KnownFact, Relation]]) -> None:
        super().__init__(similarity)
        self._verdicts = verdicts

    def judge(self, new: Stated, facts: Sequence[KnownFact]) -> list[Verdict]:
        if new.record.id in self._verdicts:
            shown, said = self._verdicts[new.record.id]
            first = shown.statements[0].record.id  # the fact may have grown, or joined another, since it was shown
            fact = next((fact for fact in facts if any(each.record.id == first for each in fact.statements)), None)
            if fact and self._is_credible(new, said, fact):
                return [Verdict(fact, said, fact.holds.version if said is Relation.SAME else new.record.id)]
        return super().judge(new, facts)

    def _is_credible(self, new: Stated, said: Relation, fact: KnownFact) -> bool:
        texts = (each.record.content.text.text for each in (new, fact.wording))
        if new.traits.terms.isdisjoint(fact.wording.traits.terms) and self._similarity(*texts) < _NEAR:
            return False
        found = self._verdict(new, fact).relation
        if said is Relation.SAME:
            return found not in (Relation.RIVAL, Relation.REPLACES)
        return found is not Relation.SAME and (found is Relation.REPLACES or not fact.is_core)


def _propose(
    batch: Sequence[Exchange], facts: Sequence[KnownFact], similarity: Similarity, llm: Llm
) -> list[Proposal | None]:
    """None stands for an operation that names no message."""
    said = similarity.vectors([each.entry.content.text.text[:_MOST_BYTES] for each in batch])
    texts = {fact: fact.wording.record.content.text.text for fact in facts}
    near = sorted(facts, key=lambda fact: -float((said @ similarity.vector(texts[fact])).max()))[:_MOST_FACTS]
    given = {
        "facts": {number: texts[fact][:_LONGEST_SHOWN] for number, fact in enumerate(near, 1)},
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
    asked = said.after.content.text.text[-_LONGEST_SHOWN:] if said.after else ""
    return {"assistant_asked": asked} | user if asked.rstrip()[-1:] in ("?", "？") else user


def _read(operations: Any, batch: Sequence[Exchange], facts: Sequence[KnownFact]) -> Iterator[Proposal | None]:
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

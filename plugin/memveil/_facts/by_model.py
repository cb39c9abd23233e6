"""The extractor that asks the app's `model=`."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, get_args

from memveil._facts.extract import KINDS
from memveil._facts.likeness import Similarity
from memveil._facts.merge import FactHistory
from memveil._facts.proposals import LONGEST_TEXT, Exchange, Operation, Proposal
from memveil._languages import CUES
from memveil._llm import Llm

# With the task, these keep a call within the context of a small local model.
_MOST_BYTES = 2500
_MOST_MESSAGES = 12
_MOST_FACTS = 12
_LONGEST_SHOWN = 200

_OPERATIONS_A_MESSAGE = 6
_FIELDS = {
    "message": {"type": "integer"},
    "quote": {"type": "string", "maxLength": LONGEST_TEXT},
    "operation": {"type": "string", "enum": get_args(Operation)},
    "fact": {"type": "integer"},
    "text": {"type": "string", "maxLength": LONGEST_TEXT},
    "kind": {"type": "string", "enum": KINDS[:-1]},
}


def fitting(batch: Sequence[Exchange]) -> Sequence[Exchange]:
    """As many as one call takes. They are of one scope, so that no agent's facts reach another's."""
    room = _MOST_BYTES
    for count, said in enumerate(batch):
        room -= len(json.dumps(_shown(said), ensure_ascii=False).encode(errors="replace"))
        if count and (room < 0 or count == _MOST_MESSAGES or said.entry.content.scope != batch[0].entry.content.scope):
            return batch[:count]
    return batch


def propose(
    batch: Sequence[Exchange], facts: Sequence[FactHistory], similarity: Similarity, llm: Llm
) -> list[Proposal | None]:
    """None stands for an operation that names no message."""
    said = similarity.vectors([each.entry.content.text.text[:_MOST_BYTES] for each in batch])
    ours = (fact for fact in facts if fact.holds.voice == (batch[0].entry.content.scope, False))
    near = sorted(ours, key=lambda fact: -float((said @ similarity.vector(fact.wording.text)).max()))[:_MOST_FACTS]
    given = {
        "facts": {number: fact.text.text[:_LONGEST_SHOWN] for number, fact in enumerate(near, 1)},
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
        CUES.phrases("")["facts_task"], text, schema, lambda reply: [*_read(reply["operations"], batch, near)]
    )


def _shown(said: Exchange) -> dict[str, str]:
    user = {"user": said.entry.content.text.text.encode(errors="replace")[:_MOST_BYTES].decode(errors="ignore")}
    asked = said.after.content.text.text[-_LONGEST_SHOWN:] if said.after else ""
    return {"assistant_asked": asked} | user if asked.rstrip()[-1:] in ("?", "？") else user


def _read(operations: Any, batch: Sequence[Exchange], facts: Sequence[FactHistory]) -> Iterator[Proposal | None]:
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

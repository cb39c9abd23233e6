"""A request to erase, in the chat. Only the user's own words count, and they must confirm it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from langchain_core.messages import BaseMessage
from langgraph.types import interrupt

from memveil._graph.runs import Runs
from memveil._graph.turns import turn_start, users_words
from memveil._records.messages import role_of, text_of
from memveil._text import LANGUAGES
from memveil._understanding.protocols import Reader
from memveil_retention import Receipt

if TYPE_CHECKING:
    from memveil_retention._interface.store import Store

_APPROVAL = {"type": "approve"}


def wants_erasure(reader: Reader, messages: Sequence[BaseMessage]) -> bool:
    start = turn_start(messages)
    before = text_of(messages[start - 1]) if start and role_of(messages[start - 1]) == "assistant" else ""
    return reader.asks_to_erase(users_words(messages), before)


def is_yes(reader: Reader, answer: object) -> bool:
    """True, words for yes and nothing else, or an approval as `HumanInTheLoopMiddleware` takes it. All else is no."""
    if isinstance(answer, Mapping):
        decisions = answer.get("decisions", [answer])
        return isinstance(decisions, list) and bool(decisions) and all(each == _APPROVAL for each in decisions)
    return reader.is_assent(answer) if isinstance(answer, str) else answer is True


def erase_if_confirmed(
    store: Store, reader: Reader, runs: Runs, messages: Sequence[BaseMessage]
) -> tuple[str, Receipt | None]:
    """Ask through `interrupt`, erase, and return what to tell the user, in their language."""
    say = LANGUAGES.phrases(users_words(messages))
    if not is_yes(reader, interrupt({"memveil": "erase", "question": say["erase_question"]})):
        return say["erase_declined"], None
    run = runs.current()
    stop = reader.asks_to_stop(users_words(messages))
    receipt = store.erasure.erase(runs.subject(run), run.user, stop=stop)
    told = say["erased" if receipt.complete else "partly_erased"]
    return told.format(count=sum(receipt.deleted.values()), at=f"{receipt.at:%Y-%m-%d %H:%M %Z}"), receipt

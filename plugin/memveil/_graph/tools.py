"""The agent's tools. The user comes from the run, never from the model's arguments."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial, wraps
from typing import Any, ParamSpec

from langchain_core.tools import BaseTool, tool
from langgraph.prebuilt import ToolRuntime

from memveil._graph.conversation import Conversation
from memveil._graph.outages import Outages
from memveil._graph.requests import erase_if_confirmed, wants_erasure
from memveil._graph.runs import Runs
from memveil._graph.search_results import as_result
from memveil._graph.turns import users_messages, users_words
from memveil._recall.recall import Recall, Source
from memveil._services.forgetting.choosing import forget_records, leave_nothing_of_the_turn
from memveil._services.forgetting.deletion import Deletion
from memveil._services.forgetting.described import described
from memveil._services.forgetting.meaning import Meaning
from memveil._services.statements import LONGEST_FACT, write_quote
from memveil._services.tags import checked_tags
from memveil._text import LANGUAGES
from memveil_retention._interface.records import Erased, NotRemembered
from memveil_retention._interface.store import Transaction

_UNAVAILABLE = "Memory can't be reached at the moment. Go on without it."

Arguments = ParamSpec("Arguments")


def make_tools(
    deletion: Deletion, runs: Runs, conversation: Conversation, outages: Outages, *, documents: bool
) -> list[BaseTool]:
    store, settings = deletion.store, deletion.settings

    def unless_down(work: Callable[Arguments, str]) -> Callable[Arguments, str]:
        @wraps(work)
        def attempt(*args: Arguments.args, **kwargs: Arguments.kwargs) -> str:
            return outages.attempt(work.__name__, partial(work, *args, **kwargs), lambda: _UNAVAILABLE)

        return attempt

    @tool
    @unless_down
    def search_memory(query: str) -> str:
        """Search what this user said in earlier conversations. Give a question or a few keywords."""
        with suppress(NotRemembered):
            if subject := runs.remembered(runs.current()):
                return as_result(Recall(store, settings, Source(subject)).look_up(query))
        return as_result([])

    @tool
    @unless_down
    def open_document(id: str, page: int = 0) -> str:
        """Open a document that memory lists, by its id. Page 0 is an overview; pages from 1 are its full text."""
        with suppress(NotRemembered):
            if subject := runs.remembered(runs.current()):
                return as_result(Recall(store, settings, Source(subject)).open(id.strip(), page))
        return as_result([])

    @tool
    @unless_down
    def remember(quote: str, runtime: ToolRuntime[Any, Any]) -> str:
        """Keep in memory something that the user stated, for later conversations. Quote the user's own words."""
        found = settings.reader.quote(users_messages(conversation.whole(runtime.state)), quote[:LONGEST_FACT])
        if not found or max(len(quote), len(found.text)) > LONGEST_FACT:
            return "Not kept: the user did not say that. Quote a sentence of their own."
        if (handling := settings.handling(found.text)) == "drop":
            return "Not kept: this service does not keep such matters."
        run = runs.current()
        with suppress(Erased):
            if subject := runs.remembered(run, create=True):
                write_quote(store, settings, subject, found, run.thread, checked_tags(run.tags, settings.redactor))
                return "Kept." if handling == "keep" else "It will be kept once the user has agreed to that."
        return "Not kept: memory is off for this user, or they have had this forgotten."

    @tool
    def forget_memory(what: str, runtime: ToolRuntime[Any, Any]) -> str:
        """Permanently forget one thing, when the user asks for that. Describe it in the words they first used."""
        if not settings.reader.asks_to_forget(users_words(conversation.whole(runtime.state)), what):
            return "Nothing was forgotten: the user has not asked for that in this turn."
        run = runs.current()

        def choose(transaction: Transaction, meaning: Meaning) -> None:
            if record := described(transaction.cache, what, settings):
                forget_records(transaction, meaning, [record.id])
            leave_nothing_of_the_turn(transaction, run.thread)

        subject = runs.subject(run)
        widened = deletion.widened(subject, choose)
        receipt = (
            deletion.forget_one_thing(subject, run.user, widened)
            if subject
            else store.erasure.forget(None, run.user, widened)
        )
        if not receipt.complete and not receipt.deleted:
            return "Nothing was forgotten: " + " ".join(receipt.kept)
        if receipt.deleted.keys() <= {"thread"}:
            return "Nothing like that is in memory."
        return (
            "Forgotten. Do not repeat it."
            if receipt.complete
            else "Forgotten, but not all copies could be cleared yet."
        )

    @tool(response_format="content_and_artifact")
    def delete_everything(runtime: ToolRuntime[Any, Any]) -> tuple[str, Any]:
        """Permanently delete all that is remembered about this user, when they ask. It has them confirm."""
        if not wants_erasure(settings.reader, conversation.whole(runtime.state)):
            return LANGUAGES.phrases(users_words(conversation.whole(runtime.state)))["erase_not_asked"], None
        told, receipt = erase_if_confirmed(store, settings.reader, runs, conversation.whole(runtime.state))
        return told, receipt and receipt.to_dict()

    return [search_memory, remember, forget_memory, delete_everything, *[open_document] * documents]

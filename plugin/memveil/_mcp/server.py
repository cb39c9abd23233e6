"""The tools and the resource. The user is fixed at the start, and is never an argument.

The user's own words can't be seen here. So what a model stores is marked as the agent's, and the client must ask the
user before any deletion.
"""

from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, ParamSpec

from mcp.server.mcpserver import AcceptedElicitation, Context, Elicit, ElicitationResult, MCPServer, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

from memveil._memory import Memory
from memveil._recall.recall import Recall, Source
from memveil._services.forgetting.described import described
from memveil._services.stored_settings import check_detectors
from memveil_redaction import MemveilError
from memveil_retention import Receipt
from memveil_retention._interface.records import Record

Arguments = ParamSpec("Arguments")

_INSTRUCTIONS = (
    "This is the user's long-term memory. Search it when earlier conversations may matter, and keep what the user will "
    "want remembered. Capitals in square brackets stand for private values that were withheld."
)
_CANT_ASK = "Nothing was deleted: this client can't ask the user to confirm. They can run `memveil {}` themselves."
_NOTHING = "Nothing like that is in memory."
_READS, _WRITES = ToolAnnotations(read_only_hint=True), ToolAnnotations(destructive_hint=False)
_DELETES = ToolAnnotations(destructive_hint=True)
_LONGEST_SHOWN = 500


class Confirmation(BaseModel):
    confirm: bool = Field(description="Delete it for good")


def server_for(memory: Memory, user_id: str) -> MCPServer[Any]:
    # The SDK's log would quote an unexpected error, which may hold the user's text.
    server = MCPServer[Any]("memveil", instructions=_INSTRUCTIONS, log_level="CRITICAL")
    user, store, settings = memory.user(user_id), memory._store, memory._settings

    @server.resource("memory://block", name="memory", mime_type="text/plain")
    def block() -> str:
        """What is always worth knowing about the user. Read it at the start of a conversation."""
        return user.explain("").text

    @server.tool(annotations=_READS)
    @_explained
    def search_memory(query: str) -> str:
        """Search what is remembered about the user. Give a question or a few keywords."""
        if not (subject := user._subject()) or not store.consent.allows(subject.consents):
            return _NOTHING
        recall = Recall(store, settings, Source(subject))
        return recall.block({"hits": recall.look_up(query)}, [query]).text or _NOTHING

    @server.tool(annotations=_WRITES)
    @_explained
    def remember(text: str) -> str:
        """Keep one fact about the user for later conversations, as a sentence that stands alone."""
        check_detectors(store, settings)
        return f"Kept, as: {user.remember(text, by='agent').text}"

    def record_for(what: str) -> Record | None:
        with user._cache() as cache:
            return described(cache, what, settings) if cache else None

    def asked_to_forget(
        record: Annotated[Record | None, Resolve(record_for)], context: Context[Any, Any]
    ) -> Elicit[Confirmation] | Confirmation:
        if not record:
            return Confirmation(confirm=False)
        return _ask(context, f"Forget this for good?\n\n{record.content.text.text[:_LONGEST_SHOWN]}", "forget")

    @server.tool(annotations=_DELETES)
    @_explained
    def forget_memory(
        what: str,
        record: Annotated[Record | None, Resolve(record_for)],
        answer: Annotated[ElicitationResult[Confirmation], Resolve(asked_to_forget)],
    ) -> str:
        """Permanently forget one thing, described in the words that it was kept in. The user is asked to confirm."""
        return _deleted(answer, lambda: user.forget(record.id)) if record else _NOTHING

    def asked_to_erase(context: Context[Any, Any]) -> Elicit[Confirmation]:
        return _ask(context, "Delete everything that is remembered about you? It can't be undone.", "erase")

    @server.tool(annotations=_DELETES)
    @_explained
    def delete_everything(answer: Annotated[ElicitationResult[Confirmation], Resolve(asked_to_erase)]) -> str:
        """Permanently delete all that is remembered about the user. They are asked to confirm."""
        return _deleted(answer, user.erase)

    return server


def _ask(context: Context[Any, Any], question: str, command: str) -> Elicit[Confirmation]:
    if not context.client_capabilities or context.client_capabilities.elicitation is None:
        raise ToolError(_CANT_ASK.format(command))
    return Elicit(question, Confirmation)


def _deleted(answer: ElicitationResult[Confirmation], delete: Callable[[], Receipt]) -> str:
    if not isinstance(answer, AcceptedElicitation) or not answer.data.confirm:
        return "Nothing was deleted: the user did not confirm."
    receipt = delete()
    return f"{'Deleted' if receipt.complete else 'The deletion is not complete'}. The receipt:\n{receipt.to_json()}"


def _explained(tool: Callable[Arguments, str]) -> Callable[Arguments, str]:
    """Our own errors hold no text, and name their remedy, so the model may read them."""

    @wraps(tool)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> str:
        try:
            return tool(*args, **kwargs)
        except MemveilError as error:
            raise ToolError(str(error)) from None

    return call

"""Stands before every tool: no placeholder as an argument, and no silent second run after a crash."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from langgraph.errors import GraphBubbleUp
from langgraph.types import interrupt

from memveil._graph.conversation import Conversation
from memveil._graph.missing_values import with_supplied
from memveil._graph.requests import is_yes
from memveil._graph.runs import Runs
from memveil._graph.state import earlier_ids_in, messages_in
from memveil._records.messages import to_json
from memveil._settings import Retry, Settings
from memveil_redaction import InputError

if TYPE_CHECKING:
    from langgraph.prebuilt.tool_node import ToolCallRequest

    from memveil_retention._interface.store import Call, Store

OUR_TOOLS = ("search_memory", "open_document", "remember", "forget_memory", "delete_everything")

_UNRESOLVED = "The tool was not run: {} stands for a value that is withheld. Ask the user for it again."
_DESTROYED = (
    " But such a value never lasts through a pause for approval. If this call had one, do not ask: leave the value "
    "out, or tell the user that it can't be done here."
)
_NOT_AGAIN = (
    "An earlier run of this call was cut short and may have had its effect. It was not run again. Tell the user."
)


@dataclass(frozen=True, kw_only=True)
class UnfinishedCall:
    """A tool call that has no result. `retry` is what the app declared for its tool."""

    id: str | None
    name: str
    args: dict[str, Any] = field(repr=False)
    retry: Retry


class Guard:
    def __init__(self, store: Store, settings: Settings, runs: Runs, conversation: Conversation) -> None:
        self._store = store
        self._settings = settings
        self._runs = runs
        self._conversation = conversation

    def unfinished(self, messages: Sequence[BaseMessage]) -> list[UnfinishedCall]:
        open_calls: dict[str | None, ToolCall] = {}
        for message in messages:
            if isinstance(message, AIMessage):
                open_calls |= {call["id"]: call for call in message.tool_calls}
            elif isinstance(message, ToolMessage):
                open_calls.pop(message.tool_call_id, None)
        return [
            UnfinishedCall(id=c["id"], name=c["name"], args=c["args"], retry=self._retry(c["name"]))
            for c in open_calls.values()
        ]

    def call(self, request: ToolCallRequest, execute: Callable[[ToolCallRequest], Any]) -> Any:
        refusal, call = self._admit(request := self._completed(request))
        if refusal:
            return refusal
        try:
            result = execute(request)
        except Exception as error:
            self._settle(call, error)
            raise
        self._settle(call, None)
        return result

    async def acall(self, request: ToolCallRequest, execute: Callable[[ToolCallRequest], Awaitable[Any]]) -> Any:
        refusal, call = await asyncio.to_thread(self._admit, request := self._completed(request))
        if refusal:
            return refusal
        try:
            result = await execute(request)
        except Exception as error:
            await asyncio.to_thread(self._settle, call, error)
            raise
        await asyncio.to_thread(self._settle, call, None)
        return result

    def _completed(self, request: ToolCallRequest) -> ToolCallRequest:
        """With the values that the resuming call has supplied."""
        call, run = request.tool_call, self._runs.current_or_none()
        if not run or not run.supplied or call["name"] in OUR_TOOLS:
            return request
        missing = self._settings.redactor.destroyed_in(to_json(call["args"]))
        return request.override(tool_call={**call, "args": with_supplied(call["args"], missing, run.supplied)})

    def _retry(self, tool: str) -> Retry:
        return self._settings.tool_retries.get(tool, "safe" if tool in OUR_TOOLS else "confirm")

    def _admit(self, request: ToolCallRequest) -> tuple[ToolMessage | None, Call | None]:
        """Return what to answer instead of running the tool, if anything, and the call as it was logged."""
        name, id_, arguments = request.tool_call["name"], request.tool_call["id"], request.tool_call["args"]
        if ids := earlier_ids_in(request.state):  # a resumed run comes here before any summary can be made
            with suppress(InputError):
                self._conversation.note(ids, messages_in(request.state, self._settings.messages_key))

        def refuse(why: str) -> tuple[ToolMessage, None]:
            return ToolMessage(why, name=name, tool_call_id=id_, status="error"), None

        if name not in OUR_TOOLS and (unresolved := self._settings.redactor.placeholders_in(to_json(arguments))):
            why = _UNRESOLVED + _DESTROYED * bool(self._settings.redactor.destroyed_in(to_json(arguments)))
            return refuse(why.format(", ".join(dict.fromkeys(unresolved))))
        if self._retry(name) == "safe" or not (call := self._as_logged(request)):
            return None, None
        earlier = self._store.calls.earlier_attempts(call)
        question = {
            "memveil": "retry_tool",
            "tool": name,
            "args": arguments,
            "question": "This call was cut short and may have had its effect. Run it again?",
        }
        # A resumed task gets its earlier answers first, so each further crash takes one more question.
        if earlier and (
            self._retry(name) == "never"
            or not is_yes(self._settings.reader, [interrupt(question) for _ in range(earlier)][-1])
        ):
            self._store.calls.end(call)
            return refuse(_NOT_AGAIN)
        self._store.calls.begin(call, earlier)
        return None, call

    def _as_logged(self, request: ToolCallRequest) -> Call | None:
        from memveil_retention._interface.store import Call

        binding = self._runs.binding(self._runs.current())
        if not binding or not binding.thread or not self._store.threads.stands(binding.thread):
            return None
        task, digest = getattr(request.runtime.execution_info, "task_id", ""), self._store.keyring.digest
        thread, call = binding.thread.id, request.tool_call
        return Call(
            thread, digest("call", thread, task, str(call["id"])), digest("tool", thread, call["name"]), binding.id
        )

    def _settle(self, call: Call | None, error: Exception | None) -> None:
        if call:
            (self._store.calls.cancel if isinstance(error, GraphBubbleUp) else self._store.calls.end)(call)

"""The nodes, the prompt and the guard, as middleware for `create_agent`."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import replace
from typing import Any, NotRequired, cast

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, SystemMessage
from langgraph.constants import TAG_NOSTREAM
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from memveil._graph.guard import Guard
from memveil._graph.nodes import Nodes
from memveil._graph.state import OUR_KEYS, MemoryIds, ids_in
from memveil._graph.veil import DELEGATED, IS_COVERED, Delegated, Veil, setting, uncover

# Its tools that delegate, each with an argument that tells it from an app's tool of the same name.
_OF_DEEPAGENTS = {"task": "subagent_type", "start_async_task": "subagent_type", "update_async_task": "task_id"}


class _State(AgentState[Any]):
    memory_ids: NotRequired[MemoryIds]
    memory_added: NotRequired[list[str]]
    memory_erased: NotRequired[bool]
    memory_unavailable: NotRequired[bool]


class MemoryMiddleware(AgentMiddleware[_State, Any, Any]):
    state_schema = _State

    def __init__(self, nodes: Nodes, guard: Guard, veil: Veil | None, delegating: Collection[str]) -> None:
        self._nodes = nodes
        self._guard = guard
        self._veil = veil
        self._delegating = delegating
        if veil:
            from memveil._graph.other_model_calls import VEILS

            VEILS[veil.name] = veil

    @property
    def name(self) -> str:
        """deepagents has a middleware of our usual name, and would drop it for ours. Nodes are named after this."""
        return "MemveilMiddleware" if "deepagents" in sys.modules else super().name

    def before_agent(self, state: _State, runtime: Any) -> dict[str, Any]:
        update = self._nodes.inject(state)
        if self._veil:
            update["memory_ids"]["veiled_by"] = self._veil.name
        return update

    async def abefore_agent(self, state: _State, runtime: Any) -> dict[str, Any]:
        return await asyncio.to_thread(self.before_agent, state, runtime)

    def after_agent(self, state: _State, runtime: Any) -> dict[str, Any]:
        return self._nodes.flush(state) | self._nodes.consolidate()

    async def aafter_agent(self, state: _State, runtime: Any) -> dict[str, Any]:
        return await asyncio.to_thread(self.after_agent, state, runtime)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        request, values = self._prepare(request)
        with setting(IS_COVERED, bool(self._veil)):
            return _restore(handler(request), values)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        request, values = await asyncio.to_thread(self._prepare, request)
        with setting(IS_COVERED, bool(self._veil)):
            return _restore(await handler(request), values)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        def execute(admitted: ToolCallRequest) -> Any:
            covered, delegated = self._for_a_model(admitted) if self._delegates(admitted) else (admitted, None)
            with setting(DELEGATED, delegated or DELEGATED.get()):
                return _returned(handler(covered), delegated)

        return self._guard.call(request, execute)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        async def execute(admitted: ToolCallRequest) -> Any:
            covered, delegated = admitted, None
            if self._delegates(admitted):
                covered, delegated = await asyncio.to_thread(self._for_a_model, admitted)
            with setting(DELEGATED, delegated or DELEGATED.get()):
                return _returned(await handler(covered), delegated)

        return await self._guard.acall(request, execute)

    def _delegates(self, request: ToolCallRequest) -> bool:
        name, arguments = request.tool_call["name"], request.tool_call["args"]
        return bool(self._veil) and (name in self._delegating or _OF_DEEPAGENTS.get(name) in arguments)

    def _for_a_model(self, request: ToolCallRequest) -> tuple[ToolCallRequest, Delegated]:
        """The arguments are read with the conversation, which may be all that tells what a value is."""
        assert self._veil
        covered, values = self._veil.cover([*request.state["messages"], AIMessage("", tool_calls=[request.tool_call])])
        return request.override(tool_call=cast(AIMessage, covered[-1]).tool_calls[0]), Delegated(self._veil, values)

    def _prepare(self, request: ModelRequest[Any]) -> tuple[ModelRequest[Any], Mapping[str, str]]:
        """The request is overridden, never the state, so the block is not checkpointed and survives a resume."""
        prompt: list[Any] = self._nodes.prompt(request.messages, ids_in(request.state), request.system_message)
        values: Mapping[str, str] = {}
        if self._veil:
            prompt, values = self._veil.cover(prompt)
            request = request.override(model=_unstreamed(request.model)) if values else request
        system = prompt.pop(0) if prompt and isinstance(prompt[0], SystemMessage) else None
        return request.override(system_message=system, messages=prompt), values


def _returned(result: Any, delegated: Delegated | None) -> Any:
    """A subagent's state is merged into its caller's. Our keys in it are of the subagent's own turn."""
    if isinstance(result, Command) and isinstance(result.update, dict) and "memory_ids" in result.update:
        result = replace(result, update={key: each for key, each in result.update.items() if key not in OUR_KEYS})
    return uncover(result, delegated.values) if delegated and delegated.values else result


def _unstreamed(model: Any) -> Any:
    """The tag goes on the model itself, since binding its tools drops any wrapper's."""
    if inner := getattr(model, "__dict__", {}).get("bound"):
        return model.model_copy(update={"bound": _unstreamed(inner)})
    return model.model_copy(update={"tags": [*(model.tags or ()), TAG_NOSTREAM]})


def _restore(response: ModelResponse[Any], values: Mapping[str, str]) -> ModelResponse[Any]:
    return uncover(response, values) if values else response

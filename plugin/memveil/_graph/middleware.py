"""The nodes, the prompt and the guard, as middleware for `create_agent`."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, NotRequired

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain_core.messages import SystemMessage
from langgraph.constants import TAG_NOSTREAM
from langgraph.prebuilt.tool_node import ToolCallRequest

from memveil._graph.guard import Guard
from memveil._graph.nodes import Nodes
from memveil._graph.state import MemoryIds, ids_in
from memveil._graph.veil import Veil, uncover


class _State(AgentState[Any]):
    memory_ids: NotRequired[MemoryIds]
    memory_added: NotRequired[list[str]]
    memory_erased: NotRequired[bool]
    memory_unavailable: NotRequired[bool]


class MemoryMiddleware(AgentMiddleware[_State, Any, Any]):
    state_schema = _State

    def __init__(self, nodes: Nodes, guard: Guard, veil: Veil | None) -> None:
        self._nodes = nodes
        self._guard = guard
        self._veil = veil

    def before_agent(self, state: _State, runtime: Any) -> dict[str, Any]:
        return self._nodes.inject(state)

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
        return _restore(handler(request), values)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        request, values = await asyncio.to_thread(self._prepare, request)
        return _restore(await handler(request), values)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        return self._guard.call(request, handler)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        return await self._guard.acall(request, handler)

    def _prepare(self, request: ModelRequest[Any]) -> tuple[ModelRequest[Any], Mapping[str, str]]:
        """The request is overridden, never the state, so the block is not checkpointed and survives a resume."""
        prompt: list[Any] = self._nodes.prompt(request.messages, ids_in(request.state), request.system_message)
        values: Mapping[str, str] = {}
        if self._veil:
            prompt, values = self._veil.cover(prompt)
            request = request.override(model=_unstreamed(request.model)) if values else request
        system = prompt.pop(0) if prompt and isinstance(prompt[0], SystemMessage) else None
        return request.override(system_message=system, messages=prompt), values


def _unstreamed(model: Any) -> Any:
    """The tag goes on the model itself, since binding its tools drops any wrapper's."""
    if inner := getattr(model, "__dict__", {}).get("bound"):
        return model.model_copy(update={"bound": _unstreamed(inner)})
    return model.model_copy(update={"tags": [*(model.tags or ()), TAG_NOSTREAM]})


def _restore(response: ModelResponse[Any], values: Mapping[str, str]) -> ModelResponse[Any]:
    return uncover(response, values) if values else response

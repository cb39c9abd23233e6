"""Tells whether the present code was started by a tool, as a subagent is.

LangChain has no mark for that. So a callback, which every tool of this process gets, keeps one in the context. It reads
no argument and no result.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tracers.context import register_configure_hook
from langgraph.config import get_config

from memveil._graph import internals

StateReader = Callable[[str], Any]

_MOST_RUNNING = 1000
_in_context: ContextVar[tuple[tuple[UUID, StateReader], ...]] = ContextVar("memveil_running_tools", default=())
_by_run: dict[UUID, tuple[str, StateReader]] = {}  # with its node's namespace, for a thread that lacks the context


def state_of_the_caller() -> StateReader | None:
    """None outside a tool. Within one, it reads the state of the graph that called the outermost."""
    if running := _in_context.get():
        return running[0][1]
    namespace = _configurable().get("checkpoint_ns", "")
    return next((read for outer, read in list(_by_run.values()) if namespace.startswith(f"{outer}|")), None)


def _configurable() -> Mapping[str, Any]:
    with suppress(RuntimeError):  # outside any graph
        return get_config().get("configurable", {})
    return {}


class _Watcher(BaseCallbackHandler):
    run_inline = True  # in the tool's own context
    ignore_llm = ignore_chat_model = ignore_chain = ignore_retriever = ignore_retry = ignore_custom_event = True

    def on_tool_start(self, *_: Any, run_id: UUID, **__: Any) -> None:
        read = internals.state_reader(configurable := _configurable())
        _in_context.set((*_in_context.get(), (run_id, read)))
        _by_run[run_id] = configurable.get("checkpoint_ns", ""), read
        if len(_by_run) > _MOST_RUNNING:  # a tool that is cancelled tells of no end
            _by_run.pop(next(iter(list(_by_run))), None)

    def on_tool_end(self, *_: Any, run_id: UUID, **__: Any) -> None:
        _in_context.set(tuple(each for each in _in_context.get() if each[0] != run_id))
        _by_run.pop(run_id, None)

    on_tool_error = on_tool_end


register_configure_hook(ContextVar("memveil_tool_watcher", default=_Watcher()), inheritable=False)  # noqa: B039

"""Tells whether the present code was started by a tool, as a subagent is.

LangChain has no mark for that. So a callback, which every tool of this process gets, keeps one in the context. It reads
no argument and no result.
"""

from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tracers.context import register_configure_hook
from langgraph.config import get_config

from memveil._graph import internals

StateReader = Callable[[str], Any]

_running: ContextVar[tuple[tuple[UUID, StateReader], ...]] = ContextVar("memveil_running_tools", default=())


def state_of_the_caller() -> StateReader | None:
    """None outside a tool. Within one, it reads the state of the graph that called the outermost."""
    return running[0][1] if (running := _running.get()) else None


class _Watcher(BaseCallbackHandler):
    run_inline = True  # in the tool's own context
    ignore_llm = ignore_chat_model = ignore_chain = ignore_retriever = ignore_retry = ignore_custom_event = True

    def on_tool_start(self, *_: Any, run_id: UUID, **__: Any) -> None:
        configurable = {}
        with suppress(RuntimeError):  # the tool was called outside any graph
            configurable = get_config().get("configurable", {})
        _running.set((*_running.get(), (run_id, internals.state_reader(configurable))))

    def on_tool_end(self, *_: Any, run_id: UUID, **__: Any) -> None:
        _running.set(tuple(each for each in _running.get() if each[0] != run_id))

    on_tool_error = on_tool_end


register_configure_hook(ContextVar("memveil_tool_watcher", default=_Watcher()), inheritable=False)  # noqa: B039

"""Under the veil, looks after the calls to a model that our middleware does not wrap.

Summarisation middleware makes its own, with a prompt that is built for that call, so a callback can veil it in place.
A subagent's messages are its state and can't be changed, so one that has no veil of its own gets a warning.
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from contextvars import ContextVar
from typing import Any
from uuid import UUID
from weakref import WeakValueDictionary

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.tracers.context import register_configure_hook
from langgraph.config import get_config

from memveil._graph import internals
from memveil._graph.veil import DELEGATED, IS_COVERED, Veil, uncover

VEILS: WeakValueDictionary[str, Veil] = WeakValueDictionary()  # by the name that a veiled run's state gives

_UNVEILED = (
    "A subagent has no veil of its own, and its model was sent personal data that its tools returned. Add "
    "memory.middleware(veil=True) to that subagent's middleware."
)


class _Watcher(BaseCallbackHandler):
    raise_error = True  # if the redactor fails, the model is not called
    ignore_chain = ignore_agent = ignore_retriever = ignore_retry = ignore_custom_event = True

    def __init__(self) -> None:
        self._values: dict[UUID, Mapping[str, str]] = {}

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], *, run_id: UUID, metadata: Any = None, **_: Any
    ) -> None:
        if IS_COVERED.get() or not (veil := _veil_of_this_run()):
            return
        if (metadata or {}).get("lc_source") == "summarization" and len(prompt := messages[0]) == 1:
            (*note, covered), self._values[run_id] = veil.cover(prompt)
            prompt[0].content = "\n\n".join([*(each.text for each in note), covered.text])
        elif (delegated := DELEGATED.get()) and not veil.warnings.has_given(_UNVEILED):
            results = [each for each in messages[0] if each.type == "tool"]
            if results and veil.cover(results)[1].items() - delegated.values.items():
                veil.warnings.warn(_UNVEILED)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        if values := self._values.pop(run_id, None):
            for generation in (each for each in response.generations[0] if isinstance(each, ChatGeneration)):
                generation.message.content = uncover(generation.message.content, values)

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        self._values.pop(run_id, None)


def _veil_of_this_run() -> Veil | None:
    if delegated := DELEGATED.get():
        return delegated.veil
    with suppress(RuntimeError):  # outside any graph
        ids = internals.state_reader(get_config().get("configurable", {}))("memory_ids")
        return VEILS.get(str(ids.get("veiled_by"))) if isinstance(ids, Mapping) else None
    return None


register_configure_hook(ContextVar("memveil_model_watcher", default=_Watcher()), inheritable=False)  # noqa: B039

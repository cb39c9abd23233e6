"""The app's `model=`, asked for JSON. It is given redacted text only."""

import contextvars
import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from langchain_core.messages import HumanMessage, SystemMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langsmith import tracing_context

from memveil_redaction import InputError, ModelError, Ollama

Answer = TypeVar("Answer")
GivenModel = Runnable[Any, Any] | Ollama | str

_OLLAMA_SECONDS = 300
# How providers say why a reply ended, and that it was for its length.
_ENDINGS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")
_CUT = ("length", "model_length", "max_tokens", "model_context_window_exceeded", "incomplete")
_UNSEEN: RunnableConfig = {"callbacks": [], "tags": ["nostream"]}


class Llm:
    def __init__(self, model: GivenModel) -> None:
        if not isinstance(model, Runnable | Ollama | str) or model == "":
            raise InputError("model= takes a LangChain chat model, the name of an Ollama model, or an Ollama(…).")
        self.model = Ollama(model, timeout=_OLLAMA_SECONDS, retries=1) if isinstance(model, str) else model
        self._takes_a_schema = True

    def ask(self, task: str, text: str, schema: dict[str, Any], read: Callable[[Any], Answer]) -> Answer:
        """`read` checks the reply's JSON, and raises a ValueError, TypeError or KeyError if it is no use."""
        if isinstance(self.model, Ollama):
            return self.model._server.ask(task, text, schema, read)
        try:
            # In an empty context, so that a call from a node inherits no callback, trace or stream.
            reply = contextvars.Context().run(self._invoke, self.model, task, text, schema)
        except _CutShort:
            raise ModelError("model= gave a reply that was cut at its length limit. Raise its max_tokens") from None
        except Exception as error:  # noqa: BLE001 - a provider may raise anything, and quote the text in it
            raise ModelError(f"model= failed ({type(error).__name__}). Check its provider") from None
        try:
            return read(json.loads(_json_in(reply)) if isinstance(reply, str) else reply)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise ModelError("model= gave a reply that was empty, malformed or absurd. Try a larger model") from None

    def text(self, task: str, given: str, *, name: str, about: str, longest: int) -> str:
        """Ask for a reply that is one text. Not every model keeps to `longest`."""
        schema = {
            "title": name,
            "description": about,
            "type": "object",
            "properties": {name: {"type": "string", "maxLength": longest}},
            "required": [name],
            "additionalProperties": False,
        }
        return self.ask(task, given, schema, lambda reply: str(reply[name].strip()))

    def _invoke(self, model: Runnable[Any, Any], task: str, text: str, schema: dict[str, Any]) -> Any:
        """Some models refuse structured output only when they are called. Once plain text has worked, it is kept to."""
        messages = [SystemMessage(f"{task}\nAnswer in JSON of this schema: {json.dumps(schema)}"), HumanMessage(text)]
        with tracing_context(enabled=False):
            reply = None
            with suppress(Exception):
                if self._takes_a_schema:
                    structured = model.with_structured_output(schema, include_raw=True)  # type: ignore[attr-defined]
                    reply = structured.invoke(messages, _UNSEEN)
            if reply:
                raw = _whole(reply["raw"])
                return reply["parsed"] or raw
            answer = _whole(model.invoke(messages, _UNSEEN))
        self._takes_a_schema = False
        return answer


class _CutShort(Exception):
    """LangChain's parsers complete broken JSON, so a reply that was cut may look whole."""


def _whole(reply: Any) -> str:
    about = getattr(reply, "response_metadata", {})
    if any(str(about.get(key)).lower() in _CUT for key in _ENDINGS):
        raise _CutShort
    return str(getattr(reply, "text", reply))


def _json_in(reply: str) -> str:
    reply = re.sub(r"(?s)^.*</think>", "", reply)
    return reply[reply.index("{") : reply.rindex("}") + 1]

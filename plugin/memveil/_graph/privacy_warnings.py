"""Warnings, each given once, about ways around memveil that only the app can close."""

import warnings
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from langgraph.config import get_config
from langsmith.utils import get_api_url, tracing_is_enabled

from memveil._graph import internals
from memveil_redaction._interface.redacting import is_loopback

if TYPE_CHECKING:
    from memveil_retention._interface.store import Store

_UNWRAPPED = (
    "This graph's checkpointer stores the raw conversation, and memveil can neither scrub nor erase it. "
    "Compile with checkpointer=memory.checkpointer(saver)."
)
_CACHED = (
    "This graph has a node cache, which keeps what its nodes return in clear, and memveil can neither scrub nor erase "
    "it. Cache no node that sees a user's words or memory, or call graph.clear_cache() after each deletion."
)
_NODE_CACHE = "LangGraph's node cache, which this app has used. It keeps what nodes return until graph.clear_cache()."
_TRACED = (
    "LangSmith tracing is on, so this app's raw prompts, with their memory, leave the machine. Unset "
    "LANGSMITH_TRACING, or point LANGSMITH_ENDPOINT at this machine."
)


class PrivacyWarning(UserWarning):
    """The app itself keeps or sends text that memveil can't protect. Filter it as an error to forbid that."""


class PrivacyWarnings:
    def __init__(self, store: "Store") -> None:
        self._store = store
        self._given: set[str] = set()

    def check(self, *, is_wrapped: bool) -> None:
        config = get_config()
        if not is_wrapped and internals.has_a_checkpointer(config.get("configurable", {})):
            self.warn(_UNWRAPPED)
        if _CACHED not in self._given and internals.has_a_node_cache(config.get("configurable", {})):
            self._store.receipts.name_from_now_on(_NODE_CACHE)
            self.warn(_CACHED)
        handlers = getattr(config.get("callbacks"), "handlers", ())
        urls = [handler.client.api_url for handler in handlers if type(handler).__name__ == "LangChainTracer"]
        if not urls and tracing_is_enabled() is True:
            urls = [get_api_url(None)]
        if not all(is_loopback(urlsplit(url).hostname or "") for url in urls):
            self.warn(_TRACED)

    def has_given(self, message: str) -> bool:
        return message in self._given

    def warn(self, message: str) -> None:
        if message not in self._given:
            warnings.warn(message, PrivacyWarning, stacklevel=2)
            self._given.add(message)

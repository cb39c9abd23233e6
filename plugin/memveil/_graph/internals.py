"""All that memveil relies on in LangGraph beyond its public names, and a check that it still holds."""

import contextvars
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any

from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableConfig
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.base import BaseCheckpointSaver, Checkpoint
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Send
from langsmith import tracing_context
from pydantic import RootModel, SecretStr

from memveil_redaction import MemveilError
from memveil_redaction._interface.redacting import Layout, fields_in

Configurable = Mapping[str, Any]

INTERRUPT = "__interrupt__"  # the channel of a pause


def _not_understood(what: str) -> MemveilError:
    return MemveilError(
        f"memveil does not understand LangGraph {version('langgraph')}: it has changed {what}. Nothing was written. "
        "Upgrade memveil, or go back to the LangGraph that it last ran with."
    )


try:
    from langgraph.checkpoint.serde import jsonplus
    from langgraph.checkpoint.serde.types import _Transcript as Transcript
    from langgraph.checkpoint.serde.types import _TranscriptEntry as TranscriptEntry
    from langgraph.checkpoint.serde.types import _TranscriptRef as TranscriptRef
    from langgraph.checkpoint.serde.types import _TranscriptWrite as TranscriptWrite

    LAYOUT = Layout(
        objects=frozenset(
            {
                jsonplus.EXT_CONSTRUCTOR_SINGLE_ARG,
                jsonplus.EXT_CONSTRUCTOR_POS_ARGS,
                jsonplus.EXT_CONSTRUCTOR_KW_ARGS,
                jsonplus.EXT_METHOD_SINGLE_ARG,
                jsonplus.EXT_PYDANTIC_V1,
                jsonplus.EXT_PYDANTIC_V2,
            }
        ),
        wrapper=jsonplus.EXT_DELTA_SNAPSHOT,
        array=jsonplus.EXT_NUMPY_ARRAY,
        reference=jsonplus.EXT_TRANSCRIPT_REF,
    )
except (ImportError, AttributeError):
    raise _not_understood("the names in its serializer") from None

__all__ = ["Transcript", "TranscriptEntry", "TranscriptRef", "TranscriptWrite"]


def runtime_in(configurable: Configurable) -> Runtime[Any] | None:
    return next((value for value in configurable.values() if isinstance(value, Runtime)), None)


def has_a_checkpointer(configurable: Configurable) -> bool:
    return any(isinstance(value, BaseCheckpointSaver) for value in configurable.values())


def is_in_a_node(configurable: Configurable) -> bool:
    return "__pregel_scratchpad" in configurable


def schedules_a_node(checkpoint: Checkpoint) -> bool:
    """Whether a run goes on after this checkpoint. If these names changed, it would only be checked more often."""
    return any(name.startswith(("branch:", "__start__")) for name in checkpoint.get("updated_channels") or ())


def has_a_node_cache(configurable: Configurable) -> bool:
    """In a node: whether its own graph was compiled with `cache=`."""
    schedule = getattr(configurable.get("__pregel_call"), "keywords", {}).get("schedule_task")
    return getattr(getattr(schedule, "__self__", None), "cache", None) is not None


def state_reader(configurable: Configurable) -> Callable[[str], Any]:
    """In a node: gives a channel of its graph's state, or None."""
    read = configurable.get("__pregel_read")

    def channel(name: str) -> Any:
        try:
            return read([name]).get(name) if read else None
        except KeyError:
            return None

    return channel


def authenticated(configurable: Configurable) -> tuple[str | None, bool]:
    """The identity that a server vouches for, and whether it is only the owner of an API key (a `StudioUser`)."""
    server = getattr(runtime_in(configurable), "server_info", None)
    user = configurable.get("langgraph_auth_user") if server is None or server.user is None else server.user
    identity = _attribute(user, "identity") or configurable.get("langgraph_auth_user_id") or None
    # A worker gets the user as a proxy or a dict, which keeps the class's name as its kind.
    return identity, "StudioUser" in (type(user).__name__, _attribute(user, "kind"))


def _attribute(user: Any, name: str) -> Any:
    try:
        return user[name] if isinstance(user, Mapping) else getattr(user, name)
    except (AttributeError, KeyError):
        return None


@cache
def check() -> None:
    """Once for each process: run a small graph, and serialise a few values."""
    for what, holds in (("what a run's config holds", _runs_are_as_known), ("its MessagePack", _values_are_as_known)):
        try:
            is_as_known = contextvars.Context().run(holds)  # apart from any run that this is called in
        except Exception as error:
            raise _not_understood(what) from error
        if not is_as_known:
            raise _not_understood(what)


def _runs_are_as_known() -> bool:
    saver_got: list[Configurable] = []
    controls: list[object] = []
    in_the_node: list[bool] = []

    class Saver(InMemorySaver):
        def get_tuple(self, config: RunnableConfig) -> Any:
            saver_got.append(config["configurable"])
            return super().get_tuple(config)

        def put(self, config: RunnableConfig, *args: Any, **kwargs: Any) -> RunnableConfig:
            saver_got.append(config["configurable"])
            return super().put(config, *args, **kwargs)

    def node(state: MessagesState, config: RunnableConfig) -> None:
        given = config["configurable"]
        controls.append(getattr(runtime_in(given), "control", None))
        reads_the_state = state_reader(given)("messages") == state["messages"]
        in_the_node.extend([is_in_a_node(given), has_a_checkpointer(given), has_a_node_cache(given), reads_the_state])

    graph = StateGraph(MessagesState).add_node(node).add_edge(START, "node").compile(Saver(), cache=InMemoryCache())
    with tracing_context(enabled=False):
        graph.invoke({"messages": [HumanMessage("")]}, {"configurable": {"thread_id": "check"}})
    controls += (getattr(runtime_in(given), "control", None) for given in saver_got)
    share_a_control = controls[0] is not None and all(each is controls[0] for each in controls)
    return share_a_control and all(in_the_node) and len(saver_got) > 1 and not any(map(is_in_a_node, saver_got))


@dataclass
class _Sample:
    text: str


def _values_are_as_known() -> bool:
    samples = [HumanMessage("1"), _Sample("2"), RootModel[str]("3"), SecretStr("4"), Send("node", "5"), {"6"}]
    kind, packed = JsonPlusSerializer().dumps_typed(samples)
    return kind == "msgpack" and set("123456") <= {each.value for each in fields_in(packed, LAYOUT)}

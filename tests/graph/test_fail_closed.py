"""What memveil does not understand of LangGraph, or can't see into, is an error and never a leak."""

import enum
import subprocess
import sys

import numpy as np
import ormsgpack
import pytest
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.serde import jsonplus
from langgraph.graph import START, StateGraph
from langgraph.types import CachePolicy
from pydantic import RootModel, Secret, SecretBytes
from typing_extensions import TypedDict

from memveil import InputError, MemoryState, PrivacyWarning
from support import config, user_says

CARD = "4111 1111 1111 1111"


class Text(RootModel[str]):
    pass


class Number(RootModel[int]):
    pass


class Strength(enum.Enum):
    WEAK = "hunter2"


class State(TypedDict):
    value: object


def stored(memory, value):
    """What a resumed run would get, as MessagePack."""
    saver = memory.checkpointer()
    graph = StateGraph(State).add_node("a", lambda _: {"value": value}).add_edge(START, "a").compile(saver)
    graph.invoke({"value": None}, config(thread="t"))
    return saver.serde.dumps_typed(graph.get_state(config(thread="t")).values["value"])[1]


@pytest.mark.parametrize(
    ("value", "secret"),
    [
        (Text(CARD), CARD.encode()),
        ([{"in": Text(f"Bill {CARD}")}], CARD.encode()),
        (Number(4111111111111111), (4111111111111111).to_bytes(8)),
        (Secret[str]("opensesame"), b"opensesame"),
        (SecretBytes(b"opensesame"), b"opensesame"),
        ({(CARD, 1): "a tuple as a key"}, CARD.encode()),
    ],
)
def test_a_value_of_any_type_is_scrubbed(memory, value, secret):
    assert secret in jsonplus.JsonPlusSerializer().dumps_typed(value)[1]
    assert secret not in stored(memory, value)


def test_numbers_and_enums_stay(memory):
    value = {"password": Strength.WEAK, "vector": np.arange(3.0)}
    assert stored(memory, value) == jsonplus.JsonPlusSerializer().dumps_typed(value)[1]


@pytest.mark.parametrize(
    "extension",
    [(99, ["m", "C", CARD]), (5, {"data": CARD}), (5, ["m", "C", {}, "make", CARD]), (6, ["<U19", [1], "C", b"4"])],
)
def test_a_value_that_the_scrubber_cannot_walk_is_refused(memory, monkeypatch, extension):
    code, inside = extension
    monkeypatch.setattr(jsonplus, "_msgpack_default", lambda _: ormsgpack.Ext(code, ormsgpack.packb(inside)))
    with pytest.raises(InputError, match="can't see into") as raised:
        stored(memory, Text("anything"))
    assert "4111" not in str(raised.value)


def renamed(name):
    return f"""
for module in [each for name, each in sys.modules.items() if name.startswith("langgraph") and hasattr(each, {name!r})]:
    setattr(module, {name!r}, "__renamed")
"""


@pytest.mark.parametrize(
    ("change", "is_refused"),
    [
        (renamed("CONFIG_KEY_RUNTIME"), False),  # which is found by its public class
        (renamed("CONFIG_KEY_SCRATCHPAD"), True),
        (renamed("CONFIG_KEY_CALL"), True),
        ("del serde.jsonplus.EXT_DELTA_SNAPSHOT", True),
        ("old = serde.jsonplus._msgpack_enc\nserde.jsonplus._msgpack_enc = lambda v: old(dict(enumerate(v)))", True),
    ],
)
def test_a_langgraph_that_is_not_understood_is_an_error_at_the_start(folder, change, is_refused):
    code = f"""
import sys, langchain.agents, langgraph.graph
from langgraph.checkpoint import serde
{change}
from memveil import Memory
Memory(sys.argv[1]).close()
"""
    done = subprocess.run([sys.executable, "-c", code, folder], capture_output=True, text=True)
    assert ("does not understand LangGraph" in done.stderr, folder.exists()) == (is_refused, not is_refused)


@pytest.mark.parametrize("cache", [None, InMemoryCache()])
def test_a_node_cache_is_warned_of_and_named_in_every_receipt(open_memory, memory, recwarn, cache):
    builder = StateGraph(MemoryState).add_node("inject", memory.inject).add_edge(START, "inject")
    builder.add_node("agent", lambda _: {}, cache_policy=CachePolicy()).add_edge("inject", "agent")
    for _ in range(2):
        builder.compile(cache=cache).invoke(user_says("Hello"), config())
    named = any("node cache" in each for each in open_memory().user("alice").erase().not_reached)
    assert (sum(each.category is PrivacyWarning for each in recwarn), named) == (bool(cache), bool(cache))

"""Huge, odd and malformed arguments work, or get one of our errors. None harms another user."""

import math
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import Any

import pytest
from langchain_core.messages import AIMessage

from memveil import InputError, Memory, MemoryState, Policy, Receipt, Redactor, StoreError, relayed
from support import Agent, config, in_new_process, journal

NOTES = ("alice", "notes")


@pytest.fixture
def memory(open_memory):
    return open_memory(redactor=Redactor(entity_model=None))


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


def cyclic():
    value = {"said": "zircon"}
    value["again"] = value
    return value


REFUSED = {
    "a negative ttl": lambda m: m.store().put(NOTES, "k", {}, ttl=-1),
    "a ttl that is no number": lambda m: m.store().put(NOTES, "k", {}, ttl=math.nan),
    "a ttl in words": lambda m: m.store().put(NOTES, "k", {}, ttl="zircon"),
    "an item that is no dict": lambda m: m.store().put(NOTES, "k", "zircon"),
    "a negative page": lambda m: m.store().search(NOTES, limit=-1),
    "a number as a query": lambda m: m.store().search(NOTES, query=5),
    "the year 1": lambda m: m.user("alice").record(["zircon"], at=datetime.min.replace(tzinfo=UTC)),
    "the year 9999": lambda m: m.user("alice").remember("zircon", until=datetime.max.replace(tzinfo=UTC)),
    "a number as ids": lambda m: m.user("alice").entries(5),
    "a number as layers": lambda m: m.user("alice").recall("zircon", layers=5),
    "a list to restore": lambda m: m.user("alice").restore(["zircon"]),
    "deep arguments": lambda m: m.user("alice").record(
        AIMessage("", tool_calls=[{"name": "t", "id": "1", "args": {"a": nested(200_000)}}])
    ),
    "None to allow": lambda m: Redactor(allow=None),
    "a number to deny": lambda m: Redactor(deny=[5]),
    "a list of patterns": lambda m: Redactor(patterns=["zircon"]),
    "one action": lambda m: Redactor(actions="mask"),
    "a dict to relay": lambda m: relayed({"content": "zircon"}),
    "no model to veil": lambda m: m.veil(None),
    "no public key": lambda m: Receipt.verify(m.user("alice").erase().to_json(), None),
    "a deep receipt": lambda m: Receipt.verify("[" * 200_000, m.public_key),
    "a NUL in a path": lambda m: Memory("a\0b"),
    "a surrogate in a path": lambda m: Memory("a\ud83db"),
}


@pytest.mark.parametrize("what", REFUSED)
def test_what_cannot_be_used_is_refused_without_being_quoted(memory, alice, what):
    alice.record(["Hello"])
    with pytest.raises(InputError) as refusal:
        REFUSED[what](memory)
    assert "zircon" not in str(refusal.value)
    assert memory.verify().sound


def test_the_longest_spans_of_time_mean_no_expiry(memory, alice, clock):
    alice.record(["Hello"])
    alice.set_retention(journal=Policy(timedelta.max), thread=Policy(timedelta.max, timedelta.max, timedelta.max))
    for minutes in [1e10, 1e30, math.inf]:
        memory.store().put(NOTES, str(minutes), {"n": 1}, ttl=minutes)
    clock.advance(days=80)
    assert memory.sweep() == {}
    assert journal(alice) == ["Hello"]
    assert len(memory.store().search(NOTES, limit=10**30)) == 3
    assert alice.recall("Hello", limit=10**30)


@pytest.mark.parametrize(
    "harm", ["UPDATE subjects SET user_key = x'00' WHERE id", "UPDATE headers SET at = -9e18 WHERE subject"]
)
def test_one_altered_user_holds_up_nobody_elses_expiry(memory, folder, clock, harm):
    for number in range(8):
        memory.user(number).record(["Hello"])
    with closing(sqlite3.connect(folder / "keys/keys.db")) as keys, keys:
        keys.execute(f"{harm} = (SELECT min(id) FROM subjects)")
        clock.advance(days=100)
    if "user_key" in harm:
        with pytest.raises(StoreError, match="altered"):
            memory.sweep()
    else:
        memory.sweep()
    with closing(sqlite3.connect(folder / "keys/keys.db")) as keys:
        assert keys.execute("SELECT count(*) FROM headers").fetchone()[0] == ("user_key" in harm)


def test_verify_sees_a_damaged_index(open_memory, memory, alice, folder):
    alice.record([f"Hello {n}" for n in range(20)])
    assert memory.verify().sound
    memory.close()
    with closing(sqlite3.connect(path := folder / "keys/keys.db")) as keys:
        (size,) = keys.execute("PRAGMA page_size").fetchone()
        (page,) = keys.execute(
            "SELECT rootpage FROM sqlite_master WHERE tbl_name = 'audit' AND type = 'index'"
        ).fetchone()
    with path.open("r+b") as file:
        file.seek((page - 1) * size + 3)
        file.write(bytes(2))  # the page's count of cells
    with pytest.raises(StoreError, match=r"damaged.*restore-backup"):
        open_memory(redactor=Redactor(entity_model=None)).verify()


def test_a_value_of_any_length_can_be_forgotten_or_denied(folder):
    code = """
import sys
from memveil import Memory, Redactor
long = "zircon " * 140_000 + "end"
assert Redactor(entity_model=None, deny=[long]).redact(f"a {long.upper()} b").text == "a [TERM_1] b"
with Memory(sys.argv[1], redactor=Redactor(entity_model=None), embedder=False) as memory:
    memory.user("alice").record(["Hello", long[-2004:]])
    assert memory.user("alice").forget(mentioning=long).deleted == {}
    assert memory.user("alice").forget(mentioning=long[-1403:]).deleted["journal"] == 1
print("done")
"""
    assert "done" in in_new_process(code, folder)  # where a crash would not take the tests with it


def test_tool_arguments_that_are_no_json_are_still_redacted(alice):
    calls = [{"name": "t", "id": "1", "args": {"a": {(1, 2): "kim@example.com"}, "b": cyclic()}}]
    (entry,) = alice.record(AIMessage("", tool_calls=calls))
    assert "[EMAIL_1]" in entry.text and "zircon" in entry.text and "kim@" not in entry.text


class WithMore(MemoryState):
    more: Any


@pytest.mark.parametrize("value", [cyclic, lambda: nested(600), object], ids=["cyclic", "deep", "opaque"])
def test_state_that_cannot_be_saved_is_named(memory, value):
    agent = Agent(memory, memory.checkpointer(), WithMore)
    with pytest.raises(InputError, match="holds a value that") as refusal:
        agent.graph.invoke({"messages": ["Hello"], "more": value()}, config())
    assert "zircon" not in str(refusal.value)


def test_ids_may_hold_half_a_character(memory):
    erased, name = [], "a\ud83d"
    memory.on_erase("crm", erased.append)
    memory.user(name).record(["Hello"], thread=name)
    thread = memory._store.threads.create(name, memory._store.find(name), "thread")
    assert memory._store.threads.find(name).name == thread.name == name
    assert memory.user(name).erase().complete
    assert erased == [name]


def test_a_message_too_long_to_mask_does_not_block_an_export(memory, alice):
    agent = Agent(memory, memory.checkpointer(), WithMore)
    agent.graph.invoke({"messages": ["Mail kim@example.com"], "more": "\n" * 1_100_000}, config())
    (thread,) = alice.export()["thread"]
    assert thread["state"]["messages"][0]["text"] == "Mail [EMAIL_1]"
    assert "too long" in thread["state"]["more"]
    assert len(alice.export(unmask_threads=True)["thread"][0]["state"]["more"]) == 1_100_000

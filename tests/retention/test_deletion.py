import json
from datetime import timedelta

import pytest
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

from memveil import InputError, MemoryState, Receipt, StoreError
from support import Agent, config, exported, facts, journal, user_says

pytestmark = pytest.mark.both_databases


def test_all_that_mentions_a_person(memory, alice):
    agent = Agent(memory, memory.checkpointer())
    agent.say("My daughter Maria Chen is allergic to peanuts. I love jazz.", thread="one")
    agent.say("The kiln cracked.", thread="two")
    agent.graph.invoke(user_says("Is Maria well?"), config(thread="unflushed"), interrupt_before=["flush"])
    memory.store().put(("alice",), "k", {"note": "Call Maria Chen"})
    alice.record(["I love jazz."])
    assert alice.forget(mentioning="maria").complete
    assert "PERSON" not in exported(alice)
    assert (facts(alice), [thread["thread"] for thread in alice.export()["thread"]]) == (["I love jazz"], ["two"])


def test_a_span_of_time_and_a_layer(alice, clock):
    for day, what in enumerate(["invoices", "photos", "complaints"]):
        alice.record([f"Day {day}. Always send {what} to n{day}@example.com."], at=clock() - timedelta(day))
    assert alice.forget(between=(clock() - timedelta(1), clock())).deleted["journal"] == 1
    assert [text[:5] for text in journal(alice)] == ["Day 2", "Day 0"]
    assert alice.forget(layer="vault").deleted == {"vault": 2}
    assert len(facts(alice)) == 2


def test_export_then_erase_loses_no_record_written_between(alice, monkeypatch):
    alice.record(["one"])
    export, late = alice.export, ["two"]

    def export_and_be_overtaken(**options):
        result = export(**options)
        while late:
            alice.record([late.pop()])
        return result

    monkeypatch.setattr(alice, "export", export_and_be_overtaken)
    data, receipt = alice.export_and_erase()
    assert ([entry["text"] for entry in data["journal"]], receipt.deleted) == (["one", "two"], {"journal": 2})


@pytest.mark.parametrize("what", ["entry", "fact", "thread"])
def test_logical_deletion_hides_at_once_and_restores_whole(memory, alice, what):
    Agent(memory, memory.checkpointer()).say("Call me Sam.", thread="t")
    alice.record(["The kiln cracked."])
    before = alice.export()
    target = (
        {"thread": "t"} if what == "thread" else {"record_id": before["journal" if what == "entry" else what][0]["id"]}
    )
    receipt = alice.forget(**target, soft=True)
    assert not receipt.complete
    assert "Call me" not in exported(alice)
    assert "Sam" not in exported(alice)
    assert alice.restore(**target) == receipt.deleted
    assert alice.export() == before


def test_two_logical_deletions_at_one_moment_are_restored_apart_and_not_after_the_grace(alice, clock):
    first, second = alice.record(["one", "two"])
    for entry in (first, second):
        alice.forget(entry.id, soft=True)
    alice.restore(first.id)
    clock.advance(days=7)
    assert (alice.restore(second.id), journal(alice)) == ({}, ["one"])


def test_a_legal_hold_blocks_expiry_and_every_deletion(memory, alice, clock):
    saver, store = memory.checkpointer(), memory.store()
    Agent(memory, saver).say("I love jazz", thread="t")
    store.put(("alice",), "k", {"n": 1})
    alice.legal_hold()
    clock.advance(days=400)
    before = alice.export()
    assert all(before[layer] for layer in ["journal", "fact", "thread", "item"])
    for receipt in [alice.erase(), alice.forget(thread="t"), alice.forget(layer="fact", soft=True)]:
        assert (receipt.complete, receipt.deleted, "legal hold" in receipt.kept[0]) == (False, {}, True)
    with pytest.raises(StoreError, match="legal hold"):
        saver.delete_thread("t")
    assert (memory.sweep(), alice.export()) == ({}, before)
    store.put(("alice",), "k", {"n": 2})
    assert store.get(("alice",), "k").value == {"n": 2}
    alice.release_hold()
    assert alice.erase().deleted["item"] == 2


def test_a_pause_stops_reading_and_writing_and_is_never_caught_up(memory, alice):
    agent = Agent(memory, memory.checkpointer())
    agent.say("I love jazz", thread="t")
    alice.stop_remembering()
    assert agent.say("I prefer aisle seats", thread="t") == ""
    memory.store().put(("alice",), "k", {"n": 1})
    assert (alice.record(["one"]), alice.export()["item"]) == ([], [])
    with pytest.raises(InputError, match="start_remembering"):
        alice.remember("I live in Porto")
    alice.start_remembering()
    assert "jazz" in agent.say("Hello", thread="t")
    assert journal(alice) == ["I love jazz", "Noted.", "Hello", "Noted."]


def test_a_pause_during_a_run_and_a_skipped_run(memory, alice):
    agent = Agent(memory, memory.checkpointer())
    agent.reply = lambda: alice.stop_remembering() or "Noted."
    agent.say("one", thread="t")
    alice.start_remembering()
    agent.reply = "Noted."
    agent.graph.invoke(user_says("two"), {"configurable": {"user_id": "alice", "thread_id": "t", "skip_memory": True}})
    agent.say("three", thread="t")
    assert journal(alice) == ["three", "Noted."]


def test_under_opt_in_nothing_is_kept_until_the_user_agrees_and_erasure_ends_that(open_memory, place):
    memory = open_memory(opt_in=True)
    agent, alice = Agent(memory), memory.user("alice")
    agent.say("one")
    assert place.query("keys", "SELECT count(*) FROM subjects") == [(0,)]
    alice.start_remembering()
    agent.say("two")
    assert journal(alice) == ["two", "Noted."]
    alice.erase()
    assert alice.record(["three"]) == []


def test_erase_and_stop_remembering_holds_when_the_user_comes_back(open_memory, memory, agent, place):
    agent.say("one", user="alice-0193")
    builder = StateGraph(MemoryState).add_node("erase", memory.erase_on_request).add_edge(START, "erase")
    graph = builder.compile(memory.checkpointer(InMemorySaver()))
    graph.invoke(user_says("Erase me and stop remembering"), config("alice-0193", "t"))
    reply = graph.invoke(Command(resume=True), config("alice-0193", "t"))["messages"][-1]
    assert "marker" in reply.response_metadata["receipt"]["kept"][0]
    Agent(open_memory()).say("two", user="alice-0193")
    assert journal(memory.user("alice-0193")) == []
    assert place.holds(["alice-0193"]) == set()


def test_a_receipt_is_verified_with_the_public_key_alone(open_memory, memory, alice, tmp_path):
    alice.record(["marmalade"])
    text = alice.erase(reference="DSR-17").to_json()
    assert json.loads(text)["reference"] == "DSR-17"
    assert "marmalade" not in text
    assert "alice" not in text
    for saved in [text, text.replace("\n", "\r\n").encode("utf-16"), "\ufeff" + text, json.loads(text)]:
        assert Receipt.verify(saved, memory.public_key)
    assert not Receipt.verify(text.replace("DSR-17", "DSR-18"), memory.public_key)
    assert not Receipt.verify(text, open_memory(location=tmp_path / "other").public_key)


def test_an_apps_store_that_fails_leaves_the_receipt_incomplete_and_is_retried(open_memory, memory, place, caplog):
    erased, down = [], [True]

    def erase_from_crm(user):
        if down:
            raise ConnectionError(user)
        erased.append(user)

    memory.on_erase("crm", erase_from_crm)
    for receipt in [memory.user("alice-0193").erase(), open_memory().user("bob").erase()]:
        assert (receipt.complete, "'crm'" in receipt.not_reached[0]) == (False, True)
    assert "alice" not in caplog.text
    assert place.holds(["alice-0193"]) == set()
    memory.rotate_key(b"k" * 32)
    down.clear()
    memory.sweep()
    memory.sweep()
    assert sorted(erased) == ["alice-0193", "bob"]
    receipt = memory.user("carol").erase()
    assert (receipt.complete, "'crm'" in receipt.reached[-1]) == (True, True)


def test_the_audit_log_has_each_event_and_no_way_back_to_an_erased_user(memory, alice, clock):
    first, _ = alice.record(["I love marmalade", "What time is it?"])
    alice.export()
    alice.forget(first.id)
    clock.advance(days=100)
    memory.sweep()
    assert [(e.event, sum(e.counts.values())) for e in alice.audit()] == [
        ("write", 3),
        ("export", 3),
        ("forget", 2),
        ("expire", 1),
    ]
    (alias,) = {event.alias for event in alice.audit()}
    memory.rotate_key(b"k" * 32)
    alice.erase()
    alice.record(["back"])
    assert [(event.event, event.alias == alias) for event in memory.audit()][-3:] == [
        ("rotate", False),
        ("erase", False),
        ("write", False),
    ]
    assert "marmalade" not in repr([*memory.audit()])
    assert memory.verify().sound


@pytest.mark.parametrize(
    ("damage", "at"),
    [
        ("UPDATE audit SET counts = '{}' WHERE number = 3", 3),
        ("DELETE FROM audit WHERE number = 3", 3),
        ("DELETE FROM audit WHERE number = 5", 5),
        ("DELETE FROM audit", 1),
    ],
)
def test_an_edit_or_a_gap_in_the_audit_log_shows(memory, alice, place, damage, at):
    for text in "abcd":
        alice.record([text])
    assert memory.verify().sound  # which also chains a server's newest events
    place.query("keys", damage)
    assert memory.verify().audit_breaks_at == at
    place.query("keys", "UPDATE keyring SET audit_head = ''")
    alice.record(["later"])
    assert not memory.verify().sound


def test_a_turn_in_flight_does_not_repeat_what_was_forgotten_from_its_thread(memory, alice):
    agent = Agent(memory, memory.checkpointer())
    agent.say("The zebra merger is off", thread="t")
    agent.reply = lambda: alice.forget(alice.recall("zebra")[0].id) and "The zebra merger is off"
    agent.say("Repeat that", thread="t")
    assert "zebra" not in exported(alice)


def test_a_mention_is_found_in_the_vault_and_across_lines_and_spares_other_facts(memory, alice):
    alice.record(["Always ship to 12 Baker Street, London. I am allergic to peanuts."])
    alice.stop_remembering()
    Agent(memory, memory.checkpointer()).say("notes:\nbaker\nstreet")
    assert alice.forget(mentioning="Baker Street").deleted["thread"] == 1
    assert journal(alice) == facts(alice) == ["I am allergic to peanuts"]
    assert alice.export()["vault"] == []


@pytest.mark.parametrize("what", ["span", "vault"])
def test_the_checkpoints_that_hold_it_go_too(memory, alice, clock, what):
    agent = Agent(memory, memory.checkpointer())
    agent.say("Hello", thread="earlier")
    clock.advance(days=1)
    if what == "span":
        alice.stop_remembering()
    agent.say("Call me Sam", thread="t")
    alice.forget(**{"between": (clock(), clock() + timedelta(1))} if what == "span" else {"layer": "vault"})
    assert [thread["thread"] for thread in alice.export()["thread"]] == ["earlier"]


def test_a_short_reply_that_repeats_a_long_fact_goes(agent, alice):
    fact = alice.remember("I am allergic to peanuts and shellfish and sesame seeds")
    agent.reply = "Avoid peanuts."
    agent.say("Dinner?")
    alice.forget(fact.id)
    assert journal(alice) == ["Dinner?"]


def test_a_restored_item_does_not_shadow_a_newer_one(memory, alice):
    store = memory.store()
    store.put(("alice",), "k", {"n": 1})
    alice.legal_hold()
    store.put(("alice",), "k", {"n": 2})
    alice.release_hold()
    alice.restore()
    assert [item.value for item in store.search(("alice",))] == [{"n": 2}]
    store.delete(("alice",), "k")
    assert alice.export()["item"] == []


def test_under_a_hold_a_hidden_thread_makes_way_and_is_kept(memory, alice):
    agent = Agent(memory, memory.checkpointer())
    agent.say("one", thread="t")
    alice.forget(thread="t", soft=True)
    alice.legal_hold()
    agent.say("two", thread="t")
    assert agent.prompt[-1].text == "two"
    alice.release_hold()
    assert alice.erase().deleted["thread"] == 2


def test_a_word_after_an_escape_is_a_mention(memory, alice):
    alice.record(
        [AIMessage("Saving.", tool_calls=[{"name": "note", "args": {"x": "to do:\nchemotherapy"}, "id": "1"}])]
    )
    alice.record([ToolMessage('Found {"to do": "\\u5316\\u7597"}', tool_call_id="1")])
    assert len(journal(alice)) == 2
    alice.forget(mentioning="chemotherapy")
    alice.forget(mentioning="化疗")
    assert journal(alice) == []


@pytest.mark.parametrize(("reply", "goes"), [("You are allergic to peanuts, so a salad.", True), ("A salad.", False)])
def test_a_turn_that_waits_for_approval_goes_only_if_it_repeats_what_is_forgotten(memory, alice, reply, goes):
    fact = alice.remember("I am allergic to peanuts")
    nodes = [
        ("inject", memory.inject),
        ("agent", lambda _: {"messages": [("ai", reply)]}),
        ("approve", lambda _: interrupt("Order it?") and {}),
        ("flush", memory.flush),
    ]
    graph = StateGraph(MemoryState).add_sequence(nodes).add_edge(START, "inject").compile(memory.checkpointer())
    graph.invoke(user_says("Order dinner"), config(thread="t"))
    assert reply in exported(alice)
    assert alice.forget(fact.id).complete
    assert (reply in exported(alice)) != goes
    if goes:
        with pytest.raises(InputError, match="thread was deleted"):
            graph.invoke(Command(resume=True), config(thread="t"))


def test_a_reference_may_not_hold_what_a_receipt_must_not(alice):
    alice.record(["Hello"])
    with pytest.raises(InputError, match="reference="):
        alice.erase(reference="from kim@example.com")
    assert alice.erase(reference="DSR-2026-000123456").deleted


def test_forgetting_is_incomplete_while_the_user_has_a_thread_in_clear(memory, alice):
    saver = InMemorySaver()
    StateGraph(MemoryState).add_node("a", lambda _: {}).add_edge(START, "a").compile(saver).invoke(
        user_says("Hello"), config(thread="old")
    )
    checkpointer = memory.checkpointer(saver)
    assert not alice.forget(thread="old").complete
    checkpointer.adopt()
    assert alice.forget(thread="old").complete

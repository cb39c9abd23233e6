import asyncio
import json
from datetime import UTC, datetime, timedelta

import pytest
from langchain_core.messages import HumanMessage

from memveil import InputError, Redactor
from support import Agent, exported, facts, journal, on_disk

pytestmark = pytest.mark.both_databases


def test_record_gives_an_entry_per_message_in_order(alice):
    at = datetime(2026, 2, 1, tzinfo=UTC)
    entries = alice.record(
        [("user", "one"), {"role": "assistant", "content": ""}, HumanMessage("\ud83d two\0")], "t", at
    )
    assert [(e.role, e.text, e.thread, e.at) for e in entries] == [
        ("user", "one", "t", at),
        ("assistant", "", "t", at),
        ("user", "\ud83d two\0", "t", at),
    ]
    assert [entry["id"] for entry in json.loads(json.dumps(alice.export()))["journal"]] == [e.id for e in entries]


def test_a_message_id_is_stored_once_and_never_after_it_is_forgotten(alice):
    message = HumanMessage("The kiln cracked", id="m1")
    (entry,) = alice.record([message], thread="t")
    assert alice.record([message], thread="t") == [entry]
    alice.forget(entry.id)
    assert alice.record([message], thread="t") == journal(alice) == []


def test_remember_passes_the_redactor(alice):
    fact = alice.remember("Refunds go to card 4111 1111 1111 1111 of Ingrid Halvorsen")
    assert fact.text == "Refunds go to card [CARD] of [PERSON_1]"
    assert alice.facts() == [fact]


def test_a_placeholder_is_the_same_in_every_thread_and_its_number_is_never_reused(open_memory):
    alice = open_memory().user("alice")
    alice.record(["Write to a@example.com"], thread="one")
    assert (
        open_memory().user("alice").record(["b@example.com, A@Example.com"], thread="two")[0].text
        == "[EMAIL_2], [EMAIL_1]"
    )
    alice.forget(thread="two")
    assert alice.record(["b@example.com, a@example.com"])[0].text == "[EMAIL_3], [EMAIL_1]"


def test_forgetting_an_entry_takes_what_came_from_it(agent, alice):
    agent.reply = "Sam it is, and no peanuts."
    agent.say("Call me Sam. I am allergic to peanuts.")
    agent.reply = "Try the peanut-free curry."
    agent.say("Dinner?")
    agent.reply = "It is dry."
    agent.say("Weather?")
    receipt = alice.forget(alice.export()["journal"][0]["id"])
    assert receipt.complete
    assert receipt.deleted == {"journal": 3, "fact": 2, "vault": 1, "placeholder": 1}
    assert journal(alice) == ["Dinner?", "Weather?", "It is dry."]


def test_a_fact_with_another_source_stands(alice):
    first, second = alice.record(["I really love jazz.", "I love jazz."])
    alice.forget(first.id)
    assert [(fact.text, fact.sources) for fact in alice.facts()] == [("I love jazz", (second.id,))]


def test_forgetting_a_fact_cuts_it_from_its_entry_and_spares_its_siblings(agent, alice):
    agent.say("I am allergic to peanuts, and I prefer aisle seats.")
    alice.forget(alice.facts()[0].id)
    alice.consolidate()
    assert facts(alice) == ["I prefer aisle seats"]
    assert "peanuts" not in exported(alice) + str([hit.text for hit in alice.recall("peanuts")])


def test_forgetting_a_fact_does_not_revive_the_one_it_replaced(alice):
    alice.record(["Call me Sam.", "Call me Alex."])
    alice.forget(alice.facts()[0].id)
    assert facts(alice) == alice.export()["vault"] == []


def test_forgetting_a_thread_reaches_facts_whose_entries_have_expired(memory, alice, clock):
    alice.record(["I prefer aisle seats"], thread="one")
    alice.record(["I love jazz"], thread="two")
    clock.advance(days=100)
    memory.sweep()
    alice.forget(thread="one")
    assert facts(alice) == ["I love jazz"]


def test_one_user_cannot_forget_anothers_record(memory, alice):
    (entry,) = alice.record(["The kiln cracked"])
    bob = memory.user("bob")
    bob.record(["Hello"])
    assert bob.forget(entry.id).deleted == {}
    assert journal(alice) == ["The kiln cracked"]


def test_a_scope_reads_its_own_and_the_unscoped_and_deletion_spans_all(open_memory):
    everyone, travel, health = (open_memory(scope=scope).user("alice") for scope in [None, "travel", "health"])
    everyone.remember("I live in Porto")
    travel.record(["I prefer aisle seats"])
    health.record(["I have asthma"])
    assert facts(travel) == ["I live in Porto", "I prefer aisle seats"]
    assert facts(everyone) == ["I live in Porto"]
    assert travel.recall("asthma") == []
    assert "asthma" in exported(travel)
    travel.erase()
    assert facts(health) == []


def test_a_vaulted_type_is_restored_in_that_users_prompts_only(open_memory):
    memory = open_memory(redactor=Redactor(actions={"EMAIL": "vault"}))
    agent = Agent(memory)
    agent.say("The plumber is at pipes@example.com")
    assert "pipes@example.com" in agent.say("Where is the plumber?")
    assert agent.say("Where is the plumber?", user="bob") == ""
    assert "pipes" not in " ".join(journal(memory.user("alice")))


def test_no_repr_holds_text_or_a_user_id(alice):
    things = [
        alice,
        *alice.record(["I love marmalade"], thread="marmalade"),
        *alice.facts(),
        *alice.recall("marmalade"),
    ]
    assert len(things) == 5
    assert "marmalade" not in repr(things)
    assert "alice" not in repr([things, alice.erase()])


@pytest.mark.parametrize(
    "call",
    [
        lambda user: user.record([("marmalade", "marmalade")]),
        lambda user: user.record([{"marmalade": 1}]),
        lambda user: user.record(None),
        lambda user: user.record(["fine", "marmalade " * 300_000]),
        lambda user: user.record(["marmalade"], at=datetime(2026, 1, 1)),  # noqa: DTZ001
        lambda user: user.remember(" "),
        lambda user: user.recall(None),
        lambda user: user.forget(),
        lambda user: user.forget("id", thread="t"),
    ],
)
def test_bad_input_is_refused_without_quoting_it(alice, call):
    with pytest.raises(InputError) as raised:
        call(alice)
    assert "marmalade" not in f"{raised.value} {raised.value.__context__}"
    assert journal(alice) == []


def test_an_export_of_everything_has_what_the_others_say_that_they_left_out(memory, alice, clock):
    agent, pdf = (
        Agent(memory, memory.checkpointer()),
        {"type": "file", "base64": "JVBERi0xLjQ=", "mime_type": "application/pdf"},
    )
    agent.say("Is the old kiln hot?", thread="old")
    clock.advance(days=92)
    agent.say([{"type": "text", "text": "Is kim@example.com in this?"}, pdf], thread="new")
    alice.forget(thread="old", soft=True)
    usual, whole = alice.export(), alice.export(everything=True)
    assert [each["count"] for each in usual["left_out"]] == [2, 1, 1, 1]
    assert not any(word in json.dumps(usual) for word in ["old kiln", "kim@", pdf["base64"]])
    assert "left_out" not in whole
    assert [each.get("hidden", False) for each in whole["journal"]] == [False, False, True, True]
    new, old = whole["thread"]
    assert new["state"]["messages"][0] == {
        "role": "user",
        "text": "Is kim@example.com in this?\n(file)",
        "files": [pdf],
    }
    assert (old["hidden"], old["state"]["messages"][0]["text"]) == (True, "Is the old kiln hot?")


def test_a_fact_can_be_corrected_while_memory_is_paused_and_after_it_has_ended(alice, clock):
    fact = alice.remember("I am in Lisbon", until=clock() + timedelta(1))
    clock.advance(days=5)
    alice.stop_remembering()
    assert alice.edit(fact.id, "I am in Porto").until is None
    assert facts(alice) == ["I am in Porto"]
    with pytest.raises(InputError, match="not being remembered"):
        alice.remember("I like jazz")


def test_the_async_methods_do_what_the_others_do(alice, folder):
    async def work():
        await alice.arecord(["The kiln cracked. I paid with 4111 1111 1111 1111."])
        fact = await alice.aremember("I am allergic to peanuts")
        assert fact.id in [each.id for each in await alice.afacts()]
        assert "[CARD]" in (await alice.arecall("kiln", layers=["journal"]))[0].text
        assert not on_disk(folder, ["kiln", "peanuts"])
        assert (await alice.aforget(fact.id)).complete
        assert "peanuts" not in str(await alice.aexport())
        assert (await alice.aerase()).complete

    asyncio.run(work())

    assert not journal(alice)

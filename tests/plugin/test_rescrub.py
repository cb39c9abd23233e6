"""Scrubbing again, with a redactor that finds more."""

import json

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel

from memveil import Redactor
from memveil._services.rescrubbing import Rescrub
from support import Agent, cli, config, exported, journal

pytestmark = pytest.mark.both_databases


class Badge(BaseModel):
    holder: str


def stronger(action="destroy", **options):
    return Redactor(patterns={"STAFF_ID": r"ZQ-\d{4}"}, actions={"STAFF_ID": action}, **options)


@pytest.fixture
def old(open_memory):
    memory = open_memory(cards=[Badge])
    alice, agent = memory.user("alice"), Agent(memory, memory.checkpointer())
    for text in ["Always put ZQ-1234 on my invoices.", "Mail kim@example.com about the kiln."]:
        agent.say(text, thread="t")
    alice.consolidate()
    alice.add_document("# Staff\n\nThe kiln is booked by ZQ-1234.", title="Rota of ZQ-1234")
    alice.set_card(Badge(holder="ZQ-1234"))
    memory.store().put(("alice",), "desk", {"owner": "ZQ-1234"})
    (team := memory.team("qa")).add("alice", "writer")
    team.remember("Deploys are run by ZQ-5678", by="alice", why="ZQ-5678 asked")
    alice.recall("kiln")
    return memory


def skeleton(memory):
    with memory._store.read(memory._store.find("alice")) as cache:
        headers = (each for each in cache.lineage.headers.values() if each.layer != "placeholder")
        return {(h.id, h.at, h.position, h.sources, h.restates, cache.expires(h)) for h in headers}


def everything(memory):
    return json.dumps([memory.user("alice").export(everything=True), memory.team("qa").export()])


def test_a_new_pattern_reaches_every_layer_and_thread_and_all_else_stays(open_memory, old, place):
    memory, before = open_memory(redactor=stronger(), cards=[Badge]), skeleton(old)
    blobs = set(place.query("data", "SELECT id FROM blobs"))
    counts = memory.rescrub(dry_run=True)
    assert (counts.keys(), "ZQ-" in everything(memory)) == ({"STAFF_ID"}, True)
    assert memory.rescrub() == counts
    assert "ZQ-" not in everything(old)
    assert skeleton(old) == before
    alice, agent = memory.user("alice"), Agent(memory, memory.checkpointer())
    assert [each.value for each in alice.cards(Badge)] == [Badge(holder="[STAFF_ID]")]
    assert memory.store().get(("alice",), "desk").value == {"owner": "[STAFF_ID]"}
    history = [*agent.graph.get_state_history(config(thread="t"))]
    assert (len(history), "ZQ-" in repr(history), "kim@example.com" in repr(history)) == (12, False, True)
    assert "Always put [STAFF_ID] on my invoices" in agent.say("Go on", thread="t")
    gone = blobs - set(place.query("data", "SELECT id FROM blobs"))
    assert gone
    assert gone.isdisjoint(place.query("data", "SELECT blob FROM vectors"))
    assert (memory.rescrub(), memory.verify().sound) == ({}, True)


def test_a_masked_value_gets_one_placeholder_and_its_fact_can_still_be_cut_from_its_entry(open_memory, old):
    alice = (memory := open_memory(redactor=stronger("mask"))).user("alice")
    memory.rescrub()
    assert journal(alice)[0] == "Always put [STAFF_ID_1] on my invoices."
    assert alice.record(["ZQ-1234 is away"])[0].text == "[STAFF_ID_1] is away"
    alice.forget(alice.facts()[0].id)
    assert "invoices" not in exported(alice)


def test_a_type_that_is_now_destroyed_loses_its_digest_and_its_vault_value(open_memory):
    alice = open_memory(redactor=Redactor(actions={"EMAIL": "vault"})).user("alice")
    alice.record(["Is kim@example.com the same as [EMAIL_1]?"])
    assert open_memory(redactor=Redactor(actions={"EMAIL": "destroy"})).rescrub() == {"EMAIL": 1}
    assert (journal(alice), alice.export()["vault"]) == (["Is [EMAIL] the same as [EMAIL_1]?"], [])
    assert "placeholder" not in alice.erase().deleted


def test_the_same_redactor_changes_nothing(old):
    assert old.rescrub() == {}


def test_a_held_user_and_an_unreached_thread_are_passed_over_and_counted(open_memory, old):
    Agent(old, old.checkpointer(saver := InMemorySaver())).say("ZQ-1234", user="bob", thread="foreign")
    old.user("alice").legal_hold()
    memory = open_memory(redactor=stronger())
    assert memory.rescrub().items() >= {("users on hold", 1), ("threads out of reach", 1)}
    assert "ZQ-1234" in exported(memory.user("alice"))
    memory.checkpointer(saver)
    assert "threads out of reach" not in memory.rescrub()
    assert "ZQ-" not in json.dumps(memory.user("bob").export(everything=True))
    assert sum(any(each.values()) for each in saver.storage.values()) == 1


def test_a_run_that_was_cut_short_goes_on_where_it_stopped(open_memory, old, monkeypatch):
    memory, one, done = open_memory(redactor=stronger()), Rescrub._one, []
    whole = memory.rescrub(dry_run=True)
    monkeypatch.setattr(
        Rescrub, "_one", lambda self, id_: done.append(id_) or (1 / (len(done) != 2) and one(self, id_))
    )
    with pytest.raises(ZeroDivisionError):
        memory.rescrub()
    assert memory.rescrub() == whole
    assert done.count(done[0]) == 1


def test_the_doctor_tells_of_a_weaker_redactor_until_the_command_has_run(open_memory, old, place):
    def finding():
        result = cli("doctor", "--json", *store, status=None)
        return next(each for each in json.loads(result.stdout) if each["check"] == "redaction")

    store = ["--store", place.location]
    assert finding()["ok"]
    open_memory(redactor=Redactor(allow=["Leeds"]))
    assert finding()["ok"]
    open_memory(redactor=stronger())
    assert "pattern:STAFF_ID" in finding()["detail"]
    assert "--app" in cli("rescrub", *store, status=2).stderr
    open_memory(redactor=Redactor(actions={"EMAIL": "destroy"}))
    assert "destroying EMAIL" in finding()["detail"]
    assert json.loads(cli("rescrub", "--dry-run", "--json", *store).stdout)["would_take"]["EMAIL"]
    assert not finding()["ok"]
    cli("rescrub", *store)
    assert finding()["ok"]
    assert "kim@" not in everything(old)

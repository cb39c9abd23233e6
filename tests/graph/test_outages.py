"""With the store down, an agent under `on_outage="skip"` answers, and its turns are journaled later."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import contextmanager

import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from memveil import InputError, StoreError
from postgres_server import Server
from support import ROOT, Agent, Scripted, calling, config, facts, journal, user_says, wait_until

pytestmark = pytest.mark.filterwarnings("ignore:.*checkpointer")


@pytest.fixture
def outage(monkeypatch):
    """Makes every connection to a store's files fail, as a disk that has gone does."""

    def refuse(*_, **__):
        raise sqlite3.OperationalError("disk I/O error")

    @contextmanager
    def down(memory):
        with monkeypatch.context() as patch:
            patch.setattr(sqlite3.dbapi2, "connect", refuse)
            for database in (memory._store.keys, memory._store.blobs):
                database._engine.dispose()
            yield

    return down


@pytest.fixture
def memory(open_memory):
    return open_memory(on_outage="skip", embedder=False)


@pytest.fixture
def agent(memory):
    return Agent(memory, InMemorySaver())


def test_by_default_an_outage_raises(open_memory, outage):
    memory = open_memory()
    with outage(memory), pytest.raises(StoreError):
        Agent(memory).say("Hello")
    with pytest.raises(InputError, match="'raise' or 'skip'"):
        open_memory(on_outage="ignore")


@pytest.mark.parametrize("veil", [False, True])
def test_skip_memory_touches_no_store(open_memory, outage, veil):
    memory = open_memory()
    agent, settings = create_agent(Scripted(), middleware=[memory.middleware(veil=veil)]), config()
    settings["configurable"]["skip_memory"] = True
    with outage(memory):
        assert agent.invoke(user_says("Hello"), settings)["messages"][-1].text == "Done."


def test_the_agent_answers_with_no_block_and_the_turns_are_caught_up(memory, agent, alice, outage, clock, caplog):
    agent.say("I am allergic to peanuts", thread="t")
    with outage(memory):
        for text in ["I prefer aisle seats", "Is the kiln hot?"]:
            clock.advance(days=1)
            assert agent.say(text, thread="t") == ""
            assert (agent.state["memory_unavailable"], agent.state["messages"][-1].text) == (True, "Noted.")
    assert "went on without memory" in caplog.text
    assert "aisle" not in caplog.text
    clock.advance(days=1)
    assert "peanuts" in agent.say("Thanks", thread="t")
    assert not agent.state["memory_unavailable"]
    assert journal(alice)[2::2] == ["I prefer aisle seats", "Is the kiln hot?", "Thanks"]
    assert [entry.at.day for entry in alice.entries()] == [2, 2, 3, 3, 4, 4, 5, 5]
    assert "I prefer aisle seats" in facts(alice)


def test_an_outage_after_the_model_has_answered_keeps_the_answer(memory, agent, alice, outage):
    down = outage(memory)
    agent.reply = lambda: down.__enter__() or "It is hot."
    agent.say("Is the kiln hot?", thread="t")
    assert (agent.state["memory_unavailable"], agent.state["messages"][-1].text) == (True, "It is hot.")
    agent.reply = "Noted."
    agent.say("And now?", thread="t")
    down.__exit__(None, None, None)
    agent.say("Thanks", thread="t")
    assert journal(alice) == ["Is the kiln hot?", "It is hot.", "And now?", "Noted.", "Thanks", "Noted."]


@pytest.mark.parametrize(
    ("meanwhile", "is_caught_up"),
    [
        (lambda memory: memory.user("bob").erase(), True),
        (lambda memory: memory.user("alice").erase(), False),
        (lambda memory: memory.user("alice").forget(mentioning="zebra"), False),
        (lambda memory: memory.user("alice").start_remembering(), False),
    ],
)
def test_a_skipped_turn_is_not_written_after_a_deletion_or_a_change_of_consent(
    memory, agent, alice, outage, clock, meanwhile, is_caught_up
):
    agent.say("Hello", thread="other")
    clock.advance(minutes=1)
    with outage(memory):
        agent.say("The zebra merger is off", thread="t")
    meanwhile(memory)
    agent.say("Thanks", thread="t")
    assert ("The zebra merger is off" in journal(alice)) == is_caught_up


def test_a_skipped_turn_goes_to_nobody_else_and_one_without_memory_stays_out(memory, agent, alice, outage):
    without = config(thread="t")
    without["configurable"]["skip_memory"] = True
    with outage(memory):
        agent.say("Shared thread", thread="shared")
        agent.say("Kept", thread="t")
        agent.graph.invoke(user_says("Off the record"), without)
    agent.say("Hello", user="bob", thread="shared")
    agent.say("Back", thread="t")
    assert (journal(memory.user("bob")), journal(alice)[::2]) == (["Hello", "Noted."], ["Kept", "Back"])


def test_tools_and_the_veil_go_on_but_a_deletion_raises(memory, alice, outage):
    model = Scripted(replies=[calling("search_memory", query="kiln")], prompts=[])
    agent = create_agent(model, memory.tools(), middleware=[memory.middleware(veil=True)])
    with outage(memory):
        state = agent.invoke(user_says("Mail kim@example.com"), config())
        with pytest.raises(StoreError):
            alice.erase()
    assert "can't be reached" in state["messages"][-2].text
    assert state["memory_unavailable"]
    assert "kim@" not in str(model.prompts)


def test_a_server_that_hangs_is_waited_for_once(open_memory, monkeypatch):
    with Server(fsync="off") as server:
        memory = open_memory(location=(url := server.new_database()), on_outage="skip", embedder=False)
        agent, pings, ping = Agent(memory), [], memory._store.ping
        agent.say("I am allergic to peanuts")
        monkeypatch.setattr(memory._store, "ping", lambda: pings.append(1) or ping())
        ours = [
            pid for (pid,) in server.query("SELECT pid FROM pg_stat_activity WHERE application_name = 'memveil'", url)
        ]
        ours.append(int((server.data / "postmaster.pid").read_text().split()[0]))
        for pid in ours:
            os.kill(pid, signal.SIGSTOP)
        try:
            assert [agent.say("Any snack ideas?") for _ in range(5)] == [""] * 5
            wait_until(lambda: len(pings) > 1)
            assert len(pings) == 2  # the one that was waited for, and the one that watches
        finally:
            for pid in ours:
                os.kill(pid, signal.SIGCONT)
        wait_until(lambda: "peanuts" in agent.say("Any snack ideas?"))
        memory.close()


FULL_DISK = """
import sys
from contextlib import suppress
from pathlib import Path
from memveil import Memory, Redactor
from support import Agent

def opened():
    return Memory(f"{disk}/store", ledger=f"{disk}/ledger", on_outage="skip", embedder=False)

def fill():
    with suppress(OSError), open(f"{disk}/filler", "ab", buffering=0) as file:
        while file.write(bytes(4096)):
            pass

disk = sys.argv[1]
with opened() as memory:
    for user in ("alice", "bob"):
        Agent(memory, memory.checkpointer()).say("I am allergic to peanuts", user=user)
if sys.argv[2] == "without":
    Path.unlink = lambda *_, **__: None
fill()
with opened() as memory:
    for user in ("alice", "bob"):
        fill()
        (agent := Agent(memory)).say("I prefer aisle seats " * 300, user=user)
        print(agent.state["memory_unavailable"], memory.user(user).erase().complete, memory.user(user).facts())
"""


@pytest.mark.parametrize("reserve", ["with", "without"])
def test_on_a_full_disk_the_agent_answers_and_users_can_be_erased(tmp_path, reserve):
    mounted = 'mount -t tmpfs -o size=4m disk "$1" && exec "$0" -c "$2" "$1" "$3"'
    command = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        mounted,
        sys.executable,
        tmp_path,
        FULL_DISK,
        reserve,
    ]
    path = os.pathsep.join([str(ROOT / "tests"), *sys.path])
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": path})
    assert done.stdout == "True True []\n" * 2 * (reserve == "with"), done.stderr
    assert ("Unavailable" in done.stderr) == (reserve == "without")


def test_a_turn_without_memory_stays_out_when_the_store_is_not_even_tried(memory, agent, alice, monkeypatch):
    without = config(thread="t")
    without["configurable"]["skip_memory"] = True
    with monkeypatch.context() as patch:
        patch.setattr(memory._outages, "attempt", lambda step, work, instead: instead())  # as while a server hangs
        agent.say("Kept", thread="t")
        agent.graph.invoke(user_says("Off the record"), without)
    agent.say("Back", thread="t")
    assert journal(alice)[::2] == ["Kept", "Back"]


def test_a_turn_that_is_caught_up_has_its_own_tags(memory, agent, alice, outage):
    def say(text, tag):
        run = config(thread="t")
        run["configurable"]["memory_tags"] = [tag]
        agent.graph.invoke(user_says(text), run)

    with outage(memory):
        say("Is the kiln hot?", "pottery")
    say("Is the tide in?", "sailing")
    assert len(journal(alice)) == 4
    alice.forget(tags=["pottery"])
    assert journal(alice) == ["Is the tide in?", "Noted."]

"""Jobs, the throttle, the cap, summaries and counts."""

import threading
import time

import pytest

from memveil import Consolidation, InputError, Throttle
from memveil._services import worker
from memveil._services.consolidation import summaries
from memveil._understanding.learned import judge
from support import Agent, exported, facts, wait_until

pytestmark = pytest.mark.both_databases

TWINS = ["I avoid gluten.", "I avoid gluten because it upsets my stomach."]
THINGS = """accordions badgers canoes dahlias easels falcons geysers hammocks igloos jigsaws kites lanterns mosaics
nebulae otters pagodas quilts radishes sundials tapestries ukuleles volcanoes windmills xylophones yachts zeppelins
archery bonsai calligraphy dominoes embroidery fencing glaciers harpsichords icebergs juggling karaoke lighthouses
marzipan nougat origami pottery quinces rowing saunas tango umbrellas vineyards waffles yodelling zebras abacuses
bagpipes castles dinosaurs eclipses fjords gondolas hedgehogs irises jellyfish koalas lemurs meteors narwhals"""


@pytest.fixture
def twins_wait(monkeypatch):
    """The turn judges nothing, so the twins become one fact only when consolidation has run."""
    monkeypatch.setattr(judge, "_IN_A_TURN", 0)


def queued_after(agent, memory, turns):
    for text in turns:
        agent.say(text)
    return len(memory.jobs())


def test_a_job_is_queued_after_enough_turns_and_lines_and_outlives_its_process(open_memory, twins_wait):
    memory = open_memory(background=False)
    agent = Agent(memory)
    agent.reply = "line\n" * 30
    assert queued_after(agent, memory, [*TWINS, *["Go on"] * 5]) == 0
    assert queued_after(agent, memory, ["Go on"]) == 1
    assert len(facts(memory.user("alice"))) == 2
    open_memory().close()
    assert (len(facts(memory.user("alice"))), memory.jobs()) == (1, [])


def test_turns_without_lines_are_not_enough_and_runs_are_counted_by_day(open_memory, clock):
    memory = open_memory(background=False, throttle=Throttle(turns=1, lines=4, runs_a_day=1, idle=None))
    agent = Agent(memory)
    assert queued_after(agent, memory, ["One"]) == 0
    assert queued_after(agent, memory, ["Two"]) == 1
    memory.user("alice").consolidate()
    assert queued_after(agent, memory, ["Three", "Four", "Five"]) == 0
    clock.advance(days=1)
    assert queued_after(agent, memory, ["Six"]) == 1
    with pytest.raises(InputError, match="whole numbers"):
        Throttle(turns=-1)


def test_a_user_who_has_gone_idle_is_consolidated(open_memory, clock, twins_wait):
    alice = open_memory().user("alice")
    alice.record(TWINS)
    for minutes, expected in [(29, 2), (1, 1)]:
        clock.advance(minutes=minutes)
        open_memory(throttle=Throttle()).close()
        assert len(facts(alice)) == expected


def test_a_running_job_holds_up_no_turn_and_runs_once(open_memory, monkeypatch, twins_wait):
    release, runs, real = threading.Event(), [], worker.consolidate
    monkeypatch.setattr(worker, "consolidate", lambda *given: runs.append(1) or (release.wait(30) and real(*given)))
    first, second = (open_memory(throttle=Throttle(turns=2, lines=0, idle=None)) for _ in range(2))
    for text in TWINS:
        Agent(first).say(text)
    wait_until(lambda: runs)
    Agent(second).say("Go on")
    second.close()
    assert (len(runs), len(facts(first.user("alice")))) == (1, 2)
    release.set()
    first.close()
    assert len(facts(open_memory().user("alice"))) == 1


def test_the_lease_of_a_dead_worker_runs_out(open_memory, monkeypatch, twins_wait):
    memory = open_memory(background=False, throttle=Throttle(turns=2, lines=0, idle=None))
    queued_after(Agent(memory), memory, TWINS)
    assert memory._store.jobs.claim(memory.jobs()[0].subject)
    open_memory().close()
    assert len(memory.jobs()) == 1
    later = time.time() + 121
    monkeypatch.setattr(time, "time", lambda: later)
    open_memory().close()
    assert (memory.jobs(), len(facts(memory.user("alice")))) == ([], 1)


def test_past_the_cap_the_least_important_are_demoted_and_still_recalled(open_memory, clock):
    memory = open_memory(budget=4000, background=False)
    agent, alice = Agent(memory), memory.user("alice")
    alice.record(["I am allergic to sesame", "I like ferns", "I like moss", "I like moss", "I like moss"])
    alice.pin(alice.facts()[1].id)
    clock.advance(days=60)
    for thing in THINGS.split():
        alice.record([f"I like {thing}"])
        clock.advance(hours=12)
    assert agent.say("Hello").count(") I ") == 60
    assert len(memory.jobs()) == 1
    assert alice.consolidate().demoted == 8
    demoted = [fact.text for fact in alice.facts() if not fact.resident]
    assert demoted == [f"I like {thing}" for thing in THINGS.split()[:8]]
    assert all(word in agent.say("Hello") for word in ["sesame", "ferns", "moss", "More is in memory"])
    for text in demoted:
        assert text not in agent.say("Hello")
        assert text in agent.say(f"Where can I find {text.split()[-1]}?")


def test_a_fact_that_replies_draw_on_stays_resident(open_memory, clock):
    memory = open_memory(budget=4000, background=False)
    agent, alice = Agent(memory), memory.user("alice")
    alice.record(["I like ferns", "I like moss"])
    agent.reply = "Since you like ferns, try a shady spot."
    agent.say("Where shall I sit?")
    alice.record([f"I like {thing}" for thing in THINGS.split()[:60]])
    alice.consolidate()
    assert [fact.resident for fact in alice.facts()[:2]] == [True, False]


def chat(alice, thread="t1"):
    return alice.record(
        [
            ("user", "The kiln cracked during the glaze firing. Never suggest electric kilns to me."),
            ("assistant", "Refractory cement can seal a small crack."),
            ("user", "The warranty from Ingrid Halvorsen ends in autumn."),
            ("assistant", "Then claim on the warranty before repairing."),
        ],
        thread=thread,
    )


def test_summaries_are_derived_carry_constraints_and_name_their_sources(alice):
    entries = chat(alice)
    assert alice.consolidate().summaries == 2
    assert alice.consolidate() == Consolidation()
    entries += alice.record(["The courier collects the kiln on Monday."], thread="t1")
    alice.consolidate()
    assert sorted((s.of, s.sources) for s in alice.summaries()) == [
        (of, tuple(e.id for e in entries)) for of in ["day", "thread"]
    ]
    for summary in alice.export()["summary"]:
        assert summary["derived"]
        assert "user: Never suggest electric kilns to me" in summary["text"]
    assert [hit.layer for hit in alice.recall("kiln", layers=["summary"])] == ["summary"] * 2


@pytest.mark.parametrize("what", ["entry", "fact", "mention"])
def test_a_forgotten_thing_leaves_the_summaries_which_are_rebuilt(alice, what):
    entries = chat(alice)
    alice.record(["The courier collects the kiln on Monday."], thread="t1")
    alice.consolidate()
    word = {"entry": "autumn", "fact": "electric", "mention": "[PERSON_1]"}[what]
    assert all(word in summary.text for summary in alice.summaries())
    options = {"entry": {"record_id": entries[2].id}, "fact": {"record_id": alice.facts()[0].id}}
    assert alice.forget(**options.get(what, {"mentioning": "Ingrid"})).deleted["summary"] == 2
    assert word not in exported(alice)
    assert alice.consolidate().summaries == 2
    assert word not in exported(alice)


def test_a_summary_lasts_as_long_as_its_oldest_source(open_memory, clock):
    memory = open_memory(notes=False)
    alice = memory.user("alice")
    chat(alice)
    clock.advance(days=50)
    later = alice.record(["The courier collects the parcel.", "The parcel weighs nine kilos."], thread="t1")
    alice.consolidate()
    clock.advance(days=41)
    assert "cracked" not in exported(alice)
    alice.consolidate()
    assert {summary.sources for summary in alice.summaries()} == {tuple(entry.id for entry in later)}
    clock.advance(days=7)
    assert memory.sweep()["summary"] == 2


def test_a_long_threads_earlier_summaries_are_left_alone(alice, monkeypatch):
    monkeypatch.setattr(summaries, "MOST_SOURCES", 4)
    chat(alice)
    alice.consolidate()
    first = {summary.id for summary in alice.summaries()}
    chat(alice)
    alice.consolidate()
    assert first < {summary.id for summary in alice.summaries()}
    assert {len(summary.sources) for summary in alice.summaries()} == {4}


@pytest.mark.sqlite  # a process can set its providers only onc
def test_hiding_and_restoring_an_entry_leaves_one_summary_of_each_kind(alice):
    entries = [*chat(alice), *chat(alice)]
    for step in [lambda: alice.forget(entries[2].id, soft=True), alice.restore] * 2:
        alice.consolidate()
        step()
    alice.consolidate()
    assert [len(summary.sources) for summary in alice.summaries()] == [len(entries)] * 2


@pytest.mark.parametrize("second", ["I don't eat fish", "I don’t eat fish", "I donʼt eat fish", "I don't eat fish 🐟"])
def test_typography_does_not_make_a_statement_pass_for_a_translation(alice, second):
    for text in ["I don't eat raw fish", second]:
        alice.record([text])
        alice.consolidate()
    assert len(facts(alice)) == 2


@pytest.mark.parametrize("said", [("我不吃生鱼", "我不吃鱼"), ("我不吃生鸡蛋", "我不吃鸡蛋")])
def test_a_narrower_statement_in_chinese_does_not_swallow_the_wider(alice, said):
    for text in said:
        alice.record([text])
        alice.consolidate()
    assert facts(alice) == list(said)

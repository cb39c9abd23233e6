"""What `forget` finds, what goes with it, and what its receipt says of the rest."""

import json

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel

from memveil import InputError
from memveil._services.forgetting import meaning
from support import Agent, Scripted, cli, exported, journal


@pytest.mark.parametrize(
    ("said", "asked"),
    [
        ("Ring the vet on (415) 555-0132 about it", "+1 415 555 0132"),
        ("Ring the vet on +1 415-555-0132 about it", "4155550132"),
        ("Ring the vet on 020 7946 0958 about it", "+44 (0)20 7946 0958"),
        ("Ring the vet on +44 20 7946 0958 about it", "020 7946 0958"),
        ("兽医的电话是13812345678", "+86 138 1234 5678"),
        ("The vet is at 12 Baker Street", "12 Baker St"),
        ("The vet is at 12 Baker St., London NW1 6XE", "12 baker street"),
        ("The vet is at 450 N Elm Ave, Apt 4", "450 North Elm Avenue"),
        ("The vet is at 12 Baker Street", "Baker St"),
        ("兽医在北京市朝阳区建国路88号", "建国路88号"),
        ("The vet said no peanuts", "peanut"),
        ("The vet found an allergy", "allergies"),
        ("The vet has two children", "child"),
        ("The vet is called Maria Chen", "Chen, Maria"),
        ("The vet is called Maria Chen", "Dr. Maria Chen"),
        ("The vet is called José García", "Jose Garcia"),
        ("The vet's plate is AB12 CDE", "AB12CDE"),
        ("The vet gave anti-depressants", "antidepressants"),
        ("The vet is at 350 Fifth Avenue", "350 5th Ave"),
        ("Ring the vet on (212) 555-0188 ext. 12", "(212) 555-0188"),
        ("獸醫說牠懷孕了", "怀孕"),
    ],
)
def test_a_value_is_found_by_another_spelling(memory, alice, said, asked):
    agent = Agent(memory, memory.checkpointer())
    agent.say("The kiln cracked. It is new, at 14 Baker Road, on (415) 555-0199.", thread="other")
    alice.record([said])
    alice.stop_remembering()  # so that only its checkpoints can tell
    agent.say(said, thread="t")
    receipt = alice.forget(mentioning=asked)
    assert (receipt.complete, receipt.deleted.get("journal"), receipt.deleted.get("thread")) == (True, 1, 1)
    assert [each["thread"] for each in alice.export()["thread"]] == ["other"]


@pytest.mark.parametrize(
    ("said", "asked"),
    [
        ("It is new", "news"),
        ("Send first aid", "AIDS"),
        ("Ask St John", "street"),
        ("I write C", "C++"),
        ("A cart", "car"),
    ],
)
def test_another_word_is_not_taken(alice, said, asked):
    alice.record([said])
    assert alice.forget(mentioning=asked).deleted == {}


@pytest.mark.parametrize(
    ("named", "other", "asked", "complete"),
    [
        ("My colleague is Maria Chen.", "Ms Chen told me that she is pregnant.", "Maria Chen", False),
        ("My colleague is Maria Chen.", "My dentist is David Chen.", "Maria Chen", True),
        ("我的同事叫陈美玲。", "陈女士说她怀孕了。", "陈美玲", False),
        ("My dentist is Ms Chen.", "My friend is called David Chen.", "Ms Chen", False),
        ("My boss is James Taylor.", "My son is Taylor James.", "James Taylor", False),
        ("Ship to 12 Baker Street, London.", "He is at 12 Baker Street, Leeds.", "12 Baker Street, London", False),
        ("The divorce is final.", "She divorced in May.", "divorce", False),
    ],
)
def test_a_possible_match_stays_and_is_listed_and_counted(alice, place, named, other, asked, complete):
    alice.record([named, "The kiln cracked."])
    (entry,) = alice.record([other])
    shown = cli("forget", "alice", "--mentioning", asked, "--store", place.location, status=2).stderr
    assert entry.id in shown.partition("possible matches")[2]
    receipt = alice.forget(mentioning=asked)
    assert (receipt.complete, "possibly mention" in receipt.kept[0]) == (complete, True)
    assert journal(alice) == ["The kiln cracked.", entry.text]
    alice.forget(entry.id)
    assert (again := alice.forget(mentioning=asked)).complete
    assert not again.kept


@pytest.mark.parametrize("how", ["fact", "entry", "mentioning"])
def test_the_reply_to_a_forgotten_statement_goes_whatever_its_words(agent, alice, how):
    for said, agent.reply in [("Hello", "Hi."), ("我对花生过敏", "好的，会留意这一点。"), ("几点了", "三点。")]:
        agent.say(said, thread="t")
    target = {"fact": alice.facts()[0].id, "entry": alice.entries()[2].id}.get(how)
    receipt = alice.forget(target) if target else alice.forget(mentioning="花生")
    assert [text for text in journal(alice) if text != "…"] == ["Hello", "Hi.", "几点了", "三点。"]
    assert any("paraphrase" in each for each in receipt.not_reached)


@pytest.mark.parametrize(
    ("stated", "reply"),
    [
        ("I am a vegetarian", "Since you don't eat meat, try the risotto."),
        ("I am allergic to peanuts", "记得避开花生，你对它过敏。"),
        ("I am afraid of flying", "Since planes scare you, take the train."),
    ],
)
def test_a_later_reply_goes_if_it_could_see_the_statement_and_shares_its_meaning(agent, alice, stated, reply):
    alice.record([("user", "Earlier?"), ("assistant", reply)], thread="before")
    fact = alice.remember(stated)
    for agent.reply in [reply, "Your invoice is attached."]:
        agent.say("And now?")
    alice.forget(fact.id)
    assert journal(alice) == ["Earlier?", reply, "And now?", "And now?", "Your invoice is attached."]


def test_a_later_reply_that_repeats_an_entry_without_the_value_goes_with_its_mention(alice):
    said = [("user", "Last week the clinic told me it is lymphoma"), ("ai", "I am sorry."), ("user", "Any advice?")]
    alice.record([*said, ("ai", "Since the clinic told you last week that it is blood cancer, rest")], thread="t")
    alice.forget(mentioning="lymphoma")
    assert journal(alice) == ["Any advice?"]


def test_past_its_limit_a_receipt_counts_what_was_not_compared_by_meaning(agent, alice, monkeypatch):
    monkeypatch.setattr(meaning, "MOST_CLAUSES", 0)
    fact = alice.remember("I am a vegetarian")
    agent.say("Dinner?")
    assert "by their words alone" in alice.forget(fact.id).to_json()


def test_the_receipt_counts_what_holds_the_same_words_and_stays(open_memory):
    class Diet(BaseModel):
        avoid: str

    memory = open_memory(cards=[Diet])
    alice, team = memory.user("alice"), memory.team("qa")
    team.add("alice", role="writer")
    fact = alice.remember("I am allergic to peanuts")
    for key, note in enumerate(["No peanuts", "Allergic to peanuts", "Kiln"]):
        memory.store().put(("alice",), str(key), {"note": note})
    alice.set_card(Diet(avoid="peanuts"))
    team.remember("No peanuts at the party", by="alice")
    counted = [each.partition(" that ")[0] for each in alice.forget(fact.id).kept]
    assert counted == ["1 card(s)", "1 team fact(s)", "2 item(s)"]
    assert [each.partition(" that ")[0] for each in alice.forget(mentioning="peanut").kept] == ["1 team fact(s)"]


@pytest.mark.parametrize(
    "reply", ["Noted, thank you.", "Your ticket has been updated.", "Got it, I'll keep that in mind.", "好的，已记下。"]
)
def test_small_talk_does_not_tie_one_thread_to_another(memory, alice, clock, reply):
    agent = Agent(memory, memory.checkpointer())
    agent.reply = reply
    agent.say("The kiln cracked.", thread="one")
    agent.say("What about the kiln?", thread="two")
    assert "The kiln cracked." in agent.block
    assert alice.forget(thread="one").deleted.items() >= {("journal", 2), ("thread", 1)}


def test_threads_that_cannot_be_searched_are_not_destroyed(open_memory, memory, alice, place):
    Agent(memory, memory.checkpointer(InMemorySaver())).say("The kiln cracked.", thread="t")
    refused = cli("forget", "alice", "--mentioning", "zebra", "--store", place.location, "--yes", status=2)
    assert "--app" in refused.stderr
    receipt = open_memory().user("alice").forget(mentioning="zebra")
    assert (receipt.complete, receipt.deleted, "can't search" in receipt.not_reached[0]) == (False, {}, True)
    assert alice.forget(mentioning="zebra").complete
    assert "kiln" in json.dumps(alice.export()["thread"])


@pytest.mark.parametrize(
    "reference",
    [
        "dora (Dora Marsh), tel 020 7946 0958",
        "asked by dora",
        "DSR-dora-1",
        "Request from Ingrid Halvorsen",
        "call +44 20 7946 0958",
        "TEL-02079460958",
        "12 Baker Street",
        "王小明的删除请求",
        "like that of u_48213",
        "DSR-17/DoraMarsh",
    ],
)
def test_a_reference_with_personal_data_is_refused(memory, reference):
    for name in ("dora", "u_48213"):
        memory.user(name).record(["Hello"])
    with pytest.raises(InputError, match="reference=") as raised:
        memory.user("dora").erase(reference=reference)
    assert reference not in str(raised.value)
    assert "Hello" in exported(memory.user("dora"))


@pytest.mark.parametrize(
    "reference",
    ["DSR-17", "DSR-2026-0001-2345", "GDPR Art. 17 request, ticket 48213", "ZD#4155550132", "工单 2026-118", "case 9"],
)
def test_a_tickets_number_is_taken(memory, reference):
    assert memory.user("2026").erase(reference=reference).reference == reference


def test_the_report_withholds_a_reference_that_an_earlier_release_took(memory, alice, place, tmp_path):
    alice.record(["Hello"])
    memory._store.erasure.erase(alice._subject(), "alice", reference="Dora Marsh, tel 020 7946 0958")
    cli("report", "--store", place.location, "--out", tmp_path / "report.html")
    assert ("withheld" in (text := (tmp_path / "report.html").read_text()), "Marsh" in text) == (True, False)


def test_consolidation_reads_what_is_said_after_the_newest_entries_were_forgotten(open_memory):
    model = Scripted(replies=['{"operations": []}'] * 9, prompts=[])
    alice = open_memory(model=model).user("alice")
    alice.record(["one", "two", "three"], thread="t")
    alice.consolidate()
    alice.forget(thread="t")
    alice.record(["Only green tea will do"])
    alice.consolidate()
    assert "green tea" in str(model.prompts)

"""Notes: what the user lets out in passing outlasts the journal, and is no fact."""

from datetime import UTC, datetime, timedelta

import pytest

from memveil import DetectorError, InputError, Policy, Retention
from memveil._records import notes as note_records
from memveil._understanding.learned import networks
from support import Agent, cli, exported, facts, on_disk

PASSING = "Which kibble is easiest to chew? Our old greyhound lost half her teeth last winter."
ASKED = "What treats can I buy for the dog?"


def notes(user):
    return [each["text"] for each in user.export()["note"]]


def keeping_the_journal(days):
    return Retention(journal=Policy(timedelta(days)), sweep_every=None)


@pytest.mark.both_databases
def test_a_note_outlasts_the_journal_and_lives_as_a_fact_does(memory, agent, alice, clock):
    agent.say(PASSING)
    assert (facts(alice), agent.state["memory_added"]) == ([], [])
    clock.advance(days=200)
    memory.sweep()
    assert [hit.layer for hit in alice.recall("greyhound")] == ["note"]
    assert "(2026-03-02) Our old greyhound" in alice.explain(ASKED).text.replace(PASSING[:33], "")
    assert alice.explain("What is twelve times nine?").text == ""
    clock.advance(days=175)
    assert memory.sweep()["note"] == 1
    assert "greyhound" not in exported(alice)


@pytest.mark.parametrize(
    ("said", "word"),
    [
        ("阳台上种点啥好？我住的这个老小区朝北，一天见不着两小时太阳", "朝北"),
        ("Welche Schuhe taugen was? Ich stehe in der Backstube jeden Tag zehn Stunden.", "zehn Stunden"),
        ("¿Qué le regalo? Mi hija lleva tres años tocando el violonchelo.", "violonchelo"),
        ("夜勤が週三回あるので、昼でも眠れるカーテンを教えて", "夜勤"),
    ],
)
def test_in_any_language(alice, clock, said, word):
    alice.record([said])
    clock.advance(days=120)
    assert word in " ".join(hit.text for hit in alice.recall(said))


@pytest.mark.parametrize(
    "said",
    [
        "add dish soap to my shopping list",
        "How tall is the Eiffel Tower?",
        "帮我查一下明天的天气",
        "Forget that I keep bees",
    ],
)
def test_an_errand_does_not_outlast_the_journal(alice, said):
    alice.record([said])
    assert (facts(alice), notes(alice)) == ([], [])


def test_a_note_is_redacted_and_encrypted(alice, folder):
    alice.record([f"{PASSING[:-1]}, ask the vet at kim@example.com."])
    assert "greyhound lost half her teeth last winter, ask the vet at [EMAIL_1]" in notes(alice)[0]
    assert on_disk(folder, ["greyhound", "kim@example.com", "note"]) == {"note"}  # the layer's name is the control


@pytest.mark.parametrize("by", ["id", "entry", "layer", "mention", "thread", "erase"])
def test_it_is_forgotten_like_a_fact(alice, by):
    (entry,) = alice.record([PASSING], thread="t")
    (note,) = alice.export()["note"]
    options = {"id": {"record_id": note["id"]}, "entry": {"record_id": entry.id}, "layer": {"layer": "note"}}
    options |= {"mention": {"mentioning": "greyhound"}, "thread": {"thread": "t"}}
    assert (alice.erase() if by == "erase" else alice.forget(**options[by])).deleted["note"] == 1
    assert "greyhound" not in exported(alice)


def test_forgetting_a_fact_takes_the_note_that_holds_its_words(alice):
    alice.record(["I have a physio appointment on Friday.", PASSING])
    assert any("physio" in each for each in notes(alice))
    alice.forget(alice.facts()[0].id)
    assert ("physio" in exported(alice), "greyhound" in notes(alice)[0]) == (False, True)


@pytest.mark.parametrize(("option", "lasts"), [(None, False), (True, True)])
@pytest.mark.parametrize("who", ["app", "user"])
def test_a_shortened_journal_shortens_notes_unless_the_app_says_otherwise(open_memory, clock, who, option, lasts):
    memory = open_memory(notes=option, retention=keeping_the_journal(7 if who == "app" else 90))
    alice = memory.user("alice")
    alice.record([PASSING])
    if who == "user":
        alice.set_retention(journal=Policy(timedelta(7)))
    clock.advance(days=20)
    memory.sweep()
    assert bool(notes(alice)) == lasts


def test_the_command_line_sweeps_by_the_apps_choice(open_memory, folder, clock):
    clock.now = datetime.now(UTC) - timedelta(days=30)
    bob = open_memory(notes=True, retention=keeping_the_journal(7)).user("bob")
    bob.record([PASSING])
    cli("sweep", "--store", folder)
    assert (len(notes(bob)), bob.entries()) == (1, [])


def test_they_can_be_turned_off_and_an_old_journal_gives_them_only_on_request(open_memory):
    open_memory(notes=False).user("alice").record([PASSING, "I prefer aisle seats."])
    alice = open_memory().user("alice")
    alice.consolidate()
    assert notes(alice) == []
    for _ in range(2):
        alice.consolidate(reread=True)
        assert (len(notes(alice)), [each.confirmations for each in alice.facts()]) == (1, [1])
    assert open_memory(notes=False).user("alice").recall("greyhound")[0].layer == "journal"
    with pytest.raises(InputError, match="notes="):
        open_memory(notes="no")


@pytest.mark.parametrize(("way", "stored", "shown"), [("keep", 1, True), ("ask", 1, False), ("drop", 0, False)])
def test_they_obey_sensitive(open_memory, clock, way, stored, shown):
    alice = open_memory(sensitive=way).user("alice")
    alice.record(["Any tips for packing? Last trip my insulin pens got warm and my blood sugar went wild."])
    clock.advance(days=100)
    asked = "How do I keep my medicine cold?"
    assert (len(notes(alice)), "insulin" in alice.explain(asked).text) == (stored, shown)
    assert alice.facts(pending=True) == []
    for note in alice.export()["note"]:
        alice.confirm(note["id"])
        assert "insulin" in alice.explain(asked).text


def test_past_the_cap_the_oldest_go(alice, clock, monkeypatch):
    monkeypatch.setattr(note_records, "MOST_NOTES", 1)
    for said in [PASSING, "Which glue holds on slate? The roof of our cottage sheds a tile every storm."]:
        alice.record([said])
        clock.advance(days=1)
    alice.consolidate()
    assert ["cottage" in each for each in notes(alice)] == [True]


@pytest.mark.parametrize("format_", ["json", "markdown"])
def test_they_survive_an_export_and_an_import(open_memory, folder, clock, tmp_path, format_):
    clock.now = datetime.now(UTC)
    alice = open_memory().user("alice")
    alice.record([PASSING], at=clock() - timedelta(days=120))
    cli("export", "alice", "--store", folder, "--format", format_, "--out", tmp_path / "out")
    for _ in range(2):
        cli("import", "bob", tmp_path / "out", "--store", folder)
    bob = open_memory().user("bob")
    assert (notes(bob), facts(bob)) == (notes(alice), [])
    assert len(notes(bob)) == 1


def test_with_no_model_a_turn_is_journaled_and_read_later(open_memory, monkeypatch, caplog):
    def missing():
        raise DetectorError("The model could not be loaded.")

    memory = open_memory(embedder=False, background=False)
    alice = memory.user("alice")
    with monkeypatch.context() as patch:
        patch.setattr(networks, "reader_network", missing)
        for said in ["I prefer aisle seats.", PASSING]:
            Agent(memory).say(said)
        alice.remember("I collect stamps")
        assert (facts(alice), len(alice.entries())) == (["I collect stamps"], 4)
    assert "found later" in caplog.text
    alice.consolidate()
    assert (sorted(facts(alice)), len(notes(alice))) == (["I collect stamps", "I prefer aisle seats"], 1)


def test_forgetting_a_word_of_a_note_leaves_the_allergy_in_the_same_sentence(alice):
    alice.record(
        ["I'm allergic to peanuts, and our old greyhound lost half her teeth last winter so which kibble is best?"]
    )
    assert "greyhound" in exported(alice)
    alice.forget(mentioning="greyhound")
    assert ("greyhound" in exported(alice), facts(alice)) == (False, ["I'm allergic to peanuts"])


def test_a_forgotten_facts_words_go_from_a_sentence_that_joined_another_fact(alice):
    alice.record(["I am vegetarian", "I'm allergic to peanuts, so what can I order there, being vegetarian and all?"])
    alice.forget(next(fact.id for fact in alice.facts() if "peanuts" in fact.text))
    assert "peanuts" not in exported(alice)
    assert facts(alice) == ["I am vegetarian"]


def test_a_forgotten_fact_takes_only_notes_with_its_whole_words(alice):
    fact = alice.remember("I have a cat")
    alice.record(["I have a catering gig most weekends since the spring, so which day suits for a long run?"])
    alice.forget(fact.id)
    assert "catering gig" in exported(alice)


@pytest.mark.parametrize(("way", "is_shown"), [("keep", True), ("drop", False), ("ask", False)])
def test_a_correction_does_not_carry_a_sensitive_sentence_in(open_memory, way, is_shown):
    alice = open_memory(sensitive=way).user("alice")
    for text in ["I owe 40k on my cards. I work as a welder at the shipyard on Mondays.", "sorry, I meant Tuesdays"]:
        alice.record([text], thread="t")
    assert ("40k" in alice.explain("Hello").text) == is_shown


def test_a_new_value_is_not_vaulted_against_the_users_word(alice):
    alice.record(["Always send my receipts to kim@old.example.com"])
    alice.record(["My new email is kim@new.example.com. Please do not store that address."])
    assert [each["value"] for each in alice.export()["vault"]] == ["kim@old.example.com"]


def test_recall_gives_the_entry_for_its_note_and_the_note_once_that_has_expired(alice, clock):
    said = "Which kibble suits our old greyhound, now that she has lost half her teeth?"
    for thread in "ab":
        alice.record([said], thread=thread)
    assert {hit.layer for hit in alice.recall("greyhound")} <= {"journal", "fact"}
    clock.advance(days=120)
    assert [hit.layer for hit in alice.recall("greyhound")] == ["note"]

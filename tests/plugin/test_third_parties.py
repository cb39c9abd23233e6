"""Someone who is no user asks what is held about them, and to have it erased."""

import json

import pytest

from memveil import InputError, Receipt
from support import Agent, cli, config, exported, facts, journal

pytestmark = pytest.mark.both_databases

NAME = "Ingrid Halvorsen"


@pytest.fixture
def users(memory):
    agent = Agent(memory, memory.checkpointer())
    for text in ["Is the kiln hot?", f"I am allergic to peanuts. {NAME} owes Tom Okafor a favour."]:
        agent.say(text, user="alice-1", thread="alice-1 chat")
    memory.user("bob-2").record([f"Ask {NAME} about the lease."])
    memory.user("carol-3").record(["Please tell Ingrid that the ferry is late."])
    memory.user("dora-4").record(["The ferry is late."])
    (team := memory.team("qa-5")).add("dora-4", "writer")
    team.remember(f"Releases need the sign-off of {NAME}", by="dora-4")
    return agent


def sentences(matches):
    return {sentence for each in matches for sentence in each["sentences"]}


def test_the_export_has_only_their_sentences_and_names_no_user(memory, users):
    draft = memory.export(mentioning=NAME)
    assert sentences(draft["matches"]) == {
        f"{NAME} owes [PERSON_2] a favour.",
        f"Ask {NAME} about the lease.",
        f"Releases need the sign-off of {NAME}",
    }
    assert len({each["owner"] for each in draft["matches"]}) == 3
    assert sentences(draft["possible"]) == {"Please tell [PERSON_1] that the ferry is late."}
    assert not any(word in json.dumps(draft) for word in ["alice", "bob-2", "qa-5", "peanuts", "Okafor"])
    assert [event.event for event in memory.audit()][-1] == "export for a third party"


def test_the_lines_beside_theirs_in_a_thread_are_not_exported(memory):
    memory.user("erin").stop_remembering()
    Agent(memory, memory.checkpointer()).say(f"I had a biopsy\nMy boss is {NAME}\nI owe 9000", user="erin")
    assert sentences(memory.export(mentioning=NAME)["matches"]) == {f"My boss is {NAME}"}


def test_a_possible_match_that_goes_as_a_reply_is_not_counted_as_kept(memory):
    memory.user("erin").record([("user", "房东叫郭建军，帮我写条短信。"), ("assistant", "郭先生您好，热水器坏了。")])
    assert memory.export(mentioning="郭建军")["possible"]
    receipt = memory.forget(mentioning="郭建军")
    assert (receipt.complete, receipt.kept, memory.user("erin").entries()) == (True, (), [])


def test_what_only_a_thread_holds_is_exported_with_others_masked(memory):
    memory.user("erin").stop_remembering()
    Agent(memory, memory.checkpointer()).say(f"It rains. {NAME} met Tom Okafor.", user="erin")
    assert sentences(memory.export(mentioning=NAME)["matches"]) == {f"{NAME} met [PERSON]."}


def test_one_receipt_covers_every_user_and_team(memory, users):
    dry = memory.forget(mentioning=NAME, dry_run=True)
    assert (dry.request, dry.complete, dry.signature) == ("dry run", False, "")
    assert memory.export(mentioning=NAME)["matches"]
    receipt = memory.forget(mentioning=NAME, reference="DSR-17")
    assert (receipt.deleted, receipt.reference) == (dry.deleted, "DSR-17")
    assert Receipt.verify(receipt.to_json(), memory.public_key)
    assert any(line.startswith("1 possible") for line in receipt.kept)
    assert not receipt.complete
    assert len(memory._store.receipts.all()) == 1
    assert memory.export(mentioning=NAME)["matches"] == []
    assert (facts(memory.user("alice-1")), memory.team("qa-5").facts()) == (["I am allergic to peanuts"], [])
    state = users.graph.get_state(config("alice-1", "alice-1 chat")).values
    assert [each.text for each in state["messages"]] == ["Is the kiln hot?", "Noted."]
    assert journal(memory.user("carol-3"))


@pytest.mark.parametrize("by", ["id", "owner"])
def test_a_namesake_is_left_out_and_a_possible_match_is_chosen(memory, users, by):
    draft = memory.export(mentioning=NAME)
    namesake = next(each for each in draft["matches"] if "owes" in str(each["sentences"]))
    before = exported(memory.user("alice-1"))
    receipt = memory.forget(mentioning=NAME, leave_out=[namesake[by]], also=[each["id"] for each in draft["possible"]])
    assert receipt.complete
    assert exported(memory.user("alice-1")) == before
    assert journal(memory.user("bob-2")) == journal(memory.user("carol-3")) == []


def test_a_legal_hold_is_honoured_and_told_of(memory, users):
    memory.user("bob-2").legal_hold()
    assert sum("legal_hold" in each for each in memory.export(mentioning=NAME)["matches"]) == 1
    receipt = memory.forget(mentioning=NAME)
    assert (receipt.complete, "1 user(s) under a legal hold" in str(receipt.kept)) == (False, True)
    assert journal(memory.user("bob-2"))
    assert "favour" not in exported(memory.user("alice-1"))


def test_a_request_that_was_cut_short_is_finished_by_making_it_again(memory, users, monkeypatch):
    forget, calls = memory._store.erasure.forget_a_part, iter([True, False])
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(memory._store.erasure, "forget_a_part", lambda *given: 1 / next(calls) and forget(*given))
        memory.forget(mentioning=NAME)
    assert len({each["owner"] for each in memory.export(mentioning=NAME)["matches"]}) == 2
    memory.forget(mentioning=NAME)
    assert memory.export(mentioning=NAME)["matches"] == []


def test_the_commands(memory, users, place, tmp_path):
    store = ["--store", place.location]
    cli("export-mentions", NAME, "--out", tmp_path / "out", *store)
    (possible,) = json.loads((tmp_path / "out/mentions.json").read_text())["possible"]
    assert json.loads(cli("forget-mentions", NAME, "--dry-run", "--json", *store).stdout)["would_delete"]["journal"]
    assert "--yes" in cli("forget-mentions", NAME, *store, status=2).stderr
    assert json.loads(cli("forget-mentions", NAME, "--also", possible["id"], "--yes", "--json", *store).stdout)[
        "complete"
    ]


@pytest.mark.sqlite
def test_bad_requests_are_refused(memory):
    for arguments in [
        {"mentioning": " "},
        {"mentioning": NAME, "leave_out": ["mistyped"]},
        {"mentioning": NAME, "reference": f"for {NAME}"},
        {"mentioning": NAME, "also": [1]},
    ]:
        with pytest.raises(InputError):
            memory.forget(**arguments)

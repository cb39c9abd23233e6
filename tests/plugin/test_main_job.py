"""Remember, scrub and forget, as a user of the README's graph meets them."""

import sqlite3

import pytest
from langgraph.checkpoint.sqlite import SqliteSaver

from memveil import Redactor
from support import Agent, exported, in_new_process, journal, on_disk

TURN = (
    "My colleague Ingrid Halvorsen (ingrid.h@example.com) bought marmalade with 4111 1111 1111 1111, "
    "我的电话13812345678随时打, and my password is tulip-42!"
)
PRIVATE = ["Ingrid", "Halvorsen", "ingrid.h@example.com", "4111 1111", "13812345678", "tulip-42"]
HARMLESS = ["marmalade", "colleague", "随时打", "alice-0193", "thread-7741"]


@pytest.mark.parametrize(
    ("said", "asked", "expected"),
    [
        (
            "我是做跨境电商的，以后回答用中文，控制在三句话以内。",
            "你还记得我的偏好吗？",
            ["跨境电商", "用中文", "三句话"],
        ),
        (
            "I run a cross-border e-commerce shop. From now on answer in English, and keep it under three sentences.",
            "Do you remember my preferences?",
            ["e-commerce shop", "in English", "three sentences"],
        ),
    ],
)
def test_what_was_said_is_injected_in_the_next_process(folder, open_memory, said, asked, expected):
    in_new_process(
        "from support import *; from memveil import *; Agent(Memory(sys.argv[1])).say(sys.argv[2])", folder, said
    )
    agent = Agent(open_memory())
    lines = [line for line in agent.say(asked).splitlines() if line.startswith("- ")]
    assert [sum(words in line for line in lines) for words in expected] == [1, 1, 1]
    assert len(lines) <= 3
    assert agent.say(asked, user="bob") == ""


def test_private_values_are_not_in_the_export(agent, alice):
    agent.reply = "I will write to Ingrid at ingrid.h@example.com."
    agent.say(TURN)
    assert [value for value in PRIVATE if value in exported(alice)] == []
    assert "marmalade" in exported(alice)


def test_control_the_export_shows_values_that_are_kept(open_memory):
    memory = open_memory(
        redactor=Redactor(actions=dict.fromkeys(["PERSON", "EMAIL", "CARD", "PHONE", "SECRET"], "keep"))
    )
    Agent(memory).say(TURN)
    assert [value for value in PRIVATE if value in exported(memory.user("alice"))] == PRIVATE


def test_no_file_holds_anything_readable(agent, memory, folder):
    agent.say(TURN, user="alice-0193", thread="thread-7741")
    assert on_disk(folder, PRIVATE + HARMLESS) == set()
    memory.close()
    assert on_disk(folder, PRIVATE + HARMLESS) == set()


@pytest.mark.filterwarnings("ignore:.*checkpointer")
def test_control_a_plain_checkpointer_holds_all_of_it(memory, folder):
    saver = SqliteSaver(sqlite3.connect(folder / "plain.db", check_same_thread=False))
    Agent(memory, saver).say(TURN, user="alice-0193", thread="thread-7741")
    assert on_disk(folder, PRIVATE + HARMLESS) == {*PRIVATE, *HARMLESS}


def test_values_that_the_user_asked_for_outlast_the_vaults_own_policy(agent, memory, alice, clock):
    agent.reply = "Sure, Sam."
    for text in ["Call me Sam", "always send invoices to sam@example.com", "my favourite author is Haruki Murakami"]:
        agent.say(text)
    clock.advance(days=60)
    memory.sweep()
    block = agent.say("Hello again")
    for value in ["Sam", "sam@example.com", "Haruki Murakami"]:
        assert value in block
        assert value not in " ".join(journal(alice))


def test_a_value_that_is_only_mentioned_is_not_kept(agent, alice):
    agent.say("Call me Sam, my colleague Ingrid Halvorsen is at ingrid@example.com. I love my daughter Maria.")
    assert [kept["value"] for kept in alice.export()["vault"]] == ["Sam"]


def test_one_option_turns_that_off(open_memory):
    alice = open_memory(keep_requested=False).user("alice")
    alice.record(["Call me Sam"])
    assert "Sam" not in exported(alice)


@pytest.mark.parametrize("question", ["what is Maria allergic to?", "what is maria allergic to"])
def test_a_name_that_is_said_again_meets_its_placeholder(agent, alice, clock, question):
    agent.say("My daughter Maria Chen is allergic to peanuts")
    clock.advance(days=7)
    assert "maria is allergic to peanuts" in agent.say(question).lower()
    assert "maria" not in exported(alice).lower()
    assert "[PERSON_1] is allergic to peanuts" in agent.say("Any ideas for dinner?")


def test_a_shared_first_name_matches_both_people_and_merges_neither(agent, alice):
    agent.say("Maria Chen teaches pottery on Mondays.")
    agent.say("Maria Lopez fixed the boiler.")
    block = agent.say("Who is Maria?")
    assert "Maria (person 1) teaches" in block
    assert "Maria (person 2) fixed" in block
    assert "Who is [PERSON_3]?" in journal(alice)


def test_an_address_that_is_said_again_is_shown(agent):
    agent.say("The plumber answers at pipes@example.com only in the mornings.")
    assert "at pipes@example.com only in the mornings" in agent.say("Who is PIPES@example.com?").lower()


def test_a_known_name_is_masked_where_the_model_would_miss_it(open_memory):
    alice = open_memory(redactor=Redactor(entity_model=None)).user("alice")
    alice.record(["My colleague Ingrid Halvorsen is away."])
    assert alice.record(["ask halvorsen later"])[0].text == "ask [PERSON_2] later"
    assert Redactor(entity_model=None).find("ask halvorsen later") == []


def test_after_erasure_everything_is_empty(agent, memory, alice):
    agent.say("Call me Sam. I am allergic to peanuts. How do I bleed a boiler?")
    agent.say("I prefer aisle seats.", user="bob")
    assert alice.recall("peanuts boiler")
    receipt = alice.erase()
    assert receipt.complete
    assert receipt.deleted == {"journal": 2, "fact": 2, "vault": 1, "placeholder": 1}
    assert alice.recall("peanuts boiler") == alice.facts() == []
    assert not any(alice.export().values())
    assert agent.say("Peanuts? The boiler?") == ""
    assert "aisle" in agent.say("Hello", user="bob")

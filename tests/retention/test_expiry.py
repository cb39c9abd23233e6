from datetime import timedelta

import pytest

from memveil import InputError, Policy, Redactor, Retention
from support import Agent, facts, journal

FOREVER = Retention(journal=Policy(None), fact=Policy(None), vault=Policy(None))


def test_an_expired_entry_is_hidden_at_once_and_purged_after_the_grace(open_memory, memory, alice, clock):
    alice.record(["The kiln cracked, said a@example.com"])
    clock.advance(days=89)
    assert alice.recall("kiln")
    clock.advance(days=1)
    assert alice.recall("kiln") == journal(alice) == []
    assert memory.sweep() == {}
    assert journal(open_memory(retention=FOREVER).user("alice"))
    clock.advance(days=7)
    assert memory.sweep() == {"journal": 1, "placeholder": 1}
    assert journal(open_memory(retention=FOREVER).user("alice")) == []


def test_a_fact_outlives_its_entry_and_ages_from_its_last_statement(memory, alice, clock):
    (entry,) = alice.record(["I love jazz. I prefer aisle seats."])
    clock.advance(days=300)
    memory.sweep()
    assert [fact.sources for fact in alice.facts()] == [(entry.id,)] * 2
    alice.record(["I love jazz."])
    clock.advance(days=100)
    assert facts(alice) == ["I love jazz"]


def test_a_vault_value_ages_from_its_last_mention(open_memory, clock):
    memory = open_memory(redactor=Redactor(actions={"EMAIL": "vault"}))
    alice = memory.user("alice")
    alice.record(["The plumber is a@example.com, the roofer b@example.com"])
    clock.advance(days=20)
    alice.record(["a@example.com wrote"])
    clock.advance(days=20)
    assert "plumber is a@example.com, the roofer [EMAIL_2]" in Agent(memory).say("Who is the plumber?")
    assert memory.sweep() == {"vault": 1}


def test_a_requested_value_goes_with_its_fact(memory, alice, clock):
    alice.record(["Call me Sam"])
    clock.advance(days=365)
    assert not any(alice.export().values())
    clock.advance(days=7)
    assert memory.sweep() == {"journal": 1, "fact": 1, "vault": 1, "placeholder": 1}


@pytest.mark.parametrize(
    "make", [lambda: Policy(30), lambda: Policy(timedelta(-1)), lambda: Retention(fact=timedelta(1))]
)
def test_a_malformed_policy_is_refused(make):
    with pytest.raises(InputError, match="Policy"):
        make()

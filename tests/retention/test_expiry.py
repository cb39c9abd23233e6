from datetime import timedelta

import pytest

from memveil import InputError, Policy, Redactor, Retention
from support import Agent, facts, journal

pytestmark = pytest.mark.both_databases

FOREVER = Retention(journal=Policy(None), fact=Policy(None), vault=Policy(None))


def test_an_expired_entry_is_hidden_at_once_and_purged_after_the_grace(open_memory, clock):
    alice = (memory := open_memory(notes=False)).user("alice")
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
    memory = open_memory(redactor=Redactor(actions={"EMAIL": "vault"}), notes=False)
    alice = memory.user("alice")
    alice.record([("assistant", "The plumber is a@example.com, the roofer b@example.com")])
    clock.advance(days=20)
    alice.record(["a@example.com wrote"])
    clock.advance(days=20)
    assert "plumber is a@example.com, the roofer [EMAIL_2]" in Agent(memory).say("Who is the plumber?")
    assert memory.sweep() == {"vault": 1}


def test_a_requested_value_goes_with_its_fact(memory, alice, clock):
    alice.record(["Call me Sam"])
    clock.advance(days=365)
    assert [name for name, held in alice.export().items() if held] == ["left_out"]
    clock.advance(days=7)
    assert memory.sweep() == {"journal": 1, "fact": 1, "vault": 1, "placeholder": 1}


@pytest.mark.parametrize(
    "make", [lambda: Policy(30), lambda: Policy(timedelta(-1)), lambda: Retention(fact=timedelta(1))]
)
def test_a_malformed_policy_is_refused(make):
    with pytest.raises(InputError, match="Policy"):
        make()


def test_what_expired_is_restored_in_its_grace_with_its_date(memory, alice, clock):
    Agent(memory, memory.checkpointer()).say("one", thread="t")
    before = alice.export()["journal"]
    clock.advance(days=31)
    assert alice.restore(thread="t") == {"thread": 1}
    clock.advance(days=60)
    assert alice.restore() == {"journal": 2}
    clock.advance(days=89)
    assert alice.export()["journal"] == before


def test_a_dry_run_purges_nothing_and_a_clock_that_jumps_back_revives_nothing_purged(memory, alice, clock):
    alice.record(["one"])
    clock.advance(days=100)
    assert memory.sweep(dry_run=True) == memory.sweep() == {"journal": 1}
    clock.advance(days=-100)
    assert journal(alice) == []


def test_the_sweep_runs_by_itself_over_many_pages(open_memory, memory, clock, monkeypatch):
    monkeypatch.setattr("memveil_retention._operations.sweep._PAGE", 2)
    for user in "abcde":
        memory.user(user).record(["one"])
    clock.advance(days=100)
    assert memory.sweep(dry_run=True) == {"journal": 5}
    with open_memory(retention=Retention()) as running:
        Agent(running).say("Hello")
    assert memory.sweep(dry_run=True) == {}


def test_a_users_own_policy_can_only_be_stricter(memory, alice, clock):
    bob = memory.user("bob")
    for user, days in [(alice, 1), (bob, 1000)]:
        user.record(["one"])
        user.set_retention(journal=Policy(timedelta(days), grace=timedelta()))
    clock.advance(days=1)
    assert (journal(alice), journal(bob), memory.sweep()) == ([], ["one"], {"journal": 1})
    clock.advance(days=89)
    assert journal(bob) == []


POLICIES = (
    'sweep_every = "never"\n\n[journal]  # 日志\nkeep = "30 days"\ngrace = "12 hours"\n\n[fact]\nkeep = "forever"\n'
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
def test_policies_from_a_file_as_editors_save_it(tmp_path, encoding):
    (tmp_path / "policy.toml").write_bytes(POLICIES.replace("\n", "\r\n").encode(encoding))
    expected = Retention(journal=Policy(timedelta(30), timedelta(hours=12)), fact=Policy(None), sweep_every=None)
    assert Retention.from_toml(tmp_path / "policy.toml") == expected


@pytest.mark.parametrize(
    ("text", "named"),
    [("[jornal]", "jornal"), ("", "sets nothing"), ("[journal]\nkeep = 30", "journal.keep"), ("[journal", "line|end")],
)
def test_a_mistake_in_the_file_is_named(open_memory, tmp_path, text, named):
    (tmp_path / "policy.toml").write_text(text)
    with pytest.raises(InputError, match=named):
        open_memory(retention=tmp_path / "policy.toml")

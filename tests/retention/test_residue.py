"""What someone recovers who holds the master key and every byte of every file, with the store still open."""

import os
import random
import re
from collections import Counter
from contextlib import suppress
from datetime import timedelta

import pytest
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from pydantic import BaseModel

from memveil import Redactor
from memveil_retention._keys.cipher import Key, Unreadable, binding
from places import Folder
from support import config, user_says

MASTER = bytes(range(32))
LAYERS = ["journal", "note", "fact", "vault", "item", "placeholder", "summary", "document", "card", "change"]
REDACTOR = Redactor(entity_model=None, actions={"EMAIL": "vault"})


def ciphertexts(place):
    """By record id. The finder is given these, as if the data store had kept everything."""
    blobs = dict(place.query("data", "SELECT id, sealed FROM blobs"))
    return {id_: blobs[blob] for id_, blob in place.query("keys", "SELECT id, blob FROM headers")}


def after_ids(bytes_, count):
    """Each place where some ids stand in a row, with the 60 bytes behind them, which may be a wrapped key."""
    size = 32 * count
    # PostgreSQL puts a byte of length before each value.
    bytes_ = (
        re.sub(rb"C([0-9a-f]{32})(?:\{(?=.{60}))?", rb"\1", bytes_, flags=re.DOTALL)
        if b"memveil_keys" in bytes_
        else bytes_
    )
    runs = re.finditer(rb"[0-9a-f]{%d,}" % size, bytes_)
    starts = (at for run in runs for at in range(run.start(), run.end() - size + 1))
    return {
        (*re.findall(".{32}", bytes_[at : at + size].decode()), bytes_[at + size : at + size + 60]) for at in starts
    }


def slotted(place):
    """On SQLite a key lies apart from its ids. The finder is told which belong together, as if no row were wiped."""
    if not isinstance(place, Folder):
        return []
    rows = {"subjects": "t.id, digest, user_key", "headers": "subject, t.id, record_key"}
    rows["threads"] = "t.id, digest, subject, mark, thread_key"
    wanted = ((table, *columns.rpartition(", ")[::2]) for table, columns in rows.items())
    queries = (f"SELECT {ids}, key FROM {table} t JOIN slots ON slots.id = {key}" for table, ids, key in wanted)
    return [row for query in queries for row in place.query("keys", query)]


class Finder:
    """Made while the records stand."""

    def __init__(self, place):
        self.place, self.sealed, self.told = place, ciphertexts(place), set(slotted(place))
        ((self.store,),) = place.query("keys", "SELECT store FROM keyring")

    def keys(self, master=MASTER, *copies):
        bytes_ = b"".join([self.place.bytes(), *copies])
        self.told.update(slotted(self.place))
        there = {row for row in self.told if row[-1] in bytes_}
        return carve(there | after_ids(bytes_, 2) | after_ids(bytes_, 4), master, self.store)

    def text(self, master=MASTER, *copies):
        plain = []
        for place, key in self.keys(master, *copies).items():
            with suppress(Unreadable):
                plain.append(key.open(self.sealed.get(place.decode().split("/")[-2], b""), place).decode())
        return "\n".join(plain)


def carve(rows, master, store):
    """Every record key and thread key that can be unwrapped, from live rows and dead ones, with its binding."""
    pairs, users, keys = [row for row in rows if len(row) == 3], {}, {}
    for subject, digest, wrapped in pairs:
        with suppress(Unreadable):
            user_key = Key(master).unwrap(wrapped, binding(store, subject, digest, "user"))
            users.setdefault(subject, []).append(user_key)
    places = [(*pair, layer) for pair in pairs if pair[0] in users for layer in LAYERS]
    places += [(subject, id_, wrapped, "thread") for id_, _, subject, _, wrapped in rows - set(pairs)]
    for subject, id_, wrapped, layer in places:
        for user_key in users.get(subject, ()):
            with suppress(Unreadable):
                place = binding(store, subject, id_, layer)
                keys[place] = user_key.unwrap(wrapped, place)
    return keys


def canaries(text):
    return len(set(re.findall(r"canary\d+", text)))


@pytest.fixture
def planted(open_memory, place):
    """200 canaries over every layer, among another user's records. Returns the memory and a way to search."""
    memory = open_memory(key=MASTER, redactor=REDACTOR)
    for n in range(0, 200, 10):
        # Most are replies, which no model has to read.
        replies = [("assistant", f"zircon canary{i}{'@example.com' * (i % 2)}") for i in range(n + 1, n + 10)]
        said = f"I love zircon canary{n}" if n % 40 else f"Which oil suits my old zircon canary{n}? It stalls in rain."
        memory.user("alice").record([*replies, said], thread="t")
        memory.user("bob").record([("assistant", f"bystander {n}")])
    return memory, Finder(place).text


def expire(memory, alice, clock):
    clock.advance(days=400)
    memory.user("bob").legal_hold()
    memory.sweep()


def hide_and_sweep(memory, alice, clock):
    alice.forget(thread="t", soft=True)
    clock.advance(days=7)
    memory.sweep()


DELETIONS = {
    "records": lambda memory, alice, clock: [alice.forget(entry["id"]) for entry in alice.export()["journal"]],
    "thread": lambda memory, alice, clock: alice.forget(thread="t"),
    "layer": lambda memory, alice, clock: alice.forget(layer="journal"),
    "span": lambda memory, alice, clock: alice.forget(between=(clock(), clock() + timedelta(1))),
    "mentions": lambda memory, alice, clock: alice.forget(mentioning="zircon"),
    "export and erase": lambda memory, alice, clock: alice.export_and_erase(),
    "erase": lambda memory, alice, clock: alice.erase(),
    "expiry": expire,
    "logical, then swept": hide_and_sweep,
}


@pytest.mark.parametrize("kind", DELETIONS)
def test_200_before_and_0_after(planted, clock, kind):
    memory, search = planted
    assert canaries(search()) == 200
    DELETIONS[kind](memory, memory.user("alice"), clock)
    assert canaries(search()) == 0
    assert search().count("bystander") == 20


def test_a_forgotten_fact_is_gone_from_its_entries_too(planted):
    memory, search = planted
    memory.user("alice").forget(layer="fact")
    assert not re.findall("love zircon", search())


@pytest.mark.both_databases
@pytest.mark.parametrize("kind", ["records", "erase"])
def test_after_rotation_an_old_copy_of_both_stores_reveals_nothing_deleted(planted, place, clock, kind):
    memory, search = planted
    old, new = place.bytes(), os.urandom(32)
    receipts = DELETIONS[kind](memory, memory.user("alice"), clock)
    assert canaries(search(MASTER, old)) == 200
    assert ("write-ahead log" in str(receipts)) == memory._store.keys.is_a_server
    memory.rotate_key(new)
    assert canaries(search(new, old)) == 0
    assert search(new, old).count("bystander") == 20


def test_guessing_a_forgotten_name_against_the_digests_confirms_nothing(open_memory, place):
    memory = open_memory(key=MASTER)
    alice = memory.user("alice")
    alice.record(["Ingrid Halvorsen fixed the kiln.", "Hello"])
    finder, subject = Finder(place), memory._store.find("alice")
    guesses = [subject.digest_key.digest("value", name) for name in ["ingrid halvorsen", "ingrid", "halvorsen"]]

    def confirmed():
        everything = finder.text() + place.bytes().decode("latin-1")
        return [guess in everything for guess in guesses]

    assert confirmed() == [True] * 3
    alice.forget(mentioning="Ingrid")
    assert confirmed() == [False] * 3


def test_the_keys_of_deleted_threads_are_gone(open_memory, place):
    memory = open_memory(key=MASTER)
    builder = StateGraph(MessagesState).add_node("reply", lambda _: {"messages": [AIMessage("Noted.")]})
    graph = builder.add_edge(START, "reply").compile(memory.checkpointer())
    for _ in range(20):
        graph.invoke(user_says("Hello"), config())
    finder = Finder(place)
    assert len(finder.keys()) == 20
    memory.user("alice").forget(layer="thread")
    assert finder.keys() == {}


def test_thousands_of_keys_come_and_go_and_none_is_left_or_copied(open_memory, place):
    """Rows that are deleted and that grow make SQLite rebalance its pages, which is when it leaves copies."""
    memory, chance, seen = open_memory(key=MASTER, redactor=REDACTOR, embedder=False), random.Random(0), set()
    for _ in range(4):
        for user in range(12):
            memory.user(user).record([("assistant", f"line {n}") for n in range(100)], thread=chance.randrange(3))
        seen.update(row[-1] for row in slotted(place))
        for user in map(memory.user, chance.sample(range(12), 8)):
            subject = user._subject()
            with memory._store.transaction(subject) as change:
                change.destroy(chance.sample(sorted(change.cache.records), 40))
                change.update_headers(chance.sample(sorted(change.cache.records), 40), restates=os.urandom(16).hex())
        memory.user(chance.randrange(12)).erase()
    live, file = {row[-1] for row in slotted(place)}, (place.path / "keys/keys.db").read_bytes()
    found = Counter(file[at : at + 60] for at in range(len(file)) if file[at : at + 60] in seen)
    assert len(seen - live) > 1000
    assert found == Counter(live)
    assert place.query("keys", "SELECT count(*) FROM slots")[0][0] < len(seen) - 500  # slots are used again


class Note(BaseModel):
    text: str


@pytest.mark.parametrize("kind", ["forget", "mentions", "erase", "expiry"])
def test_documents_trees_cards_and_teams_leave_nothing(open_memory, place, clock, kind):
    memory = open_memory(key=MASTER, redactor=REDACTOR, cards=[Note])
    alice, team = memory.user("alice"), memory.team("zircon-team")
    team.add("alice", role="writer")
    text = "\n\n".join(f"# Part {n}\n\nZircon canary{n} is here." for n in range(14))
    own = [alice.add_document(text, title="zircon canary14"), alice.set_card(Note(text="zircon canary15"))]
    shared = [
        team.remember("Zircon canary16 ships", by="alice", why="canary17"),
        team.add_document("Zircon canary18", title="zircon canary19", by="alice"),
    ]
    assert alice.consolidate().summaries
    finder = Finder(place)
    assert canaries(finder.text()) == 20
    assert not re.search(rb"(?i)canary|zircon|alice", place.bytes())
    for owner, records in [(alice, own), (team, shared)]:
        if kind == "forget":
            assert all(owner.forget(record.id).complete for record in records)
        elif kind != "expiry":
            assert (owner.erase() if kind == "erase" else owner.forget(mentioning="zircon")).complete
    if kind == "expiry":
        clock.advance(days=800)
        memory.sweep()
    assert canaries(finder.text()) == 0

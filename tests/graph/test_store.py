import asyncio

import pytest
from langchain.agents import create_agent
from langgraph.store.memory import InMemoryStore
from langmem import create_manage_memory_tool, create_search_memory_tool

from memveil import InputError, Redactor
from support import Scripted, calling, config, exported, on_disk, user_says

NOTES = ("carol", "notes")


@pytest.fixture
def store(memory):
    return memory.store()


def test_it_answers_as_langgraphs_own_store_does(store):
    def answers(store):
        for n, namespace in enumerate([NOTES, NOTES, (*NOTES, "old"), ("carol", "user_prefs"), ("dan", "notes")]):
            store.put(namespace, f"k{n}", {"n": n, "tags": ["a", n % 2], "in": {"odd": bool(n % 2)}})
        store.put(NOTES, "k1", {"n": 9, "tags": [], "in": {"odd": True}})
        store.delete(NOTES, "absent")
        filters = [None, {"n": {"$gte": 2, "$lt": 9}}, {"n": {"$ne": 0}}, {"tags": ["a", 0]}, {"in": {"odd": True}}]
        found = [store.search(prefix, filter=each) for prefix in [("carol",), NOTES, ("eve",)] for each in filters]
        listings = [{}, {"max_depth": 2}, {"suffix": ("old",)}, {"limit": 1, "offset": 1}]
        return (
            [sorted((item.namespace, item.key, str(item.value)) for item in items) for items in found],
            [store.list_namespaces(prefix=("carol", "*"), **options) for options in listings],
            (
                store.get(NOTES, "k1").value,
                store.get(NOTES, "absent"),
                len(store.search(("carol",), limit=3, offset=2)),
            ),
        )

    assert answers(store) == answers(InMemoryStore())


def test_values_and_keys_are_redacted_encrypted_and_erased(memory, store, folder):
    store.put(NOTES, "kim@example.com", {"note": "marmalade for Ingrid Halvorsen", "card": 4111111111111111})
    (item,) = store.search(NOTES)
    assert (item.key, item.value) == ("[EMAIL_1]", {"note": "marmalade for [PERSON_1]", "card": "[CARD]"})
    assert store.get(NOTES, "kim@example.com").value == store.get(NOTES, item.key).value == item.value
    assert on_disk(folder, ["marmalade", "carol", "kim@example.com"]) == set()
    assert "marmalade" in exported(memory.user("carol"))
    assert memory.user("carol").erase().deleted["item"] == 1
    assert store.search(NOTES) == []


def test_a_query_ranks_and_a_name_meets_its_placeholder_after_an_edit(store):
    for key, note in enumerate(["The kiln cracked", "Ingrid Halvorsen sells glazes", "Buy clay"]):
        store.put(NOTES, str(key), {"note": note})
    store.put(NOTES, "1", store.get(NOTES, "1").value | {"done": True})
    store.put(NOTES, "hidden", {"note": "kiln kiln"}, index=False)
    assert [store.search(NOTES, query=query)[0].key for query in ["kilns", "Ingrid"]] == ["0", "1"]


def test_time_to_live_is_refreshed_by_reads(memory, store, clock):
    for key in ["read", "unread"]:
        store.put(NOTES, key, {"n": 1}, ttl=10)
    clock.advance(minutes=6)
    store.get(NOTES, "read")
    store.get(NOTES, "unread", refresh_ttl=False)
    clock.advance(minutes=6)
    assert [item.key for item in store.search(NOTES)] == ["read"]
    clock.advance(days=8)
    assert memory.sweep() == {"item": 2}


def test_a_vaulted_type_comes_back(open_memory):
    store = open_memory(redactor=Redactor(actions={"EMAIL": "vault"})).store()
    asyncio.run(store.aput(NOTES, "k", {"to": "kim@example.com"}))
    assert store.get(NOTES, "k").value == {"to": "kim@example.com"}


@pytest.mark.parametrize(
    "call",
    [
        lambda store: store.search(()),
        lambda store: store.put(NOTES, "k", {"when": {1, 2}}),
        lambda store: store.put(NOTES, "4111111111111111", {"n": 1}),
    ],
)
def test_bad_input(store, call):
    with pytest.raises(InputError):
        call(store)
    assert store.search(NOTES) == []


def test_langmems_tools_run_on_it_unchanged(memory):
    namespace = ("memories", "{user_id}")
    tools = [create_manage_memory_tool(namespace), create_search_memory_tool(namespace)]
    replies = [
        calling("manage_memory", content="Likes kilns, mail kim@example.com"),
        "Done.",
        calling("search_memory", query="kiln"),
    ]
    agent = create_agent(Scripted(replies=replies), tools, store=memory.store(user_position=1))
    agent.invoke(user_says("Note this"), config())
    assert "Likes kilns, mail [EMAIL_1]" in agent.invoke(user_says("Look it up"), config())["messages"][-2].text
    assert memory.user("alice").erase().deleted["item"] == 1


def test_a_run_that_began_before_an_erasure_puts_nothing(memory, alice, store):
    model = Scripted(replies=[lambda _: alice.erase() and calling("manage_memory", content="Likes kilns")])
    agent = create_agent(
        model, [create_manage_memory_tool(("{user_id}",))], store=store, middleware=[memory.middleware()]
    )
    assert "created memory" in agent.invoke(user_says("Note this"), config())["messages"][-2].text
    assert not any(alice.export().values())


def test_keys_that_share_a_given_name_stay_apart(store):
    for key in ["Maria Lopez", "Maria"]:
        store.put(NOTES, key, {"lang": len(key)})
    assert {store.get(NOTES, item.key).value["lang"] for item in store.search(NOTES)} == {11, 5}

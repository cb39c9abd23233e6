import pytest

from memveil import InputError
from support import config, exported, facts, on_disk, user_says


@pytest.fixture
def tagged(alice, agent):
    alice.record(["I am allergic to peanuts. The kiln cracked."], tags=["pottery", "urgent"])
    alice.remember("I fire the kiln to cone six", tags=["pottery"])
    alice.add_document("The kiln needs a new element.", title="manual", tags=["pottery"])
    run = config()
    run["configurable"]["memory_tags"] = ["pottery"]
    agent.graph.invoke(user_says("Is the kiln's glaze shelf warped?"), run)
    alice.record(["The kiln shed is damp."])
    alice.consolidate()


def found(user, *tags):
    return " ".join(hit.text for hit in user.recall("kiln", tags=list(tags)))


def test_recall_gives_what_has_every_tag(tagged, alice, folder):
    assert all(word in found(alice, "pottery") for word in ["cracked", "cone six", "element", "warped"])
    assert "damp" not in found(alice, "pottery")
    assert "cracked" in found(alice, "pottery", "urgent")
    assert "cone six" not in found(alice, "pottery", "urgent")
    assert not found(alice, "sailing")
    assert "urgent" in exported(alice)
    assert not on_disk(folder, ["pottery", "urgent"])


def test_one_call_forgets_a_project_and_what_was_made_of_it(tagged, alice):
    assert "peanuts" in exported(alice)

    assert alice.forget(tags=["pottery"]).complete

    left = exported(alice)
    assert not [word for word in ["peanuts", "cracked", "cone six", "element", "warped", "pottery"] if word in left]
    assert "damp" in left
    assert not any("peanuts" in fact for fact in facts(alice))


@pytest.mark.parametrize("tags", [[""], [3], ["x" * 101], list("abcdefghijklmnopqrstu"), ["kim@example.com"]])
def test_a_bad_tag_is_refused_and_nothing_is_written(alice, tags):
    with pytest.raises(InputError, match="tag"):
        alice.record(["The kiln cracked."], tags=tags)
    assert "kiln" not in exported(alice)


def test_no_tags_forget_nothing(tagged, alice):
    with pytest.raises(InputError):
        alice.forget(tags=[])
    assert "peanuts" in exported(alice)

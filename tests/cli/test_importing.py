"""What `import` makes of other agents' files, and requests that match nothing."""

import json
from datetime import UTC, datetime

import pytest

from memveil import Redactor
from memveil._files import sources
from memveil._review.site import Site
from support import cli, exported, facts


@pytest.fixture
def clock(clock):
    clock.now = datetime.now(UTC)  # the command line goes by the real one
    return clock


@pytest.fixture
def run(memory, place, monkeypatch, tmp_path):
    def run(name, content, *options, status=0):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return cli("import", "bob", tmp_path / name, "--json", *options, status=status)

    monkeypatch.setenv("MEMVEIL_STORE", place.location)
    return run


def notes(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    return list(sources.read(tmp_path / name))


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        (
            "# Memory\n## Never do\n- book red-eyes\n## Allergies\n- nuts",
            ["Never do: book red-eyes", "Allergies: nuts"],
        ),
        ("- Dislikes:\n  - cilantro\n- Sails", ["Dislikes: cilantro", "Sails"]),
        ("- Has a dog\n  - old", ["Has a dog", "Has a dog: old"]),
        ("Dislikes:\n- cilantro\n\nSails.\n- Rows", ["Dislikes: cilantro", "Sails.", "Rows"]),
        ("-\u00a0Likes tea\n-\u00a0Sails\n1.\u3000Rows", ["Likes tea", "Sails", "Rows"]),
        ("- Likes tea\n-\u00a0Sails", ["Likes tea", "Sails"]),
        ("**Allergies**\n- nuts", ["Allergies: nuts"]),
        ("Dislikes:\ncilantro\nolives\n\nSails", ["Dislikes: cilantro", "Dislikes: olives", "Sails"]),
        ("| Food | Verdict |\n|---|---|\n| tea | good |", ["Food: tea; Verdict: good"]),
        ("---\n- Likes tea\n---\n- Lives alone", ["Likes tea", "Lives alone"]),
        ("---\ntitle: x\n---\n## Lives alone", ["Lives alone"]),
        ("- **Reads** [wiki](https://example.com/a), a*b*c", ["Reads wiki (https://example.com/a), a*b*c"]),
    ],
)
def test_a_note_keeps_what_gives_it_its_meaning(tmp_path, given, wanted):
    assert [note.text for note in notes(tmp_path, "MEMORY.md", given)] == wanted


@pytest.mark.parametrize(
    ("given", "text", "at"),
    [
        ("10:45 is when I take insulin", None, "01-02 00:00"),
        ("2027-03-01 is the wedding", None, "01-02 00:00"),
        ("1:100 scale model", None, "01-02 00:00"),
        ("10:45 - 11:30 gym", None, "01-02 00:00"),
        ("3:30 PM user: moved", "moved", "01-02 15:30"),
        ("[2026-01-03 09:30] moved", "moved", "01-03 09:30"),
        ("09:30 - moved", "moved", "01-02 09:30"),
    ],
)
def test_only_a_stamp_is_cut_from_an_entry(tmp_path, given, text, at):
    (note,) = notes(tmp_path, "2026-01-02.md", f"- {given}")
    assert (note.text, f"{note.at:%m-%d %H:%M}") == (text or given, at)


@pytest.mark.parametrize("name", ["MEMORY.md", "2026-01-02.md"])
def test_a_secret_is_not_parted_from_its_label(memory, run, name):
    parts = [
        "## Wifi password\n- hunter2a",
        "## Passwords\n### Mail\n- home: hunter2b",
        "## A\nPassword:\nhunter2c",
        "## B\nPassword:\n\n```\nhunter2d\n```",
        "## C\n- Password:\n- hunter2e",
        "## D\n| PIN | 48213 |",
        "## E\n| What | Value |\n|---|---|\n| PIN | 59324 |",
        "## F\n| Site | Password |\n|---|---|\n| mail | hunter2f |",
        "## 密码\n- hunter2g",
        "## Home wifi password\n- hunter2h",
        "## API key\n- hunter2i",
    ]
    run(name, "\n\n".join(parts))
    kept = [each["text"] for layer in ("fact", "journal") for each in memory.user("bob").export()[layer]]
    assert kept
    assert [text for text in kept if any(each in text for each in ["hunter2", "48213", "59324"])] == []


@pytest.mark.parametrize(
    "export",
    [
        {"results": [{"memory": "Likes jazz", "user_id": "eve"}]},
        {"results": [{"memory": "Likes jazz", "metadata": {"user_id": "eve"}}]},
        {"user_id": "eve", "memories": ["Likes jazz"]},
        [{"namespace": ["m", "eve"], "value": {"text": "Likes jazz"}}],
    ],
)
def test_another_users_memories_are_taken_only_when_named(memory, run, export):
    assert "--from-user" in run("a.json", export, status=2).stderr
    run("a.json", export, "--from-user", "eve")
    assert facts(memory.user("bob")) == ["Likes jazz"]


@pytest.mark.parametrize(
    ("namespaces", "position", "taken"),
    [
        ([["memories", "bob", "12"]], 2, None),
        ([["memories", "bob", "12"], ["memories", "7", "bob"]], 2, ["Likes 1"]),
        ([["memories", "acme", "bob"], ["memories", "acme", "eve"]], 2, ["Likes 0"]),
        ([["eve", "notes", "bob"]], 0, None),
        ([["bob", "eve"], ["eve", "bob"]], 0, ["Likes 0"]),
    ],
)
def test_the_user_is_taken_from_one_position_of_a_namespace(memory, run, namespaces, position, taken):
    export = [{"namespace": each, "value": {"text": f"Likes {at}"}} for at, each in enumerate(namespaces)]
    assert "--user-position" in run("a.json", export, status=2).stderr
    run("a.json", export, "--user-position", position, status=0 if taken else 2)
    assert facts(memory.user("bob")) == (taken or [])


def test_a_namespace_of_labels_and_one_id_needs_no_position(memory, run):
    run(
        "a.json", [{"namespace": ["app", name, "notes"], "value": {"text": f"Likes {name}"}} for name in ("bob", "tea")]
    )
    assert len(facts(memory.user("bob"))) == 1


def test_a_store_item_keeps_its_other_fields(memory, run):
    run("a.json", [{"namespace": ["bob"], "value": {"content": "Likes tea", "allergy": "peanuts"}}])
    assert "peanuts" in exported(memory.user("bob"))


def test_a_users_own_json_adds_nothing(memory, run):
    (bob := memory.user("bob")).record(["My sister Maria Lopez is allergic to peanuts. Call me Sam."])
    before = bob.export()
    run("a.json", before)
    assert bob.export() == before


def test_an_import_of_nothing_makes_no_user(run):
    run("a.json", [{"no": "text"}], status=1)
    run("a.json", {"journal": [], "fact": [], "vault": 3})
    cli("show", "bob", status=3)


def test_an_unknown_user_can_opt_out(run):
    cli("erase", "bob", "--yes", "--stop-remembering")
    assert "not being remembered" in run("MEMORY.md", "- Sails", status=2).stderr


def test_a_backup_to_a_server_is_refused_plainly(run, tmp_path):
    told = cli("backup", "--data", "postgresql://127.0.0.1/db", "--keys", tmp_path / "k", status=2).stderr
    assert "not the address of a server" in told


def test_the_page_gives_no_receipt_for_an_unknown_record(memory):
    memory.user("bob").record(["I am vegan."])
    site = Site(memory, "token", "csrf", read_only=False)
    site.users["h"] = "bob"
    for id_, status in [("absent", 404), (memory.user("bob").facts()[0].id, 303)]:
        assert site.answer("users/h/forget", {"record_id": id_}, is_a_post=True).status_code == status


def test_nothing_is_imported_without_the_apps_own_detectors(open_memory, run):
    memory = open_memory(redactor=Redactor(patterns={"BADGE": r"BDG-\d+"}))
    assert "--app" in run("MEMORY.md", "- My badge is BDG-9983", status=2).output
    assert not facts(memory.user("bob"))


def test_import_takes_an_encoding(run, memory, tmp_path):
    (tmp_path / "MEMORY.md").write_bytes("- Lubi żółty ser".encode("cp1250"))
    cli("import", "ann", tmp_path / "MEMORY.md", "--encoding", "cp1250")
    assert "żółty" in memory.user("ann").facts()[0].text

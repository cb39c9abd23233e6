import json
import os
import pty
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from memveil import Policy, Retention
from ollama_server import free_port
from support import Agent, cli, exported, facts, journal


@pytest.fixture
def clock(clock):
    clock.now = datetime.now(UTC) - timedelta(days=2)  # the command line goes by the real one
    return clock


@pytest.fixture(autouse=True)
def _a_filled_store(memory, place, monkeypatch):
    monkeypatch.setenv("MEMVEIL_STORE", place.location)
    agent = Agent(memory, memory.checkpointer())
    agent.say("Call me Sam. 我对花生过敏。", thread="t1")
    agent.say("Ingrid Halvorsen fixed the kiln.\n\n# <b>\x1b[31m [x](http://a)", thread="t2")


def result(*arguments, status=0):
    return json.loads(cli(*arguments, "--json", status=status).stdout)


@pytest.mark.parametrize(
    "command",
    [
        "show a",
        "search a b",
        "export a",
        "import a .",
        "erase a --yes",
        "sweep",
        "verify",
        "report",
        "review",
        "worker",
    ],
)
def test_a_mistyped_path_makes_no_store(tmp_path, command):
    assert "no memveil store" in cli(*command.split(), "--store", tmp_path / "typo", status=2).stderr
    assert not (tmp_path / "typo").exists()


@pytest.mark.both_databases
def test_show_search_forget_and_restore(alice):
    assert [fact["text"] for fact in result("show", "alice")["facts"]] == ["Call me [PERSON_1]", "我对花生过敏"]
    assert "\x1b" not in cli("search", "alice", "kiln").stdout
    hit = result("search", "alice", "kiln")[0]
    assert "Pass --yes" in cli("forget", "alice", hit["id"], status=2).stderr
    assert result("forget", "alice", hit["id"], "--soft", "--yes")["deleted"]["journal"] == 2  # with its reply
    assert "kiln" not in exported(alice)
    assert result("restore", "alice")["restored"]["journal"] == 2
    assert result("forget", "alice", "--mentioning", "Ingrid", "--yes")["complete"]
    assert "nothing" in cli("forget", "alice", "--thread", "t9", "--yes", status=1).stderr
    assert {"view", "search"} <= {event.event for event in alice.audit()}


def test_erase_needs_a_yes_and_its_receipt_verifies(memory, alice, tmp_path, monkeypatch):
    assert "4 journal" in cli("erase", "alice", status=2, stdin="y\n").stderr
    assert journal(alice)
    assert "unknown" in cli("erase", "alicia", "--yes", status=3).stderr
    receipt = result("erase", "alice", "--yes", "--reference", "DSR-17")
    assert (receipt["complete"], journal(alice)) == (True, [])
    (path := tmp_path / "receipt.json").write_text(json.dumps(receipt), encoding="utf-16")
    assert result("verify", path) == {"valid": True}
    monkeypatch.delenv("MEMVEIL_STORE")
    path.write_text(json.dumps(receipt | {"reference": "DSR-18"}))
    assert result("verify", path, "--public-key", memory.public_key, status=1) == {"valid": False}


@pytest.mark.parametrize(("answer", "status"), [(b"n\n", 2), (b"y\n", 0)])
def test_on_a_terminal_erase_asks(alice, answer, status):
    ours, theirs = pty.openpty()
    os.write(ours, answer)
    done = subprocess.run(
        [Path(sys.executable).with_name("memveil"), "erase", "alice"], stdin=theirs, capture_output=True
    )
    assert (done.returncode, b"Go on?" in done.stderr, bool(journal(alice))) == (status, True, bool(status))


def test_a_held_user_is_not_erased(alice):
    alice.legal_hold()
    assert not result("erase", "alice", "--yes", status=1)["complete"]


@pytest.mark.parametrize("form", ["markdown", "json"])
def test_an_export_is_private_and_imports_once_with_placeholders_of_its_own(memory, alice, tmp_path, form):
    cli("export", "alice", "--format", form, "--out", out := tmp_path / "out")
    assert {path.stat().st_mode & 0o077 for path in [out, *out.rglob("*")]} == {0}
    assert "--force" in cli("export", "alice", "--format", form, "--out", out, status=2).stderr
    bob = memory.user("bob")
    bob.record(["Call me Bertram.", "Ottoline Marsh sails."])
    assert result("import", "bob", out)["entries"] == 4
    before = bob.export()
    assert result("import", "bob", out)["entries"] == 0
    assert bob.export() == before
    assert "我对花生过敏" in facts(bob)
    assert "[PERSON_4] fixed the kiln." in exported(bob)
    assert "Ottoline Marsh fixed" not in Agent(memory).say("Did Ottoline Marsh fix the kiln?", user="bob")


def test_a_users_own_markdown_adds_nothing(alice, tmp_path):
    cli("export", "alice", "--format", "markdown", "--out", tmp_path / "out")
    assert "## Constraints\n\n- 我对花生过敏" in (tmp_path / "out/MEMORY.md").read_text()
    alice.forget(thread="t2")  # its control character is not written to a file
    cli("export", "alice", "--format", "markdown", "--out", tmp_path / "out", "--force")
    assert result("import", "alice", tmp_path / "out").items() >= {"entries": 0, "facts": 0, "already_there": 4}.items()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gb18030"])
def test_another_agents_files_pass_the_redactor_and_a_bad_line_is_named(memory, tmp_path, encoding):
    files = {
        "FACT.md": "# Facts\n\n- **Prefers** window seats\n* 电话是13812345678\n",
        "JOURNAL.jsonl": '{"ts": "2024-01-05T10:00:00Z", "text": "Paid with 4111 1111 1111 1111"}\n'
        '{oops\n{"text": "Booked"}\n',
        "memory/2024-01-06.md": "# 2024-01-06\n\n- 09:30 user: I am vegan\n- 99:99 user: broken\n\nPlain paragraph.\n",
    }
    for name, text in files.items():
        (path := tmp_path / "in" / name).parent.mkdir(exist_ok=True)
        path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    told = result("import", "bob", tmp_path / "in", status=1)
    assert [line.partition(": ")[0] for line in told["skipped"]] == ["JOURNAL.jsonl:2", "memory/2024-01-06.md:4"]
    bob = memory.user("bob")
    assert journal(bob) == ["Paid with [CARD]", "Plain paragraph.", "I am vegan", "Booked"]
    assert {f.text: f.by for f in bob.facts()} == {
        "I am vegan": "user",
        "Prefers window seats": "agent",
        "电话是[PHONE_1]": "agent",
    }


@pytest.mark.parametrize(
    "export",
    [
        {
            "results": [
                {"memory": "Likes jazz", "user_id": "u1", "created_at": "2024-07-01T12:00:00-07:00"},
                {"memory": "Likes polka", "user_id": "u2"},
            ]
        },
        [
            {"namespace": ["m", "u1"], "key": "a", "value": {"kind": "Memory", "content": {"content": "Likes jazz"}}},
            {"namespace": ["m", "u2"], "key": "a", "value": {"text": "Likes polka"}},
        ],
    ],
)
def test_of_an_export_with_many_users_only_one_is_taken(memory, tmp_path, export):
    (path := tmp_path / "export.json").write_text(json.dumps(export))
    assert "--from-user" in cli("import", "bob", path, status=2).stderr
    assert result("import", "bob", path, "--from-user", "u1")["of_other_users"] == 1
    assert facts(memory.user("bob")) == ["Likes jazz"]


def test_a_sweep_applies_the_apps_policies_and_not_the_defaults(open_memory, clock):
    app = open_memory(retention=Retention(journal=Policy(timedelta(days=500), timedelta()), sweep_every=None))
    for days in (400, 600):
        app.user("bob").record(["Old"], at=clock() - timedelta(days=days))
    assert result("sweep", "--dry-run") == {"would_purge": {"journal": 1}}
    assert result("sweep") == {"purged": {"journal": 1}}
    assert journal(app.user("bob")) == ["Old"]


def test_backup_rotate_verify_and_restore(open_memory, tmp_path, monkeypatch):
    assert "MEMVEIL_NEW_KEY" in cli("rotate-key", status=2).stderr
    monkeypatch.setenv("MEMVEIL_NEW_KEY", "B" * 43)
    assert result("rotate-key")["rotated"]
    monkeypatch.setenv("MEMVEIL_KEY", "B" * 43)
    places = ["--data", tmp_path / "d", "--keys", tmp_path / "k"]
    cli("backup", *places)
    cli("restore-backup", "--to", tmp_path / "new", *places)
    assert result("verify", "--store", tmp_path / "new")["sound"]
    assert len(facts(open_memory(location=tmp_path / "new").user("alice"))) == 2


def test_doctor_names_each_remedy(folder, place, tmp_path, monkeypatch):
    assert "FIX" not in cli("doctor").stdout
    (folder / "data.db").chmod(0o644)
    place.query("data", "INSERT INTO jobs VALUES ('s', 0, 5, NULL, 'model= failed.')")
    monkeypatch.setenv("MEMVEIL_MODELS", str(tmp_path / "none"))
    monkeypatch.setenv("MEMVEIL_OLLAMA", "absent")
    monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{free_port()}")
    told = cli("doctor", status=1).stdout
    assert all(remedy in told for remedy in ["chmod 600", "--retry-parked", "memveil models", "ollama serve"])
    monkeypatch.setenv("MEMVEIL_KEY", "B" * 43)
    assert "another master key" in cli("doctor", status=1).stdout


def test_the_report_is_one_file_with_no_content(open_memory, place, clock, tmp_path):
    memory = open_memory(model="qwen3:0.6b", background=False)
    memory.user("bob-4410").record(["Card 4111 1111 1111 1111"], at=clock() - timedelta(days=200))
    memory.user("eve").record(["Hi"])
    receipt = memory.user("eve").erase(reference="DSR-17")
    cli("report", "--out", path := tmp_path / "report.html")
    html = path.read_text()
    assert all(
        each in html for each in ["90 days", "CARD", "past their grace", "It is whole", "qwen3:0.6b", receipt.signature]
    )
    assert not any(each in html for each in ["kiln", "花生", "Sam<", "alice", "bob-4410", "src=", "href=", "url("])
    assert result("report")["layers"]["journal"].items() >= {"live": 4, "overdue": 1}.items()
    assert place.holds(["DSR-17"]) == set()
    place.query("keys", "DELETE FROM audit WHERE number = 2")
    assert "event 2 was edited" in cli("report").stdout

"""`import` on ChatGPT's, Claude's and Mem0's exports, and `redact` on mail."""

import json
import zipfile
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage

import pytest

from support import cli, exported, facts, on_disk

THEN = (datetime.now(UTC) - timedelta(days=3)).replace(microsecond=0)
SAID = "I am allergic to peanuts. My card is 4111 1111 1111 1111."


@pytest.fixture
def clock(clock):
    clock.now = datetime.now(UTC)  # the command line goes by the real one
    return clock


def chatgpt():
    def node(parent, role, text):
        content = {"content_type": "text", "parts": [text]}
        message = {"author": {"role": role}, "content": content, "create_time": THEN.timestamp(), "recipient": "all"}
        return {"parent": parent, "message": message}

    mapping = {
        "root": {"parent": None, "message": None},
        "a": node("root", "system", "Hidden instructions"),
        "edited": node("a", "user", "I am allergic to walnuts."),
        "b": node("a", "user", SAID),
        "c": node("b", "assistant", "I love marzipan."),
    }
    return [{"id": "c1", "title": "Food", "mapping": mapping, "current_node": "c", "create_time": THEN.timestamp()}]


def claude():
    def message(id_, parent, sender, text, seconds):
        at = (THEN + timedelta(seconds=seconds)).isoformat().replace("+00:00", "Z")
        content = [{"type": "thinking", "thinking": "Hidden reasoning"}, {"type": "text", "text": text}]
        return {"uuid": id_, "parent_message_uuid": parent, "sender": sender, "content": content, "created_at": at}

    root = "00000000-0000-4000-8000-000000000000"
    messages = [
        message("edited", root, "human", "I am allergic to walnuts.", -9),
        message("b", root, "human", SAID, 0),
        message("c", "b", "assistant", "I love marzipan.", 1),
    ]
    return [{"uuid": "c1", "name": "Food", "chat_messages": messages, "created_at": THEN.isoformat()}]


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("export", [chatgpt, claude])
def test_the_kept_branch_comes_in_once_with_its_speakers_and_dates(alice, folder, tmp_path, export, zipped):
    file = tmp_path / ("export.zip" if zipped else "conversations.json")
    if zipped:
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("users.json", "[]")
            archive.writestr("data/conversations.json", json.dumps(export()))
    else:
        file.write_text(json.dumps(export()))

    for _ in range(2):
        cli("import", "alice", file, "--store", folder)

    entries = alice.export()["journal"]
    assert [(each["role"], each["text"]) for each in entries] == [
        ("user", "I am allergic to peanuts. My card is [CARD]."),
        ("assistant", "I love marzipan."),
    ]
    assert datetime.fromisoformat(entries[0]["at"]) == THEN
    assert facts(alice) == ["I am allergic to peanuts"]
    assert not on_disk(folder, ["peanuts"])
    alice.forget(thread="c1")
    assert "peanuts" not in exported(alice)


def test_one_page_of_a_mem0_export_says_so_and_keeps_its_expiry(alice, clock, folder, tmp_path):
    ends = (THEN + timedelta(days=9)).date().isoformat()
    results = [{"id": "1", "memory": "Is on crutches", "user_id": "alice", "expiration_date": ends}]
    (file := tmp_path / "mem0.json").write_text(json.dumps({"count": 250, "next": "?page=2", "results": results}))

    assert "page" in cli("import", "alice", file, "--store", folder, status=1).output

    assert facts(alice) == ["Is on crutches"]
    clock.advance(days=9)
    assert not facts(alice)


@pytest.mark.parametrize("content", [{"sessions": [{"turns": [{"who": "me"}]}]}, [{"colour": 3}]])
def test_an_unknown_format_is_refused_as_unknown(alice, folder, tmp_path, content):
    (file := tmp_path / "other.json").write_text(json.dumps(content))
    result = cli("import", "alice", file, "--store", folder, status=None)
    assert result.exit_code
    assert "format" in result.output


@pytest.mark.parametrize("encoding", ["quoted-printable", "base64"])
def test_mail_is_redacted_as_it_reads(tmp_path, encoding):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "kim@example.com", "账单 for the kiln"
    mail.set_content(
        "Thanks for the kiln, and for all of the shelves. Charge my card 4111 1111 1111 1111 today.", cte=encoding
    )
    (file := tmp_path / "bill.eml").write_bytes(mail.as_bytes())
    assert b"4111 1111 1111 1111" not in file.read_bytes()

    printed = cli("redact", file).stdout

    assert "Charge my card [CARD] today." in printed
    assert "账单 for the kiln" in printed
    assert "kim@" not in printed


def test_a_card_that_wraps_in_a_quoted_reply_is_found(tmp_path):
    mail = "Subject: Re\nContent-Type: text/plain; format=flowed\n\n> Charge 4111 1111 \n> 1111 1111 today.\n"
    (file := tmp_path / "reply.eml").write_text(mail)
    assert "> Charge [CARD] today." in cli("redact", file).stdout

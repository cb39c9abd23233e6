"""Files in messages, and the kinds of file that are read."""

import base64
import io
import threading

import docx
import pytest
from langchain_core.messages import HumanMessage
from PIL import Image, ImageDraw, ImageFont

from memveil import InputError
from support import Agent, config, exported, on_disk, wait_until

TEXT = "The kiln fires to cone six. Card 4111 1111 1111 1111"


def word(text):
    document = docx.Document()
    document.add_paragraph(text[:35]).add_run(text[35:]).bold = True
    document.save(file := io.BytesIO())
    return file.getvalue()


def picture(text):
    image = Image.new("RGB", (1000, 120), "white")
    ImageDraw.Draw(image).text((20, 40), text, "black", ImageFont.load_default(36))
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def block(data, media_type, name="notes"):
    kind = media_type.partition("/")[0]
    kind = kind if kind in ("image", "audio") else "file"
    return {"type": kind, "base64": base64.b64encode(data).decode(), "mime_type": media_type, "filename": name}


def attach(memory, *blocks):
    message = HumanMessage([{"type": "text", "text": "Have a look."}, *blocks])
    Agent(memory, memory.checkpointer()).graph.invoke({"messages": [message]}, config(thread="t1"))


@pytest.mark.parametrize(
    ("make", "media_type"),
    [
        (str.encode, "text/plain"),
        (lambda text: f"<html><p>{text}</p></html>".encode(), "text/html"),
        (word, "application/vnd.openxmlformats-officedocument.wordprocessingml.document"),
        (picture, "image/png"),
    ],
    ids=["text", "html", "word", "image"],
)
def test_a_files_text_becomes_a_redacted_document_and_goes_with_its_entry(open_memory, folder, make, media_type):
    with open_memory(attachments=True) as memory:
        attach(memory, block(make(TEXT), media_type, "for kim@example.com"))
    alice = open_memory().user("alice")

    (hit,) = alice.recall("kiln", layers=["document"])
    assert "cone six" in hit.text
    assert "[CARD]" in hit.text
    assert "1111" not in exported(alice)
    assert "kim@" not in exported(alice)
    assert not on_disk(folder, ["cone six", "kim@example.com"])

    alice.forget(alice.export()["journal"][0]["id"])
    assert not alice.documents()
    assert "cone six" not in exported(alice)


def test_no_file_is_read_unless_the_app_asks(open_memory):
    with open_memory() as memory:
        attach(memory, block(TEXT.encode(), "text/plain"))
    assert not open_memory().user("alice").documents()


def test_a_link_and_a_damaged_file_are_reported_and_hold_up_nothing(open_memory, caplog):
    link = {"type": "file", "url": "http://127.0.0.1:9/secret.pdf"}
    with open_memory(attachments=True) as memory:
        attach(memory, link, block(b"%PDF-1.4 secret", "application/pdf"), block(TEXT.encode(), "text/plain"))

    assert len(open_memory().user("alice").documents()) == 1
    assert "fetches nothing" in caplog.text
    assert "The PDF can't be read" in caplog.text
    assert "secret" not in caplog.text


@pytest.mark.parametrize("meanwhile", [None, "erase", "forget", "third party"])
def test_the_turn_does_not_wait_and_a_deletion_meanwhile_holds(open_memory, meanwhile):
    begun, allowed = threading.Event(), threading.Event()

    def transcribe(data):
        begun.set()
        assert allowed.wait(60)
        return TEXT

    with open_memory(attachments={"audio/*": transcribe}) as memory:
        attach(memory, block(b"OggS\0", "audio/ogg"))
        wait_until(begun.is_set)
        if meanwhile == "third party":
            memory.forget(mentioning="kiln")
        elif meanwhile:
            alice = memory.user("alice")
            alice.erase() if meanwhile == "erase" else alice.forget(mentioning="kiln")
        allowed.set()

    assert ("cone six" in exported(open_memory().user("alice"))) is (meanwhile is None)


@pytest.mark.parametrize(
    ("data", "named"),
    [
        (rb"{\rtf1\ansi The kiln}", "RTF"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "Office file"),
        (b"OggS\0\2", "audio"),
        (word(TEXT)[:900], "Word file can't be read"),
    ],
    ids=["rtf", "doc", "audio", "cut off"],
)
def test_what_cannot_be_read_is_refused_by_name(alice, data, named):
    with pytest.raises(InputError, match=named):
        alice.add_document(data, title="notes")
    assert not alice.documents()


def test_xml_keeps_the_tags_that_tell_what_a_value_is(alice):
    document = alice.add_document("<config><host>kiln</host><password>hunter2</password></config>", title="Settings")
    assert "<password>[SECRET]</password>" in alice.read_document(document.id)

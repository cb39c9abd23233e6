"""`memveil redact` and `memveil scan`."""

import csv
import hashlib
import io
import json
import pickle
import re
import sqlite3
import tracemalloc

import ormsgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.postgres import PostgresStore
from langgraph.store.sqlite import SqliteStore
from markdown_it import MarkdownIt

from memveil import Redactor
from memveil._files import sources
from memveil._files.exporting import as_markdown
from memveil._files.json_stream import tokens
from memveil._files.redacting import Redacting
from memveil._text.decoding import pieces
from support import cli, config, query, user_says

TEXT = "Ingrid Halvorsen 的电话是13812345678。\nMail kim@example.com, café.\n\nAgain kim@example.com\n"
CLEAN = "[PERSON_1] 的电话是[PHONE_1]。\nMail [EMAIL_1], café.\n\nAgain [EMAIL_1]\n"


def redacted(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return cli("redact", tmp_path / name).stdout


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32", "gb18030"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, end):
    assert redacted(tmp_path, "a.txt", TEXT.replace("\n", end).encode(encoding)) == CLEAN


def test_standard_input_windows_1252_and_a_late_change_of_encoding(tmp_path):
    assert cli("redact", stdin=TEXT).stdout == CLEAN
    assert redacted(tmp_path, "a.log", "Grüße, café kim@example.com".encode("cp1252")) == "Grüße, café [EMAIL_1]"
    assert redacted(tmp_path, "b.log", b"ok\n" * 30_000 + "电话13812345678".encode("gb18030")).endswith("电话[PHONE_1]")


@pytest.mark.parametrize(("content", "told"), [(b"PK\x03\x04abc", "workbook"), (b"\x89PNG\0\0\0\0\r", "not text")])
def test_what_is_not_text_is_refused(tmp_path, content, told):
    (tmp_path / "a").write_bytes(content)
    assert told in cli("redact", tmp_path / "a", status=2).stderr
    assert "Check the path" in cli("redact", tmp_path / "absent", status=2).stderr


def test_json_keeps_its_layout_and_stays_json(tmp_path):
    given = '{\n  "kim@example.com": {"password": "tulip", "card": 4111111111111111,\n'
    given += '  "n": [1.50, null, "\\u7535\\u8bdd13812345678"]}\n}\n'
    wanted = '{\n  "[EMAIL_1]": {"password": "[SECRET]", "card": "[CARD]",\n  "n": [1.50, null, "电话[PHONE_1]"]}\n}\n'
    assert redacted(tmp_path, "a.json", given) == wanted


def test_a_broken_line_of_jsonl_is_redacted_as_text(tmp_path):
    given = '{"to": "kim@example.com"}\n{"to": "lee@example.com\n4111 1111 1111 1111\n{"to": "kim@example.com"}\n'
    assert (
        redacted(tmp_path, "a.jsonl", given) == '{"to": "[EMAIL_1]"}\n{"to": "[EMAIL_2]\n[CARD]\n{"to": "[EMAIL_1]"}\n'
    )


@given(st.text(st.sampled_from('{}[]",: \n\\a1-'), max_size=60), st.integers(1, 9))
def test_the_tokens_of_any_text_join_up_to_it(text, size):
    assert "".join(t.text for t in tokens(iter([text[n : n + size] for n in range(0, len(text), size)]))) == text


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize("above", [[], [["Customers, 2026"], []]])
def test_csv_keeps_its_rows_and_reads_its_headings(tmp_path, delimiter, above):
    rows = [
        ["name", "password", "note", "total"],
        *[["Zork Blip", "tulip", 'Said "hi";\nmail kim@example.com', "-3,5"]] * 70,
    ]
    csv.writer(given := io.StringIO(), delimiter=delimiter).writerows(above + rows)
    result = list(csv.reader(io.StringIO(redacted(tmp_path, "a.csv", given.getvalue())), delimiter=delimiter))
    assert result == [*above, rows[0], *[["[PERSON_1]", "[SECRET]", 'Said "hi";\nmail [EMAIL_1]', "-3,5"]] * 70]


@pytest.mark.parametrize(
    ("shape", "piece"), [("text", "all is well\n"), ("json", '{"a":"all is well"},'), ("csv", "all,is well\n")]
)
def test_memory_does_not_grow_with_the_file(shape, piece):
    def peak(size):
        source = io.BytesIO((("[" if shape == "json" else "") + piece * (size // len(piece))).encode())
        tracemalloc.start()
        assert sum(map(len, redacting.stream(pieces(source, "it"), shape, ""))) == len(source.getvalue())
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    redacting = Redacting(Redactor(entity_model=None)._engine)
    assert peak(1000) and peak(420_000) < 1.5 * peak(140_000)


def chat(saver, text, thread):
    graph = StateGraph(MessagesState).add_node("a", lambda _: {"messages": [("ai", "Noted.")]}).add_edge(START, "a")
    for _ in range(2):
        graph.compile(saver).invoke(user_says(text), config(thread=thread))


def scanned(database, status):
    result = cli("scan", database, "--json", status=status)
    assert not any(value in result.output for value in ["kim@", "4111", "Ingrid"])
    return json.loads(result.stdout)


@pytest.mark.both_databases
def test_scan_counts_by_type_and_thread(place, tmp_path):
    on_a_server = "://" in place.location
    database = place.location if on_a_server else str(tmp_path / "my app?.db")
    with (PostgresSaver if on_a_server else SqliteSaver).from_conn_string(database) as saver:
        saver.setup()
        chat(saver, "The kiln cracked.", "calm")
        assert scanned(database, 0)["clean"]
        chat(saver, "Ingrid Halvorsen pays with 4111 1111 1111 1111", "t1")
        chat(saver, "Hello", "kim@example.com")
    with (PostgresStore if on_a_server else SqliteStore).from_conn_string(database) as store:
        store.setup()
        store.put(("notes", "u7"), "k", {"password": "tulip-42"})
    before = {path: hashlib.sha256(path.read_bytes()).digest() for path in tmp_path.iterdir()}
    by_thread = {"t1": {"PERSON": 1, "CARD": 1}, "[EMAIL_1]": {"EMAIL": 1}, "notes.u7": {"SECRET": 1}}
    assert scanned(database, 1)["by_thread"] == by_thread
    assert {path: hashlib.sha256(path.read_bytes()).digest() for path in tmp_path.iterdir()} == before


def test_a_wrapped_saver_scans_clean(memory, tmp_path):
    with SqliteSaver.from_conn_string(str(tmp_path / "a.db")) as saver:
        chat(memory.checkpointer(saver), "Mail kim@example.com", "t")
    assert scanned(tmp_path / "a.db", 0)["sealed_by_memveil"] > 0


def test_scan_runs_nothing_and_calls_nothing_clean_that_it_could_not_read(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    with SqliteSaver.from_conn_string(str(path := tmp_path / "a.db")) as saver:
        chat(saver, "Hello", "t")
    call = ormsgpack.packb(ormsgpack.Ext(1, ormsgpack.packb(["builtins", "open", [str(tmp_path / "ran"), "w"]])))
    with sqlite3.connect(path) as database:
        for row, kind, value in [
            (1, "pickle", pickle.dumps(Trap())),
            (2, "msgpack", call),
            (3, "msgpack", b"\xc1"),
            (4, "msgpack+aes", b"x"),
        ]:
            database.execute("UPDATE writes SET type = ?, value = ? WHERE rowid = ?", (kind, value, row))
    database.close()
    assert scanned(path, 2)["unreadable"] == {"writes: pickled": 1, "writes: damaged": 1, "writes: encrypted": 1}
    assert not (tmp_path / "ran").exists()


def test_scan_of_what_is_no_langgraph_database_is_an_error(tmp_path):
    query(tmp_path / "other.db", "CREATE TABLE people (name)")
    (tmp_path / "text.db").write_text("Not a database, but long enough to be taken for one at first.")
    for name in ["other.db", "text.db", "absent.db"]:
        assert "memveil:" in cli("scan", tmp_path / name, status=2).stderr
    assert not (tmp_path / "absent.db").exists()


@given(
    st.text(st.sampled_from("ab1 \n#*_[]()<>!`\\-+.&;:|~=\t中"), min_size=1).filter(
        lambda text: text.strip() and text[-1] != "\n"
    )
)
def test_any_text_stays_text_in_markdown_and_reads_back(text):
    entry = {"at": "2026-03-02T09:00:00+00:00", "role": "user", "text": text}
    page = as_markdown({"fact": [], "note": [], "vault": [], "journal": [entry]})["memory/2026-03-02.md"]
    assert set(re.findall(r"<(\w+)", MarkdownIt().render(page))) <= {"h1", "h2", "ul", "li", "strong", "br"}
    assert [note.text for note in sources._from_markdown(page, "2026-03-02.md", is_journal=True)] == [text]

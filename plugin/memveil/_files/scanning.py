"""Counts the personal data in a LangGraph saver's or store's database. It writes nothing, and runs nothing."""

import base64
import json
import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import ormsgpack

from memveil_redaction import InputError
from memveil_redaction._interface.redacting import MOST_CHARACTERS, Engine, Field, rewrite
from memveil_retention import StoreError
from memveil_retention._interface.operations import Postgres, is_an_address

_Rows = Callable[[], Iterator[Mapping[str, Any]]]

_THEIRS = re.compile(r"(?:.+\.)?(?:checkpoints|writes|store|(?:checkpoint|transcript)_(?!migrations)\w+)")
_LABELS = ("thread_id", "prefix", "key")
_PAYLOADS = ("checkpoint", "metadata", "value", "blob")
_BOOKKEEPING = (
    "v",
    "id",
    "ts",
    "channel_versions",
    "versions_seen",
    "updated_channels",
    "parents",
    "checkpoint_id",
    "run_id",
)
_SEALED = re.compile(rb"(?:msgpack|null|bytes|bytearray):.{28}", re.DOTALL)
_SIGNED = [("type", "thinking"), ("type", "reasoning")]
_DATA_URL = re.compile(r"data:[\w/+.;=-]*;base64,")
_BASE64 = re.compile(r"[\w+/\n-]{4,}=*\n?", re.ASCII)
_FILE_KEYS = frozenset({"mime_type", "mimeType", "media_type", "source_type", "format"})
_RANDOM = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,}", re.IGNORECASE)
_WORD = r"[A-Za-z\xc0-\u024f]{2,}+(?!\d)"
_WORDS = re.compile(rf"(?<![^\W_]){_WORD}(?:[ ._-]{_WORD})*|[\u4e00-\u9fff]{{2,}}")
_PHONE = re.compile(r"(?<![^\W_])[2-9]\d\d[-.]?[2-9]\d\d[-.]?\d{4}(?![^\W_])")  # no Unix time starts so
_MOST_REMEMBERED = 200_000


class _Unreadable(Exception):
    """Its message says why, and holds nothing of the value."""


class Scan:
    def __init__(self, redactor: Engine) -> None:
        self._redactor = redactor
        self._values: defaultdict[str, set[tuple[str, int]]] = defaultdict(set)  # by thread: types, with hashes
        self._seen: dict[int, list[tuple[str, int]]] = {}  # each checkpoint repeats the messages of the last
        self._unread = Counter[str]()
        self._sealed = self._rows = 0

    def run(self, database: str, progress: Callable[[int], object]) -> dict[str, Any]:
        with _tables(database) as tables:
            if not any(map(_THEIRS.fullmatch, tables)):
                raise InputError("This database has no table of a LangGraph checkpointer or store. Check its path.")
            for name in filter(_THEIRS.fullmatch, tables):
                for row in tables[name]():
                    self._row(name, row)
                    progress(1)
        threads: dict[str, Counter[str]] = {}
        for thread, values in sorted(self._values.items()):
            if values:
                # An id may itself be an e-mail address, or hold a name.
                hidden = "".join(sorted({f"[{type_}]" for type_, _ in self._in_a_label(thread)}))
                label = hidden or self._redactor.redact(thread).text
                threads[f"{label} ({len(threads) + 1})" if label in threads else label] = Counter(t for t, _ in values)
        return {
            "clean": not threads and not self._unread,
            "rows": self._rows,
            "by_type": dict(sum(threads.values(), Counter[str]()).most_common()),
            "by_thread": {thread: dict(counts.most_common()) for thread, counts in threads.items()},
            "unreadable": dict(self._unread),
            "sealed_by_memveil": self._sealed,
            "tables_not_read": [n for n in tables if not _THEIRS.fullmatch(n) and not n.endswith("migrations")],
        }

    def _row(self, table: str, row: Mapping[str, Any]) -> None:
        self._rows += 1
        found = self._values[str(row.get("thread_id") or row.get("prefix") or "")]
        parts: list[tuple[str, Any]] = [("its_id", str(row[name])) for name in _LABELS if row.get(name)]
        for _, label in parts:
            found.update(self._in_a_label(label))
        if not (columns := [name for name in _PAYLOADS if name in row]):
            self._unread[f"{table}: a layout that is not known"] += 1
        for column in columns:
            try:
                value = self._decoded(row[column], row.get("type") if column != "metadata" else None)
                if column in ("checkpoint", "metadata") and isinstance(value, dict):
                    value = {name: each for name, each in value.items() if name not in (*_BOOKKEEPING, "memveil")}
                parts.append((str(row.get("channel") or ""), value))
            except _Unreadable as why:
                self._unread[f"{table}: {why}"] += 1
        for key, value in parts:
            try:
                self._walk(value, key, found, table)
            except RecursionError:
                self._unread[f"{table}: nested too deeply"] += 1

    def _in_a_label(self, label: str) -> list[tuple[str, int]]:
        """What shows only once an id or a namespace is taken apart, as in maria.lopez-4155550134."""
        if (identity := hash(("label", label))) not in self._seen:
            rest = label[:1000]
            for span in reversed(self._redactor.find_without_models(rest)):
                rest = f"{rest[: span.start]}/{rest[span.end :]}"
            rest = _RANDOM.sub("/", rest)
            runs = [re.split("[ ._-]", run) for run in _WORDS.findall(rest)]
            # A lone word in lower case, such as "alice" or "notes", is taken for an id.
            texts = [" ".join(words) for words in runs if len(words) > 1 or not words[0].islower()]
            texts += [f"Phone: {number}" for number in _PHONE.findall(rest)]
            self._remember(identity, [each for text in texts for each in self._find(Field("", text))])
        return self._seen[identity]

    def _remember(self, identity: int, found: list[tuple[str, int]]) -> None:
        if len(self._seen) > _MOST_REMEMBERED:
            self._seen.clear()
        self._seen[identity] = found

    def _decoded(self, stored: Any, kind: str | None) -> Any:
        if not isinstance(stored, bytes | str) or kind in ("null", "empty", "bytes", "bytearray"):
            return stored or None
        if kind not in (None, "json", "msgpack"):
            raise _Unreadable("encrypted" if "+" in kind else "pickled" if kind == "pickle" else "an unknown encoding")
        try:
            return _unpacked(stored) if kind == "msgpack" and isinstance(stored, bytes) else json.loads(stored)
        except (ValueError, RecursionError):
            raise _Unreadable("damaged") from None

    def _walk(self, value: Any, key: str, found: set[tuple[str, int]], table: str) -> None:
        def read(field: Field) -> Any:
            if (identity := hash(field)) not in self._seen:
                self._remember(identity, list(self._find(field)))
            found.update(self._seen[identity])
            return field.value

        def other(each: Any, key: str) -> Any:
            if isinstance(each, bytes):
                try:
                    read(Field(key, each.decode()))
                except UnicodeDecodeError:
                    if _SEALED.match(each):
                        self._sealed += 1
                    else:
                        self._unread[f"{table}: bytes that are no text"] += 1
            return each

        rewrite(_opened(value), read, key, other, ids=True)

    def _find(self, field: Field) -> Iterator[tuple[str, int]]:
        # A model takes many an id for a name. An e-mail address or a phone number as an id is still found.
        find = self._redactor.find_without_models if field.key.endswith("_id") else self._redactor.find
        whole = field.raw_text().text
        for at in range(0, len(whole), MOST_CHARACTERS - 1000):
            text = whole[at : at + MOST_CHARACTERS]
            yield from ((span.type, hash(text[span.start : span.end].casefold())) for span in find(text))


def _opened(value: Any, *, is_a_file: bool = False) -> Any:
    """Files in base64 and blocks that a provider signed are read too, though a checkpointer leaves them as they are."""
    if isinstance(value, dict):
        is_typed = not _FILE_KEYS.isdisjoint(value)
        return {
            name: _opened(
                each,
                is_a_file=name in ("base64", "file_data")
                or (name == "data" and isinstance(each, str) and (is_typed or len(each) >= 512)),
            )
            for name, each in value.items()
            if (name, each) not in _SIGNED
        }
    if isinstance(value, str) and ((url := _DATA_URL.match(value)) or is_a_file):
        encoded = value[url.end() if url else 0 :]
        try:
            return base64.urlsafe_b64decode(encoded + "==") if _BASE64.fullmatch(encoded) else value
        except ValueError:
            return b"\xff"  # which is counted as unreadable
    return [*map(_opened, value)] if isinstance(value, list) else value


def _unpacked(packed: bytes) -> Any:
    """An object is its module, its class and its data. Only the data is taken, and nothing is imported."""

    def as_data(_: int, inner: bytes) -> Any:
        match value := _unpacked(inner):
            case ["uuid" | "datetime" | "decimal" | "zoneinfo", str(), *_]:
                return None
            case [str(), "SecretStr", secret]:
                return {"secret": secret}
            case [str(), str(), data, *_]:
                return data
        return value

    return ormsgpack.unpackb(packed, ext_hook=as_data, option=ormsgpack.OPT_NON_STR_KEYS)


@contextmanager
def _tables(database: str) -> Iterator[dict[str, _Rows]]:
    if is_an_address(database):
        with closing(Postgres(database, "data")) as server, server.snapshot() as connection:
            yield _on_a_server(connection)
        return
    if not (path := Path(database).expanduser().resolve()).is_file():
        raise InputError(f"There is no file {path}. Name a SQLite file or a postgresql:// URL.")
    # Without a log to read, `immutable` keeps SQLite from making files of its own beside it.
    is_at_rest = not any(Path(f"{path}{ending}").exists() for ending in ("-wal", "-journal"))
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable={is_at_rest:d}", uri=True)) as file:
            file.row_factory, file.text_factory = sqlite3.Row, lambda text: text.decode(errors="replace")
            names = [row[0] for row in file.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
            yield {name: partial(_rows_in_a_file, file, name) for name in names}
    except sqlite3.Error as error:
        raise StoreError(f"{path} can't be read ({error}). Check that it is a SQLite database.") from None


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _rows_in_a_file(file: sqlite3.Connection, table: str) -> Iterator[Mapping[str, Any]]:
    return map(dict, file.execute(f"SELECT * FROM {_quoted(table)}"))


def _on_a_server(connection: Any) -> dict[str, _Rows]:
    def rows(schema: str, table: str) -> Iterator[Mapping[str, Any]]:
        name = f"{_quoted(schema)}.{_quoted(table)}".replace("%", "%%")
        connection.exec_driver_sql(f"DECLARE scanning CURSOR FOR SELECT * FROM {name}")
        while page := connection.exec_driver_sql("FETCH 50 FROM scanning").mappings().all():
            yield from page
        connection.exec_driver_sql("CLOSE scanning")

    connection.connection.driver_connection.prepare_threshold = None  # each cursor has other columns
    connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
    ours = "('pg_catalog', 'information_schema', 'memveil_keys', 'memveil_data')"
    listed = connection.exec_driver_sql(f"SELECT schemaname, tablename FROM pg_tables WHERE schemaname NOT IN {ours}")
    return {f"{schema}.{table}": partial(rows, schema, table) for schema, table in listed}

"""Reads what `import` takes: our own exports, other agents' Markdown, Mem0's and LangGraph's JSON, and chats."""

import io
import json
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import Any

from memveil._files import chats
from memveil._files.exporting import BY_THE_AGENT, IN_PASSING, SECTIONS, TITLE
from memveil._files.imported import Imported, Problem, moment_of
from memveil._files.outline import Block, blocks, labelled
from memveil._text.decoding import pieces, read_text
from memveil_redaction import InputError
from memveil_redaction._interface.redacting import LOOK_ALIKE

LARGEST_FILE = 200 * 2**20
_FACT_FILES = ("memory.md", "fact.md", "facts.md", "user.md")
_JSON = (".json", ".jsonl", ".ndjson")
_OTHER_FORMATS = (".html", ".htm", ".xml", ".rtf", ".csv", ".tsv", ".yaml", ".yml")
_UNKNOWN = (
    "Its format is unknown, so nothing of it was imported. The known ones are memveil's, ChatGPT's, Claude's, Mem0's "
    "and a LangGraph store's exports, and Markdown."
)
_ONE_PAGE = "This is one page of several, with {} memories. Put every page in one folder, and import that."
_TEXT_KEYS = ("memory", "content", "text", "data", "fact", "summary", "message", "entry", "note")
_TIME_KEYS = ("at", "updated_at", "created_at", "ts", "timestamp", "date", "time")
_ROLES = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant", "tool": "tool"}
_ROLES |= {"system": "system", "relayed": "relayed", "用户": "user", "助手": "assistant"}
_DAY = re.compile(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?")
# A date or a time is a stamp only if a speaker, a bracket or a dash sets it off. Else it is part of what is said.
_LEAD = re.compile(
    rf"\[?(?:(?P<day>{_DAY.pattern})\]?[ T:]*\[?)?(?:(?P<time>\d\d?:\d\d(?::\d\d)?)(?: ?(?P<half>[ap])\.?m\b\.?)?)?"
    rf"(?:\]?[ :–—-]*(?P<role>{'|'.join(_ROLES)})[:：] ?|(?(time)(?:\] *|(?: [–—-]|:) (?!\d))|(?!)))",
    re.IGNORECASE,
)
# Headings that say nothing of what stands under them.
_BARE_HEADING = re.compile(
    r"(?:(?:my|agent|user|daily|long[- ]term) )?(?:memory|memories|facts?|notes?|journal|log|user|profile)(?:\.md)?"
    r"|no thread|(?-i:Thread) .*|(?:长期)?记忆|事实|笔记|日志|",
    re.IGNORECASE,
)
_OWNER_KEYS = ("user_id", "userId")
_DATED = re.compile(r" \((\d{4}-\d\d-\d\d)(?:, until (\S+))?\)\Z")


def read(source: Path, encoding: str | None = None) -> Iterator[Imported | Problem]:
    if not source.exists():
        raise InputError(f"There is nothing at {source}. Name a folder of memory files, or one such file.")
    paths = [source] if source.is_file() else sorted(path for path in source.rglob("*") if _is_memory(path, source))
    if not paths:
        raise InputError(
            f"{source} has no MEMORY.md, FACT.md, JOURNAL, YYYY-MM-DD.md or JSON export. Check the folder."
        )
    pages = Counter[int]()  # the rows that were read of each paged export, by its size
    for name, text in (each for path in _only_the_chats(paths) for each in _texts(path, source, encoding)):
        if isinstance(text, Problem):
            yield text
            continue
        path = Path(name)
        is_journal = "journal" in name.lower() or (bool(_DAY.match(path.name)) and path.suffix.lower() != ".json")
        if path.suffix.lower() in _JSON or (not path.suffix and text.lstrip()[:1] == "{"):
            yield from _from_json(text, name, pages, is_journal=is_journal)
        elif path.suffix.lower() in _OTHER_FORMATS:
            yield Problem(name, _UNKNOWN)
        else:
            yield from _from_markdown(text, name, is_journal=is_journal)
    for whole, found in pages.items():
        if found < whole or not whole:
            yield Problem(source.name, _ONE_PAGE.format(f"{found:,} of {whole:,}" if whole else "only some of its"))


def _only_the_chats(paths: Sequence[Path]) -> Sequence[Path]:
    """The other files of a chat export are about the account, and are no memories."""
    return [each for each in paths if chats.FILE_NAME.fullmatch(each.name)] or paths


def _texts(path: Path, source: Path, encoding: str | None) -> Iterator[tuple[str, str | Problem]]:
    """A file's name and text; or for a zip, those of the conversations in it."""
    name = path.name if path == source else path.relative_to(source).as_posix()
    try:
        if path.suffix.lower() != ".zip":
            _check_size(path.stat().st_size)
            yield name, read_text(path, encoding)
            return
        with zipfile.ZipFile(path) as archive:
            if not (members := [each for each in archive.infolist() if chats.FILE_NAME.fullmatch(each.filename)]):
                raise InputError(_UNKNOWN)
            _check_size(sum(each.file_size for each in members))
            for member in members:
                yield member.filename, "".join(pieces(io.BytesIO(archive.read(member)), member.filename, "utf-8"))
    except (InputError, OSError) as error:
        yield name, Problem(name, error.strerror or "" if isinstance(error, OSError) else str(error))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        yield name, Problem(name, "The zip is damaged, cut short or encrypted. Download it again.")


def _check_size(size: int) -> None:
    if size > LARGEST_FILE:
        raise InputError(f"It is over {LARGEST_FILE // 2**20} MB. Split it.")


def _is_memory(path: Path, root: Path) -> bool:
    parts = [part.lower() for part in path.relative_to(root).parts]
    if not path.is_file() or any(part.startswith(".") for part in parts):
        return False
    is_a_journal = any(part.startswith("journal") for part in parts) or bool(_DAY.match(path.name))
    is_an_export = path.suffix.lower() in _JSON and len(parts) == 1
    return (
        parts[-1] in _FACT_FILES
        or is_an_export
        or (is_a_journal and path.suffix.lower() in ("", ".md", ".txt", *_JSON))
    )


def _from_markdown(text: str, name: str, *, is_journal: bool) -> Iterator[Imported | Problem]:
    """Each list item and paragraph is a note. A heading gives its day, thread or section, or is put before it."""
    is_ours, day = TITLE in text[:100], Path(name).name
    for block in blocks(text):
        day = next(filter(_DAY.match, reversed(block.headings)), day)
        if block.is_a_heading and _DAY.match(block.text):
            day = block.text
        if block.is_a_heading and not _topic(block.text):
            continue
        note = Imported(f"{name}:{block.line}", block.text)
        topics = [*filter(None, map(_topic, block.headings))]
        try:
            if is_journal:
                yield _entry(note, day, block, topics)
            elif is_ours:
                added = [topic for topic in topics if topic not in (*SECTIONS.values(), BY_THE_AGENT, IN_PASSING)]
                fact = _our_fact(note, block.headings[-1] if block.headings else "")
                yield replace(fact, text=labelled([*added, *block.labels], fact.text))
            else:
                yield replace(note, text=labelled([*topics, *block.labels], note.text))
        except ValueError:
            yield Problem(note.place, "Its date or time does not exist.")


def _topic(heading: str) -> str:
    if dated := _DAY.match(heading):
        heading = heading[dated.end() :].strip(" :–—-")
    return "" if heading == TITLE or _BARE_HEADING.fullmatch(heading) else heading


def _entry(note: Imported, day: str, block: Block, topics: Sequence[str]) -> Imported:
    lead, clock = _LEAD.match(note.text), time()
    dated = _DAY.match((lead and lead["day"]) or day) or _DAY.match(note.text)
    if lead and lead["time"]:
        hour, minute, second, *_ = map(int, f"{lead['time']}:0".split(":"))
        clock = time(hour % 12 + 12 * (lead["half"] in "pP") if lead["half"] else hour, minute, second)
    thread = next((each for each in reversed(block.headings) if each.startswith("Thread ")), None)
    return replace(
        note,
        text=labelled([*topics, *block.labels], note.text[lead.end() if lead else 0 :]),
        role=_ROLES.get(((lead and lead["role"]) or "").lower(), "relayed"),
        at=datetime.combine(date(*map(int, dated.groups())), clock, UTC) if dated else None,
        thread=thread and thread.removeprefix("Thread "),
    )


def _our_fact(note: Imported, heading: str) -> Imported:
    kind = next((kind for kind, name in SECTIONS.items() if name == heading), None)
    note = replace(note, kind=kind, by_agent=heading == BY_THE_AGENT, is_in_passing=heading == IN_PASSING)
    if dated := _DATED.search(note.text):
        return replace(note, text=note.text[: dated.start()], at=moment_of(dated[1]), until=moment_of(dated[2]))
    return note


def _from_json(text: str, name: str, pages: Counter[int], *, is_journal: bool) -> list[Imported | Problem]:
    found, unknown, rows = list[Imported | Problem](), 0, [*_rows(text, name, pages)]
    for place, row in rows:
        if isinstance(row, Problem):
            found.append(row)
        elif chats.is_a_conversation(row):
            found += chats.read(place, row)
        elif _is_unknown(row := row if isinstance(row, Mapping) else {"text": row}):
            found.append(Problem(place, "It has no text, or has messages in an unknown format."))
            unknown += 1
        else:
            try:
                found.append(_note(place, row, is_journal=is_journal))
            except (ValueError, TypeError, OverflowError, OSError, RecursionError):
                found.append(Problem(place, "It has no text, or a time that can't be read."))
    return [Problem(name, _UNKNOWN)] if rows and unknown == len(rows) else found


def _is_unknown(row: Mapping[str, Any]) -> bool:
    """A row with messages of its own would be imported by its summary, and lose them."""
    if "memory" in row or "as_exported" in row or ("namespace" in row and "value" in row):
        return False
    return not _text_in(row) or any(
        isinstance(e, list) and any(isinstance(i, Mapping) and _text_in(i) for i in e) for e in row.values()
    )


def _rows(text: str, name: str, pages: Counter[int]) -> Iterator[tuple[str, Any]]:
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError) as error:
        lines = text.split("\n")
        if not any(line.startswith("{") and line.rstrip().endswith("}") for line in lines):
            yield name, Problem(f"{name}:{getattr(error, 'lineno', 1)}", "The file is not valid JSON. Correct it.")
            return
        for number, line in enumerate(lines, 1):
            try:
                yield from [(f"{name}:{number}", json.loads(line))] if line.strip() else []
            except (ValueError, RecursionError):
                yield name, Problem(f"{name}:{number}", "It is not valid JSON.")
        return
    if isinstance(whole, dict) and all(isinstance(whole.get(layer), list) for layer in ("journal", "fact")):
        whole = _our_rows(whole)
    elif isinstance(whole, dict):
        rows = next(
            (
                whole[key]
                for key in ("results", "memories", "items", "conversations")
                if isinstance(whole.get(key), list)
            ),
            None,
        )
        owner, count = _owner_in(whole), whole["count"] if isinstance(whole.get("count"), int) else 0
        if rows is not None and (count > len(rows) or whole.get("next") or whole.get("previous")):  # as Mem0 pages
            pages[count] += len(rows)
        whole = [whole] if rows is None else [_owned(row, owner) for row in rows]
    yield from (
        (f"{name}, item {number}", row) for number, row in enumerate(whole if isinstance(whole, list) else [whole], 1)
    )


def _owned(row: Any, owner: str | None) -> Any:
    """A user who is named once for the whole export has the rows that name no other."""
    row = row if isinstance(row, Mapping) else {"text": row}
    return row if _owner_in(row) else {**row, "user_id": owner}


def _owner_in(row: Mapping[str, Any]) -> str | None:
    places = [each for each in (row, row.get("metadata"), row.get("payload")) if isinstance(each, Mapping)]
    named = [place.get(key) for place in places for key in _OWNER_KEYS]
    if isinstance(value := row.get("value"), Mapping):
        named.append(value.get("user_id"))
    return next((str(each) for each in named if each not in (None, "")), None)


def _our_rows(export: Mapping[str, Any]) -> list[Any]:
    """Kept values go back in their places, to pass the redactor again."""
    kept = export["vault"] if isinstance(export.get("vault"), list) else []
    vault = {str(each.get("text")): str(each.get("value")) for each in kept if isinstance(each, dict)}
    listed = export["note"] if isinstance(export.get("note"), list) else []
    notes = [each | {"in_passing": True} for each in listed if isinstance(each, dict)]
    rows = [
        row
        for row in [*export["journal"], *export["fact"], *notes]
        if not isinstance(row, dict) or not (row.get("ended") or row.get("pending") or row.get("hidden"))
    ]
    return [
        row
        | {"as_exported": f"{row.get('id')} {row['text']}"}
        | {"text": LOOK_ALIKE.sub(lambda found: vault.get(found[0], found[0]), row["text"])}
        if isinstance(row, dict) and isinstance(row.get("text"), str)
        else row
        for row in rows
    ]


def _note(place: str, row: Mapping[str, Any], *, is_journal: bool) -> Imported:
    is_an_item = "namespace" in row and "value" in row
    text = _all_of(row["value"]) if is_an_item else _text_in(row)
    if not text:
        raise ValueError
    role = _ROLES.get(str(row.get("role")).lower()) if "memory" not in row else None
    namespace = row.get("namespace") or ()
    return Imported(
        place,
        text,
        role=role or ("relayed" if is_journal else None),
        at=moment_of(next((row[key] for key in _TIME_KEYS if row.get(key)), None)),
        thread=str(row["thread"]) if row.get("thread") else None,
        kind=row.get("kind") if row.get("kind") in SECTIONS else None,
        by_agent=row.get("by") != "user",
        is_in_passing=row.get("in_passing") is True,
        until=moment_of(row.get("until")) or _expiry_of(row),
        tags=tuple(row.get("tags") or ()) if "as_exported" in row else (),
        owner=_owner_in(row),
        namespace=tuple(map(str, namespace.split(".") if isinstance(namespace, str) else namespace)),
        as_exported=str(row.get("as_exported", "")),
    )


def _expiry_of(row: Mapping[str, Any]) -> datetime | None:
    """Mem0's. A memory holds through the day that it names."""
    places = (each for each in (row, row.get("metadata"), row.get("payload")) if isinstance(each, Mapping))
    given = next(filter(None, (each.get("expiration_date") for each in places)), None)
    return moment_of(f"{given}T23:59:59" if isinstance(given, str) and _DAY.fullmatch(given) else given)


def _all_of(value: Any) -> str:
    """A store item's text, and then its other fields."""
    if isinstance(value, Mapping) and (key := next((key for key in _TEXT_KEYS if _text_in(value.get(key))), None)):
        rest = {name: each for name, each in value.items() if name not in (key, "kind", "user_id")}
        return _all_of(value[key]) + (f" {json.dumps(rest, ensure_ascii=False)}" if rest else "")
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _text_in(value: Any) -> str | None:
    if isinstance(value, Mapping):
        return next(filter(None, (_text_in(value.get(key)) for key in _TEXT_KEYS)), None)
    return value if isinstance(value, str) else None

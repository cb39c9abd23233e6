"""A user's export as files that only their owner can read."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import Any

from memveil_redaction import InputError
from memveil_redaction._interface.redacting import LOOK_ALIKE

TITLE = "Memory, exported by memveil"
BY_THE_AGENT = "Noted by the app"
IN_PASSING = "Mentioned in passing"
SECTIONS = {
    "constraint": "Constraints",
    "rule": "Rules",
    "procedure": "Procedures",
    "business": "Business",
    "preference": "Preferences",
    "personal": "Personal",
    "event": "Events",
    "note": "Notes",
}
_MARKUP = re.compile(
    r"[\\`*<~|]|&(?=#?\w+;)|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|(?<=\])[(:]|^[-+#>=]|#$|(?<=^\d)[.)]|(?<=^\d\d)[.)]"
)
_UNSEEN = re.compile(r"^\s|\s$|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def as_markdown(export: Mapping[str, Sequence[Mapping[str, Any]]]) -> dict[str, str]:
    """By path: the current facts and notes with their kept values, and the journal with a file a day in UTC."""
    sections, days = defaultdict(list), defaultdict(list)
    kept = {each["text"]: each["value"] for each in export["vault"]}
    for fact in (fact for fact in export["fact"] if not fact.get("ended") and not fact.get("pending")):
        until = f", until {_utc(fact['until']):%Y-%m-%dT%H:%M:%SZ}" if "until" in fact else ""
        section = BY_THE_AGENT if fact["by"] == "agent" else SECTIONS[fact["kind"]]
        text = LOOK_ALIKE.sub(lambda found: kept.get(found[0], found[0]), fact["text"])
        sections[section].append(f"- {_text(text)} *({_utc(fact['at']):%Y-%m-%d}{until})*")
    for note in (note for note in export["note"] if not note.get("pending")):
        text = LOOK_ALIKE.sub(lambda found: kept.get(found[0], found[0]), note["text"])
        sections[IN_PASSING].append(f"- {_text(text)} *({_utc(note['at']):%Y-%m-%d})*")
    for entry in export["journal"]:
        days[f"{_utc(entry['at']):%Y-%m-%d}"].append(entry)
    facts = (
        f"\n## {name}\n\n" + "\n".join(sections[name]) + "\n"
        for name in [*SECTIONS.values(), BY_THE_AGENT, IN_PASSING]
        if sections[name]
    )
    journal = {f"memory/{day}.md": f"# {day}\n{''.join(_day(entries))}" for day, entries in days.items()}
    return {"MEMORY.md": f"# {TITLE}\n{''.join(facts)}", **journal}


def write_privately(folder: Path, files: Mapping[str, str], *, force: bool) -> None:
    """An earlier export's days are removed, so that what was deleted since does not linger."""
    days = folder.glob("memory/????-??-??.md") if "MEMORY.md" in files else ()
    earlier = {path for path in [*(folder / name for name in files), *days] if os.path.lexists(path)}
    if earlier and not force:
        raise InputError(f"{min(earlier)} exists. Choose another folder, or pass --force to replace that export.")
    for path in earlier:
        path.unlink()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(mode=0o700, exist_ok=True)
        with open(folder / name, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(text.encode(errors="replace"))


def _day(entries: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    for thread, group in groupby(entries, lambda entry: entry.get("thread")):
        yield f"\n## {'No thread' if thread is None else 'Thread ' + _text(' '.join(thread.splitlines()))}\n\n"
        yield from (f"- {_utc(e['at']):%H:%M:%S} **{e['role']}**: {_text(e['text'])}\n" for e in group)


def _text(text: str) -> str:
    """Markdown that reads back as this very text, and holds no link, tag or heading."""
    lines = (
        _UNSEEN.sub(lambda m: f"&#{ord(m[0])};", _MARKUP.sub(r"\\\g<0>", line))
        for line in text.rstrip("\n").split("\n")
    )
    return "\\\n  ".join(lines)


def _utc(moment: str) -> datetime:
    return datetime.fromisoformat(moment).astimezone(UTC)

"""Commands that answer one user's request."""

import sys
from collections import Counter
from dataclasses import asdict, replace
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from memveil import InputError, Memory, Receipt
from memveil._cli.opening import Encoding, Json
from memveil._cli.output import as_json_text, inert, say, show
from memveil._cli.store_command import FAILED, FOUND, known_user, on_a_store
from memveil._progress import progress
from memveil._services.forgetting.deletion import Selection
from memveil._services.stored_settings import check_detectors

UserId = Annotated[str, typer.Argument(metavar="USER", help="The user's id, as the app gives it.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask.")]
Reference = Annotated[str | None, typer.Option(help="Your name for the request, for the receipt.")]
Scope = Annotated[str | None, typer.Option(help="Also search the records that are private to this agent.")]


class Format(StrEnum):
    MARKDOWN = "markdown"
    JSON = "json"


@on_a_store
def show_user(memory: Memory, user: UserId, as_json: Json = False) -> None:
    """Show what is kept about a user: their facts and threads, and when each expires."""
    from memveil._review.dossier import Dossier

    known_user(memory, user)
    dossier = Dossier(memory, user)
    memory._store.audit.log("view", dossier.subject)
    facts = [
        {
            "id": each.fact.id,
            "text": each.fact.text,
            "kind": each.fact.kind,
            "state": each.state,
            "expires": each.expires,
        }
        for each in dossier.facts()
    ]
    threads = [{"thread": each.name, "entries": each.entries, "expires": each.expires} for each in dossier.threads()]
    show(
        {"records": dossier.counts(), "legal_hold": dossier.subject.on_hold, "facts": facts, "threads": threads},
        as_json,
    )


@on_a_store
def search(
    memory: Memory, user: UserId, query: str, limit: int = 10, scope: Scope = None, as_json: Json = False
) -> None:
    """Search a user's journal and facts."""
    known_user(memory, user)
    hits = memory._user(user, scope).recall(query, limit)
    memory._store.audit.log("search", memory._store.find(user))
    lines = [f"{hit.at:%Y-%m-%d} {hit.layer:7} {hit.id} {inert(hit.text)}" for hit in hits]
    print(as_json_text([*map(asdict, hits)]) if as_json else "\n".join(lines) or "Nothing matches.")


@on_a_store
def export(
    memory: Memory,
    user: UserId,
    format: Annotated[
        Format, typer.Option(help="Markdown has facts, notes and the journal. JSON has every layer.")
    ] = Format.JSON,
    out: Annotated[Path | None, typer.Option(help="A folder to write to. Without it, JSON is printed.")] = None,
    unmask_threads: Annotated[bool, typer.Option("--unmask-threads", help="Show the names in live threads.")] = False,
    everything: Annotated[
        bool,
        typer.Option(
            "--everything", help="For an access request: add expired records, and unmasked threads with files."
        ),
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier export.")] = False,
    as_json: Json = False,
) -> None:
    """Write all that is kept about a user, readable by you alone."""
    from memveil._files.exporting import as_markdown, write_privately

    if not out and format is Format.MARKDOWN:
        raise InputError("Markdown is several files. Name a folder with --out.")
    if everything and format is Format.MARKDOWN:
        raise InputError("Markdown has only the facts, the notes and the journal. Use --everything with JSON.")
    layers = known_user(memory, user).export(unmask_threads=unmask_threads, everything=everything)
    if not out:
        return print(as_json_text(layers))
    files = as_markdown(layers) if format is Format.MARKDOWN else {"export.json": as_json_text(layers) + "\n"}
    write_privately(out, files, force=force)
    lacking = {each["what"]: each["count"] for each in layers.pop("left_out", ())}
    counts = {layer: len(records) for layer, records in layers.items() if records}
    left_out = {
        name: counts.pop(name)
        for name in list(counts)
        if name not in ("fact", "note", "journal") and format is Format.MARKDOWN
    }
    written = {"folder": str(out), "files": len(files), "records": counts}
    return show(written | {"only_in_json": left_out, "left_out": lacking}, as_json)


@on_a_store
def import_(
    memory: Memory,
    user: UserId,
    source: Annotated[
        Path, typer.Argument(metavar="DIR", help="A folder of memory files, one file, or a chat export's zip.")
    ],
    from_user: Annotated[str | None, typer.Option(help="Their id in the export, if it is another.")] = None,
    user_position: Annotated[
        int | None, typer.Option(min=0, help="Where the user is in a store's namespaces, counted from 0.")
    ] = None,
    as_user: Annotated[bool, typer.Option("--as-user", help="Take another agent's facts as the user's word.")] = False,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Redact and add an export of ours, ChatGPT's, Claude's, Mem0's or a LangGraph store's, or an agent's Markdown."""
    from memveil._files import sources
    from memveil._files.imported import Imported, Problem
    from memveil._files.importing import Importer
    from memveil._files.owners import belonging_to
    from memveil_redaction._interface.redacting import MOST_CHARACTERS
    from memveil_retention._interface.records import Erased

    check_detectors(memory._store, memory._settings)
    read = list(sources.read(source, encoding))
    problems = [each for each in read if isinstance(each, Problem)]
    notes = [each for each in read if isinstance(each, Imported) and each.text.strip()]
    problems += [Problem(n.place, "It is too long. Split it.") for n in notes if len(n.text) > MOST_CHARACTERS]
    theirs = belonging_to(notes, from_user or user, user_position, is_named=bool(from_user))
    chosen = [replace(n, by_agent=n.by_agent and not as_user) for n in theirs if len(n.text) <= MOST_CHARACTERS]
    counts = Counter(entries=0, facts=0, already_there=0)
    try:
        if chosen:  # or the user would be made for nothing
            importer = Importer(memory._store, memory._settings, memory._store.to_remember(memory.user(user)._id))
            with progress("Importing", len(chosen)) as advance:
                importer.run(chosen, advance)
            counts.update(importer.counts)
    except Erased:
        raise InputError(
            "This user is not being remembered, or was erased meanwhile. Get their consent first."
        ) from None
    skipped = [f"{each.place}: {each.why}" for each in problems]
    show({**counts, "of_other_users": len(notes) - len(theirs), "skipped": skipped}, as_json)
    raise typer.Exit(FOUND if problems else 0)


@on_a_store
def forget(
    memory: Memory,
    user: UserId,
    record: Annotated[str | None, typer.Argument(help="The id of a fact or an entry, from `show` or `search`.")] = None,
    thread: str | None = None,
    layer: str | None = None,
    mentioning: Annotated[str | None, typer.Option(help="A name or any other words.")] = None,
    since: Annotated[datetime | None, typer.Option(help="In UTC.")] = None,
    before: Annotated[datetime | None, typer.Option(help="In UTC.")] = None,
    soft: Annotated[bool, typer.Option("--soft", help="Only hide it, so that `restore` can bring it back.")] = False,
    tag: Annotated[
        list[str] | None, typer.Option(help="Records with this tag. If repeated, they must have every tag.")
    ] = None,
    reference: Reference = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Delete a record, a thread, a layer, a span of time or all mentions, with what derives from it."""
    span = (since or datetime(1970, 1, 2)).replace(tzinfo=UTC), (before or datetime(9000, 1, 1)).replace(tzinfo=UTC)  # noqa: DTZ001
    between = span if since or before else None
    if sum(each is not None for each in (record, thread, layer, mentioning, between, tag)) != 1:
        raise InputError("Name one of: a record's id, --thread, --layer, --mentioning, --tag, or --since and --before.")
    person, subject = known_user(memory, user), memory._store.find(user)
    assert subject
    destroyed, revised, threads, possible, _ = person._deletion.preview(
        subject, Selection(record, thread, layer, between, mentioning, (*tag,) if tag else None)
    )
    if possible:
        say(f"These {len(possible)} record(s) are possible matches, and stay. Forget any of them by its id:")
        say("\n".join(f"  {r.header.layer:8} {r.id} {inert(r.content.text.text[:200])}" for r in possible))
    counts = Counter[str](each.header.layer for each in destroyed if each.header.layer != "placeholder")
    if not (going := {**counts, **+Counter({"thread": len(threads), "shortened entry": len(revised)})}):
        say("memveil: nothing of this user's matches, so nothing was deleted.")
        raise typer.Exit(FOUND)
    confirm("hides" if soft else "destroys", going, yes=yes)
    options = {"thread": thread, "layer": layer, "mentioning": mentioning, "reference": reference}
    print_receipt(person.forget(record, between=between, soft=soft, tags=tag, **options), as_json)


@on_a_store
def erase(
    memory: Memory,
    user: UserId,
    stop_remembering: Annotated[bool, typer.Option("--stop-remembering", help="Also when they come back.")] = False,
    reference: Reference = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Delete everything about a user, and print the signed receipt."""
    from memveil._review.dossier import Dossier

    if stop_remembering and not memory._store.find(memory.user(user)._id):
        say("memveil: the store holds nothing under that id, so this only keeps memory off for it.")
        person, counts = memory.user(user), {}
    else:
        person, counts = known_user(memory, user), Dossier(memory, user).counts()
    confirm("destroys", counts, yes=yes)
    print_receipt(person.erase(stop_remembering=stop_remembering, reference=reference), as_json)


@on_a_store
def restore(
    memory: Memory,
    user: UserId,
    record: Annotated[str | None, typer.Argument(help="A record's id. Without it or --thread, everything.")] = None,
    thread: str | None = None,
    as_json: Json = False,
) -> None:
    """Bring back what has expired or was hidden, while its grace lasts."""
    show({"restored": (restored := known_user(memory, user).restore(record, thread=thread))}, as_json)
    raise typer.Exit(0 if restored else FOUND)


def confirm(verb: str, counts: dict[str, int], *, yes: bool) -> None:
    say(f"This {verb} these records: {', '.join(f'{count} {layer}' for layer, count in counts.items()) or 'none'}.")
    if not yes and not sys.stdin.isatty():
        raise InputError("There is no terminal to ask on, so nothing was deleted. Pass --yes.")
    if not yes and not typer.confirm("Go on?", err=True):
        say("Nothing was deleted.")
        raise typer.Exit(FAILED)


def print_receipt(receipt: Receipt, as_json: bool) -> None:
    show(receipt.to_dict(), as_json)
    raise typer.Exit(0 if receipt.complete or (receipt.request == "hide" and receipt.deleted) else FOUND)

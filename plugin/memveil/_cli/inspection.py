"""Commands for a review: of a file, of another program's database, and of a store."""

import sys
from contextlib import nullcontext
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from memveil import InputError, Memory, Receipt, Redactor
from memveil._cli.opening import App, Encoding, Json, Keystore, Ledger, Store, open_memory
from memveil._cli.output import inert, say, show
from memveil._cli.store_command import FAILED, FOUND, on_a_store
from memveil._progress import progress
from memveil._services.stored_settings import check_same_redactor
from memveil_redaction._interface.redacting import Engine, engine_of

Fast = Annotated[bool, typer.Option("--patterns-only", help="Skip the model for names: faster, and misses many.")]

Floor = Annotated[float, typer.Option(min=0, max=1, help="Exit 1 if the score is under this.")]
Ignore = Annotated[list[str] | None, typer.Option(help="Leave a label such as DATE_TIME out of the scores. Repeat it.")]


class Shape(StrEnum):
    TEXT = "text"
    JSON = "json"
    CSV = "csv"
    EML = "eml"


def redact(
    file: Annotated[Path | None, typer.Argument(help="Without it, or with -, standard input.")] = None,
    format: Annotated[Shape | None, typer.Option(help="If its name and its start do not tell. JSONL is json.")] = None,
    encoding: Encoding = None,
    patterns_only: Fast = False,
) -> None:
    """Redact text, a log, JSON, JSONL, CSV or an e-mail to standard output, as UTF-8 with its structure kept."""
    from memveil._files.mail import redacted_mail
    from memveil._files.redacting import Redacting
    from memveil._text.decoding import pieces

    file = None if str(file) == "-" else file
    redacting, on_a_terminal = Redacting(_redactor(patterns_only)), sys.stdout.isatty()
    with (
        file.open("rb") if file else nullcontext(sys.stdin.buffer) as source,
        progress("Characters", shown=not on_a_terminal) as advance,
    ):
        suffix = file.suffix.lower() if file else ""
        if format is Shape.EML or (not format and suffix == ".eml"):
            parts = iter([redacted_mail(source, redacting.together)])
        else:
            text = pieces(source, str(file or "The input"), encoding)
            parts = redacting.stream(text, cast(Any, format and format.value), suffix)
        for part in parts:
            shown = "\n".join(map(inert, part.expandtabs().split("\n"))) if on_a_terminal else part
            sys.stdout.buffer.write(shown.encode(errors="backslashreplace"))
            advance(len(part))
    sys.stdout.buffer.flush()


def scan(
    database: Annotated[str, typer.Argument(metavar="DB", help="A SQLite file or a postgresql:// URL.")],
    patterns_only: Fast = False,
    as_json: Json = False,
) -> None:
    """Count the personal data in an existing LangGraph database. Exit 1 if there is any, 0 if clean, 2 if unsure."""
    from memveil._files.scanning import Scan

    with progress("Rows") as advance:
        found = Scan(_redactor(patterns_only)).run(database, advance)
    show(found, as_json)
    if found["unreadable"]:
        say("memveil: some values could not be read, so they may hold personal data too.")
    raise typer.Exit(FOUND if found["by_type"] else FAILED if found["unreadable"] else 0)


def evaluate(
    file: Annotated[Path, typer.Argument(help="JSON lines with text and spans, or Presidio's or Label Studio's JSON.")],
    ignore: Ignore = None,
    misses: Annotated[bool, typer.Option("--misses", help="Also print the values that were got wrong.")] = False,
    min_recall: Floor = 0,
    min_precision: Floor = 0,
    encoding: Encoding = None,
    patterns_only: Fast = False,
    store: Store = None,
    keystore: Keystore = None,
    ledger: Ledger = None,
    app: App = None,
    as_json: Json = False,
) -> None:
    """Score the redactor on a labelled sample: the app's own with --app or --store, and otherwise the default."""
    from memveil._files.evaluating import evaluate_file

    score = partial(evaluate_file, path=file, ignore=ignore or (), misses=misses, encoding=encoding)
    if patterns_only or not (store or app):
        scores = score(_redactor(patterns_only))
    else:
        with open_memory(store, keystore, ledger, app) as memory:
            check_same_redactor(memory._store, memory._settings)
            scores = score(memory._settings.redactor)
            memory._store.audit.log("evaluate", None, {"texts": scores["texts"]})
    show(scores, as_json)
    floors = {"recall": min_recall, "precision": min_precision}
    if under := [name for name, floor in floors.items() if (scores[name] or 0) < floor]:
        say(f"memveil: under the floor: {', '.join(under)}.")
        raise typer.Exit(FOUND)


def verify(
    receipt: Annotated[Path | None, typer.Argument(help="A receipt's JSON. Without it, the store is verified.")] = None,
    public_key: Annotated[str | None, typer.Option(help="From the report, to check a receipt with no store.")] = None,
    store: Store = None,
    keystore: Keystore = None,
    ledger: Ledger = None,
    app: App = None,
    as_json: Json = False,
) -> None:
    """Check a receipt's signature; or that the audit chain is whole and every record opens."""
    from memveil._text.decoding import read_text

    with nullcontext() if receipt and public_key else open_memory(store, keystore, ledger, app) as memory:
        if receipt:
            sound = Receipt.verify(read_text(receipt), public_key or (memory.public_key if memory else ""))
            show({"valid": sound}, as_json)
        elif memory:
            with progress("Users") as advance:
                found = memory._store.verify(advance)
            show({"sound": (sound := found.sound), **vars(found), "public_key": memory.public_key}, as_json)
    raise typer.Exit(0 if sound else FOUND)


@on_a_store
def report(
    memory: Memory,
    out: Annotated[Path | None, typer.Option(help="The HTML file to write. Without it, standard output.")] = None,
    evaluate: Annotated[Path | None, typer.Option(help="A labelled sample, to include the redactor's scores.")] = None,
    ignore: Ignore = None,
    as_json: Json = False,
) -> None:
    """Write one HTML file for an auditor: policies, counts, erasures, the audit chain and where data is sent."""
    from memveil._review.report import as_html, gather

    if evaluate:
        check_same_redactor(memory._store, memory._settings)
    scores = memory.evaluate(evaluate, ignore=ignore or ()) if evaluate else None
    with progress("Users, twice") as advance:
        found = gather(memory._store, memory._settings.redactor, advance) | {"evaluation": scores}
    if out:
        out.write_text(as_html(found), encoding="utf-8")
        say(f"Wrote {out}.")
    if as_json:
        show(found, as_json)
    elif not out:
        sys.stdout.buffer.write(as_html(found).encode())


@on_a_store
def review(
    memory: Memory,
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1. The default is any free one.")] = 0,
    read_only: Annotated[bool, typer.Option("--read-only", help="Allow no edit and no deletion.")] = False,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = False,
) -> None:
    """Serve the review page to this machine only, at an address with a secret in it."""
    try:
        from memveil._review.server import serve
    except ImportError:
        raise InputError("The page needs Starlette and Uvicorn. Install memveil with the extra [review].") from None
    serve(memory, port, read_only=read_only, browser=browser)


def _redactor(patterns_only: bool) -> Engine:
    return engine_of(Redactor(entity_model=None) if patterns_only else Redactor())

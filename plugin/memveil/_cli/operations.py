"""Commands that run, keep and move a store."""

import logging
import os
import signal
import threading
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from memveil import InputError, MasterKeyError, Memory
from memveil._cli.opening import App, Json, Keystore, Ledger, Store, open_memory, settings_of
from memveil._cli.output import say, show
from memveil._cli.store_command import on_a_store
from memveil._progress import progress
from memveil._services.stored_settings import check_detectors
from memveil_retention._interface.records import MAKE_A_KEY


def worker(
    store: Store = None,
    keystore: Keystore = None,
    ledger: Ledger = None,
    app: App = None,
    model: Annotated[str | None, typer.Option(help="An Ollama model to find facts with.")] = None,
) -> None:
    """Run consolidation and sweeps until stopped. Any number may run at once."""
    stop = threading.Event()
    for each in (signal.SIGTERM, signal.SIGINT):
        signal.signal(each, lambda *_: stop.set())
    logging.basicConfig(format="%(asctime)s %(message)s")
    if not app and not model and settings_of(store, keystore).get("recipients", {}).get("model"):
        raise InputError("The app finds facts with model=. Give this worker the same one, with --app or --model.")
    with open_memory(store, keystore, ledger, app, model=model) as memory:
        if model:
            check_detectors(memory._store, memory._settings)
        memory._worker.activate()
        say("The worker is running.")
        while not stop.wait(1):
            pass
    say("The worker has stopped.")


def mcp(
    user: Annotated[str, typer.Option(help="The id of the one user whose memory it serves.")],
    store: Store = None,
    keystore: Keystore = None,
    ledger: Ledger = None,
    app: App = None,
) -> None:
    """Serve one user's memory to an MCP client, over standard input and output. It makes the store if need be."""
    from memveil_retention._interface.operations import database_at

    try:
        from memveil._mcp.server import server_for
    except ImportError:
        raise InputError("The server needs the MCP SDK. Install memveil with the extra [mcp].") from None
    if store and not app:
        with closing(database_at(store, "data")) as data:
            if data.is_new():
                Memory(store, keystore=keystore, ledger=ledger).close()
    # Where an app finds facts with a model of its own, the jobs are left to that app.
    has_a_model = not app and settings_of(store, keystore).get("recipients", {}).get("model")
    with open_memory(store, keystore, ledger, app) as memory:
        if not has_a_model:
            memory._worker.activate()
        server_for(memory, user).run()


def migrate(
    to: Annotated[str, typer.Option(envvar="MEMVEIL_TO", help="The postgresql:// URL of an empty database.")],
    to_keystore: Annotated[
        str | None, typer.Option(envvar="MEMVEIL_TO_KEYSTORE", help="Another, for the keys.")
    ] = None,
    store: Store = None,
    keystore: Keystore = None,
    as_json: Json = False,
) -> None:
    """Copy a folder's store to PostgreSQL and verify the copy. Stop the app first. The folder is left as it is."""
    from memveil_retention._interface.operations import is_an_address
    from memveil_retention._interface.operations import migrate as move

    if not store or is_an_address(store) or not is_an_address(to):
        raise InputError("migrate takes a folder in --store, and a postgresql:// URL in --to.")
    if "MEMVEIL_KEY" not in os.environ:
        raise MasterKeyError("A store on PostgreSQL needs its key in MEMVEIL_KEY. Set that to the key file's line.")
    with progress("Copying rows") as advance:
        counts = move(store, keystore, to, to_keystore, key=None, progress=advance)
    moved = {"users": counts["subjects"], "records": counts["headers"], "threads": counts["threads"], "verified": True}
    note = "The folder is unchanged, and later deletions will not reach it. Delete it once the app runs on PostgreSQL."
    show(moved | {"note": note}, as_json)


@on_a_store
def sweep(
    memory: Memory,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count.")] = False,
    as_json: Json = False,
) -> None:
    """Purge what is past its grace, under the policies that the app last used."""
    from memveil_retention._interface.operations import sweep as steps

    counts = Counter[str]()
    with progress("Steps") as advance:
        for step in steps(memory._store, dry_run=dry_run):
            counts += step
            advance(1)
    show({"would_purge" if dry_run else "purged": dict(counts)}, as_json)


@on_a_store
def rotate_key(memory: Memory, as_json: Json = False) -> None:
    """Replace the master key and every user's key. The new one is MEMVEIL_NEW_KEY, or with a key file a new file."""
    if not (new := os.environ.get("MEMVEIL_NEW_KEY")) and not memory._store.keyring.source.uses_files:
        raise MasterKeyError(f"Put the new key in MEMVEIL_NEW_KEY, and keep a copy. Make one with: {MAKE_A_KEY}")
    with progress("Rotating"):
        memory.rotate_key(new or None)
    steps = ["Restart the app with the new key in MEMVEIL_KEY."] * bool(new)
    show({"rotated": True, "next": [*steps, "Take a new backup.", "Destroy the old key."]}, as_json)


@on_a_store
def backup(
    memory: Memory,
    data: Annotated[Path, typer.Option(help="An empty folder for the data.")],
    keys: Annotated[Path, typer.Option(help="Another for the keys. Keep the two apart.")],
    as_json: Json = False,
) -> None:
    """Copy the live store."""
    with progress("Copying"):
        memory.backup(data=data, keys=keys)
    assert memory._store.ledgers
    ledger = memory._store.ledgers.own.path
    show({"data": str(data), "keys": str(keys), "ledger_needed_to_restore": str(ledger)}, as_json)


def restore_backup(
    to: Annotated[str, typer.Option(envvar="MEMVEIL_TO", help="An empty folder or database for the new store.")],
    data: Annotated[str, typer.Option(help="The backup of the data.")],
    keys: Annotated[str, typer.Option(help="The backup of the keys.")],
    to_keystore: Annotated[
        str | None, typer.Option(envvar="MEMVEIL_TO_KEYSTORE", help="Another, for the keys.")
    ] = None,
    ledger: Ledger = None,
    force: Annotated[
        bool, typer.Option("--force", help="Restore even if the ledger is incomplete. Deleted data may come back.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Make a store from a backup, less all that was deleted since."""
    with progress("Restoring"):
        Memory.restore_backup(to, data=data, keys=keys, keystore=to_keystore, ledger=ledger, force=force)
    show({"restored": True}, as_json)

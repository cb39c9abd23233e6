"""Commands that run and move a store."""

import logging
import os
import signal
import threading
from typing import Annotated

import typer

from memveil import InputError, MasterKeyError
from memveil.cli.opening import App, Json, Keystore, Ledger, Store, open_memory, settings_of
from memveil.cli.output import progress, say, show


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
        memory._worker.activate()
        say("The worker is running.")
        while not stop.wait(1):
            pass
    say("The worker has stopped.")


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
    from memveil_retention.backup import migrate as move
    from memveil_retention.location import is_an_address

    if not store or is_an_address(store) or not is_an_address(to):
        raise InputError("migrate takes a folder in --store, and a postgresql:// URL in --to.")
    if "MEMVEIL_KEY" not in os.environ:
        raise MasterKeyError("A store on PostgreSQL needs its key in MEMVEIL_KEY. Set that to the key file's line.")
    with progress("Copying rows") as advance:
        counts = move(store, keystore, to, to_keystore, key=None, progress=advance)
    moved = {"users": counts["subjects"], "records": counts["headers"], "threads": counts["threads"], "verified": True}
    note = "The folder is unchanged, and later deletions will not reach it. Delete it once the app runs on PostgreSQL."
    show(moved | {"note": note}, as_json)

"""Opens the store that a command names, with the settings that its app last used. It never makes one."""

import importlib
import re
import sys
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any

import typer

from memveil import InputError, Memory, Redactor, Retention, StoreError, Throttle
from memveil_redaction._interface.redacting import DEFAULTS

Store = Annotated[str | None, typer.Option(envvar="MEMVEIL_STORE", help="The store's folder or postgresql:// URL.")]
Keystore = Annotated[str | None, typer.Option(envvar="MEMVEIL_KEYSTORE", help="The key store, if it is elsewhere.")]
Ledger = Annotated[Path | None, typer.Option(envvar="MEMVEIL_LEDGER", help="The ledger, if the app names one.")]
App = Annotated[
    str | None,
    typer.Option(envvar="MEMVEIL_APP", help="Instead of --store: the app's own Memory, as module:name."),
]
Encoding = Annotated[str | None, typer.Option(help="Such as utf-16-le or cp1250, if it can't be told from the text.")]
_AS_NOTED = ("sensitive", "tree", "budget", "keep_requested", "keep_contacts", "notes", "opt_in")
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


class _Guest(Memory):
    def _note_settings(self, *, opt_in: bool) -> None:
        """The app's stay in force."""


def open_memory(
    store: str | None, keystore: str | None, ledger: Path | None, app: str | None, **options: Any
) -> Memory:
    if app:
        return _of_the_app(app)
    noted = settings_of(store, keystore)
    assert store
    throttle = noted.get("throttle", {})
    idle = throttle.get("idle") and timedelta(seconds=throttle["idle"])
    as_noted: dict[str, Any] = {
        "retention": Retention._load(noted["retention"]) if "retention" in noted else None,
        "throttle": Throttle(**throttle | {"idle": idle}),
        "redactor": Redactor(
            actions={type_: act for type_, act in noted.get("actions", {}).items() if type_ in DEFAULTS},
            entity_model=not {"tagger", "entities"}.isdisjoint(noted.get("detectors", ["tagger"])),
        ),
        "embedder": None if noted.get("vectors", True) else False,
    } | {name: noted[name] for name in _AS_NOTED if name in noted}
    return _Guest(store, keystore=keystore, ledger=ledger, background=False, **as_noted | options)


def settings_of(store: str | None, keystore: str | None) -> dict[str, Any]:
    from memveil_retention._interface.operations import database_at, key_store_of, read_settings

    if not store:
        raise InputError("Name the store with --store or MEMVEIL_STORE.")
    with closing(key_store_of(store, keystore)) as keys, closing(database_at(store, "data")) as data:
        if data.is_new():
            raise StoreError(f"There is no memveil store at {data.name}. Check --store; nothing was made.")
        if keys.is_new():
            raise StoreError(f"There is no key store at {keys.name}. Name it with --keystore; nothing was made.")
        return read_settings(keys)


def _of_the_app(app: str) -> Memory:
    module, _, name = app.partition(":")
    how = "--app names a module and the Memory in it, as in my_app.graph:memory."
    if not re.fullmatch(r"\w[\w.-]*", module):
        raise InputError(how)
    sys.path.insert(0, str(Path.cwd()))
    try:
        memory = getattr(importlib.import_module(module), name or "memory", None)
    except ModuleNotFoundError as error:
        raise InputError(f"--app can't import {error.name}. Run this from the app's folder and environment.") from None
    if not isinstance(memory, Memory):
        raise InputError(how)
    return memory

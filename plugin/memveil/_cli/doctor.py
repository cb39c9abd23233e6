"""`memveil doctor`: what is wrong with a setup, and what to do about it."""

import os
import shlex
import stat
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, NamedTuple

import typer
from platformdirs import user_config_path

from memveil import Memory, MemveilError, Ollama
from memveil._cli.opening import App, Json, Keystore, Ledger, Store, open_memory
from memveil._cli.output import as_json_text, inert
from memveil._cli.store_command import FOUND
from memveil._services.strengths import lacking
from memveil_redaction._interface.redacting import SENTENCE_MODEL


class _Finding(NamedTuple):
    check: str
    ok: bool
    detail: str


def doctor(
    store: Store = None,
    keystore: Keystore = None,
    ledger: Ledger = None,
    app: App = None,
    retry_parked: Annotated[bool, typer.Option("--retry-parked", help="Queue the parked jobs again.")] = False,
    retire_ledgers: Annotated[
        bool, typer.Option("--retire-ledgers", help="Stop expecting the ledgers that are out of reach from here.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Check the key, permissions, ledger, models, Ollama and parked jobs, and name each remedy."""
    findings, memory = [], None
    with ExitStack() as stack:
        try:
            memory = stack.enter_context(open_memory(store, keystore, ledger, app))
            findings += [
                _Finding("store and key", True, "The key opens the store."),
                *_files(memory),
                _ledger(memory, retire_ledgers),
                *_pooled(memory),
                _redaction(memory),
                _jobs(memory, retry_parked),
            ]
        except MemveilError as error:
            findings.append(_Finding("store and key", False, str(error)))
        findings += [*_models(), *_ollama(memory)]
    lines = (f"{'ok ' if each.ok else 'FIX'}  {each.check}: {inert(each.detail)}" for each in findings)
    print(as_json_text([each._asdict() for each in findings]) if as_json else "\n".join(lines))
    raise typer.Exit(0 if all(each.ok for each in findings) else FOUND)


def _files(memory: Memory) -> Iterator[_Finding]:
    store = memory._store
    paths = [Path(each.name) for each in (store.keys, store.blobs) if not each.is_a_server]
    paths += [store.ledgers.own.path] if store.ledgers else []
    paths += user_config_path("memveil").glob("*.key") if store.keyring.source.uses_files else []
    loose = [p for p in paths if os.name == "posix" and p.exists() and p.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)]
    yield from (_Finding("permissions", False, f"Others may use {path}. Run: chmod 600 '{path}'") for path in loose)
    if not loose:
        yield _Finding("permissions", True, "Only their owner may use the files.")


def _ledger(memory: Memory, retire: bool) -> _Finding:
    ledgers = memory._store.ledgers
    assert ledgers
    if retire:
        ledgers.retire_others()
    path, (has_a_gap, others) = ledgers.own.path, ledgers.standing()
    if not os.access(path, os.W_OK):
        problem = "can't be written, so a restore would be refused. Name another with --ledger and ledger="
    elif others:
        problem = (
            f"is one of several: the store has also had {', '.join(others)}. Give every process one ledger=. If the "
            "others are lost or no longer in use, run `memveil doctor --retire-ledgers`, then `memveil backup`."
        )
    elif has_a_gap:
        problem = "began anew or lacks some deletions, so it can't restore earlier backups. Run `memveil backup`."
    else:
        return _Finding("ledger", True, str(path))
    return _Finding("ledger", False, f"{path} {problem}")


def _pooled(memory: Memory) -> Iterator[_Finding]:
    for each in memory._store.key_owners.pooled():
        whose = "End users may share" if each.is_mixed else "Runs that name no user_id share"
        remedy = f"No user's erasure reaches it. To delete it, run: memveil erase {shlex.quote(each.identity)}"
        yield _Finding("pooled memory", not each.is_mixed, f"{whose} the memory of the server's API key. {remedy}")


def _redaction(memory: Memory) -> _Finding:
    if missing := lacking(memory._store):
        problem = f"Some records were written under a weaker redactor, without: {'; '.join(missing)}."
        return _Finding("redaction", False, f"{problem} Run `memveil rescrub --dry-run`, and then `memveil rescrub`.")
    return _Finding("redaction", True, "Every record has passed the app's present redactor.")


def _jobs(memory: Memory, retry: bool) -> _Finding:
    if retry:
        memory.retry_jobs()
    jobs = memory.jobs()
    if parked := [job for job in jobs if job.parked]:
        why = parked[-1].error or "Its worker died each time."
        return _Finding("jobs", False, f"{len(parked)} parked. {why} Then run `memveil doctor --retry-parked`.")
    return _Finding("jobs", True, f"{len(jobs)} queued, none parked.")


def _models() -> Iterator[_Finding]:
    from memveil._models.encoders import SentenceModel
    from memveil_redaction._interface.models import TaggerNetwork, is_prepared, models_folder

    if not is_prepared(SENTENCE_MODEL):
        yield _Finding("models", False, f"{SENTENCE_MODEL} is not in {models_folder()}. Run `memveil models`.")
        return
    try:
        SentenceModel.load(SENTENCE_MODEL)
        TaggerNetwork.load(SENTENCE_MODEL)
        yield _Finding("models", True, f"{SENTENCE_MODEL} loads.")
    except MemveilError as error:
        yield _Finding("models", False, str(error))


def _ollama(memory: Memory | None) -> Iterator[_Finding]:
    from memveil_redaction._interface.redacting import as_ollama
    from memveil_retention._interface.operations import read_settings

    noted = read_settings(memory._store.keys).get("recipients", {}).values() if memory else ()
    try:
        # No text is sent, so a server on another machine may be asked too.
        used = [
            Ollama(e["model"], host=e["host"], allow_remote=True, timeout=5)
            for e in noted
            if e and e["kind"] == "Ollama"
        ]
        used += filter(None, [as_ollama(os.environ.get("MEMVEIL_OLLAMA", ""))])
    except MemveilError as error:
        yield _Finding("Ollama", False, str(error))
        return
    for each in {(each.model, each._server.address): each for each in used}.values():
        problem = each._server.problem()
        yield _Finding("Ollama", not problem, f"Ollama at {each._server.address} {problem or f'has {each.model}'}.")
    if not used:
        yield _Finding("Ollama", True, "Not in use.")

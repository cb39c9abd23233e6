"""What was deleted stays deleted, whichever ledger a process finds, and wherever a copy is cut short."""

import json
import os
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from memveil import Memory, StoreError
from support import cli, journal

pytestmark = pytest.mark.both_databases


@pytest.fixture
def backup(memory, alice, tmp_path):
    alice.record(["one"])
    memory.user("bob").record(["two"])
    memory.backup(**(places := {"data": tmp_path / "data backup", "keys": tmp_path / "keys backup"}))
    return places


@pytest.fixture
def state():
    return Path(os.environ["XDG_STATE_HOME"])


def erase_as_an_operator(place, monkeypatch, tmp_path, *options):
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("XDG_STATE_HOME", str(tmp_path / "operator"))
        return json.loads(cli("erase", "alice", "--store", place.location, "--yes", "--json", *options).stdout)


def ledger_finding(place, *options):
    result = subprocess.run(
        [Path(sys.executable).with_name("memveil"), "doctor", "--store", place.location, "--json", *options],
        capture_output=True,
    )
    return next(each for each in json.loads(result.stdout) if each["check"] == "ledger")


def test_an_operator_with_another_state_folder_uses_the_stores_ledger(
    open_memory, backup, place, monkeypatch, tmp_path
):
    erase_as_an_operator(place, monkeypatch, tmp_path)
    assert not (tmp_path / "operator").exists()
    Memory.restore_backup(tmp_path / "restored", **backup)
    restored = open_memory(location=tmp_path / "restored")
    assert [journal(restored.user(name)) for name in ("alice", "bob")] == [[], ["two"]]


@pytest.mark.sqlite
@pytest.mark.parametrize("how", ["restored", "moved"])
def test_so_does_the_first_to_open_it_in_a_new_place(open_memory, memory, backup, place, monkeypatch, tmp_path, how):
    memory.close()
    anew = place.copy() if how == "moved" else place.another()
    shutil.rmtree(place.path)
    if how == "restored":
        Memory.restore_backup(anew.location, **backup)
    erase_as_an_operator(anew, monkeypatch, tmp_path)
    Memory.restore_backup(tmp_path / "again", **backup)
    assert journal(open_memory(location=tmp_path / "again").user("alice")) == []


def test_a_second_ledger_marks_the_first_and_a_restore_needs_both(
    open_memory, backup, place, state, monkeypatch, tmp_path
):
    erase_as_an_operator(place, monkeypatch, tmp_path, "--ledger", tmp_path / "second")
    (first,) = state.rglob("*.ledger")
    with pytest.raises(StoreError, match="lacks some deletions"):
        Memory.restore_backup(tmp_path / "restored", **backup)
    (tmp_path / "both").write_bytes(first.read_bytes() + (tmp_path / "second").read_bytes())
    Memory.restore_backup(tmp_path / "restored", **backup, ledger=tmp_path / "both")
    assert journal(open_memory(location=tmp_path / "restored").user("alice")) == []


@pytest.mark.parametrize("then", ["sweep", "close"])
def test_from_another_container_the_receipt_says_so_and_the_apps_ledger_learns_of_it(
    memory, backup, place, state, monkeypatch, tmp_path, caplog, then
):
    state.rename(unmounted := tmp_path / "unmounted")
    receipt = erase_as_an_operator(place, monkeypatch, tmp_path)
    unmounted.rename(state)
    assert "Another ledger" in receipt["not_reached"][0]
    assert "lost or out of reach" in caplog.text
    getattr(memory, then)()
    shutil.rmtree(tmp_path / "store", ignore_errors=True)
    with pytest.raises(StoreError, match="lacks some deletions"):
        Memory.restore_backup(tmp_path / "restored", **backup)


@pytest.mark.sqlite
def test_a_key_store_that_is_still_there_tells_of_what_its_ledger_lacks(backup, place, state, monkeypatch, tmp_path):
    state.rename(unmounted := tmp_path / "unmounted")
    erase_as_an_operator(place, monkeypatch, tmp_path)
    unmounted.rename(state)
    with pytest.raises(StoreError, match="lacks some deletions"):
        Memory.restore_backup(tmp_path / "restored", **backup)


def test_a_lost_ledger_is_told_of_until_the_next_backup(open_memory, memory, backup, place, state, tmp_path, caplog):
    memory.close()
    assert "ledger" not in caplog.text
    shutil.rmtree(state)
    memory = open_memory()
    assert "lost or out of reach" in caplog.text
    assert not ledger_finding(place)["ok"]
    assert "memveil backup" in ledger_finding(place, "--retire-ledgers")["detail"]
    memory.backup(**(anew := {"data": tmp_path / "new data", "keys": tmp_path / "new keys"}))
    assert ledger_finding(place)["ok"]
    Memory.restore_backup(tmp_path / "restored", **anew)


def test_a_copy_of_the_store_leaves_the_originals_ledger_alone(open_memory, place, tmp_path):
    open_memory(ledger=tmp_path / "ledger").user("alice").record(["one"])
    before = (tmp_path / "ledger").read_bytes()
    assert open_memory(location=place.copy().location).user("alice").erase().deleted
    assert (tmp_path / "ledger").read_bytes() == before


def killed_at(owner, method, call, code, *arguments, cwd):
    """Run code in a process that is killed when it comes to a method for the nth time."""
    dying = f"""
import itertools, os, sys
from memveil import Memory
from memveil_retention._tables import copying, data_store, sqlite
calls, original = itertools.count(1), getattr({owner}, {method!r})
setattr({owner}, {method!r}, lambda *a, **k: os.kill(os.getpid(), 9) if next(calls) == {call} else original(*a, **k))
"""
    environment = os.environ | {"TMPDIR": str(cwd), "SQLITE_TMPDIR": str(cwd)}
    done = subprocess.run([sys.executable, "-c", dying + code, *map(str, arguments)], env=environment)
    assert done.returncode == -signal.SIGKILL


# Before anything is put in place, within the data, and within the keys.
MOMENTS = [("data_store.DataStore", "mark", 1), ("copying", "_checksum", 2), ("copying", "_delete_rows", 2)]


@pytest.mark.parametrize("moment", MOMENTS)
def test_a_killed_restore_leaves_nothing_readable_and_is_run_again(open_memory, alice, backup, place, tmp_path, moment):
    alice.erase()
    (scratch := tmp_path / "scratch").mkdir()
    anew, code = place.another(), "Memory.restore_backup(sys.argv[1], data=sys.argv[2], keys=sys.argv[3])"
    killed_at(*moment, code, anew.location, *backup.values(), cwd=scratch)
    assert [*scratch.iterdir()] == []
    assert {path.parent.name for path in tmp_path.rglob("keys.*")} <= {"keys", "keys backup"}
    if moment == MOMENTS[-1]:
        assert anew.query("keys", "SELECT count(*) FROM subjects") == [(0,)]
        with pytest.raises(StoreError, match="Run that again"):
            open_memory(location=anew.location)
    Memory.restore_backup(anew.location, **backup)
    assert [journal(open_memory(location=anew.location).user(name)) for name in ("alice", "bob")] == [[], ["two"]]
    with pytest.raises(StoreError, match="never overwritten"):
        Memory.restore_backup(anew.location, **backup, keystore=tmp_path / "other keys")


@pytest.mark.postgresql
@pytest.mark.parametrize("moment", MOMENTS)
def test_a_killed_move_leaves_nothing_readable_and_is_run_again(open_memory, folder, place, tmp_path, moment):
    open_memory(location=folder).user("alice").record(["one"])  # and stays open, so that its log is not yet folded in
    (scratch := tmp_path / "scratch").mkdir()
    command = ["migrate", "--store", folder, "--to", place.location]
    killed_at(*moment, "from memveil._cli import app; app()", *command, cwd=scratch)
    assert [*scratch.iterdir()] == []
    cli(*command)
    assert journal(open_memory().user("alice")) == ["one"]


@pytest.mark.parametrize("call", [1, 2])
def test_a_killed_backup_is_run_again_in_place(open_memory, memory, alice, place, tmp_path, call):
    alice.record(["one"])
    places = {"data": tmp_path / "data backup", "keys": tmp_path / "keys backup"}
    code = "Memory(sys.argv[1]).backup(data=sys.argv[2], keys=sys.argv[3])"
    killed_at("sqlite.Sqlite", "move_to", call, code, place.location, *places.values(), cwd=tmp_path)
    memory.backup(**places)
    assert not [*tmp_path.rglob("*.draft*")]
    Memory.restore_backup(tmp_path / "restored", **places)
    assert journal(open_memory(location=tmp_path / "restored").user("alice")) == ["one"]


@pytest.mark.sqlite
def test_the_folders_of_a_new_key_file_and_ledger_are_synced(open_memory, state, monkeypatch):
    synced, fsync = set(), os.fsync
    monkeypatch.delenv("MEMVEIL_KEY")
    monkeypatch.setattr(os, "fsync", lambda fd: synced.add(os.fstat(fd)[: stat.ST_DEV + 1]) or fsync(fd))
    open_memory()
    for home in (Path(os.environ["XDG_CONFIG_HOME"]), state):
        assert {each.stat()[: stat.ST_DEV + 1] for each in (home, home / "memveil")} <= synced

"""What an earlier release stored opens whole: from a fixture of each format, and as that release's code writes it."""

import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from memveil import MasterKeyError, Memory, Receipt
from memveil_retention._model.policy import LAYERS
from memveil_retention._tables.schema import REVISION
from places import Folder, OnServer
from support import ROOT, Agent, exported, in_new_process, journal, query

FORMATS = Path(__file__).with_name("formats")
RELEASED = "d6c4b54"
PACKAGES = ["plugin", "redaction", "retention"]
KEY = bytes(32)


def assert_is_whole(memory, folder):
    alice = memory.user("alice")
    exported_then = json.loads((folder / "export.json").read_text())
    assert alice.export() | {"left_out": []} == {"note": [], **exported_then, "left_out": []}
    assert memory.verify().sound
    assert Receipt.verify((folder / "receipt.json").read_text(), memory.public_key)
    assert memory.user("bob").record(["Hello"]) == []
    assert not memory.user("carol").erase().complete
    drink = next(fact for fact in alice.facts() if "coffee" in fact.text)
    assert [each.text for each in alice.history(drink.id)] == ["I prefer tea", "I prefer coffee"]
    assert alice.restore() == {"journal": 1}
    agent = Agent(memory, memory.checkpointer())
    assert "Call me Sam" in agent.say("Hello", thread="t")
    assert len(agent.prompt) == 6
    assert "freeze on Thursdays" in agent.block
    assert memory.team("qa").changes()[-1].why == "Outages"


@pytest.mark.parametrize("version", sorted(path.name for path in FORMATS.glob("[0-9]*")))
def test_a_store_of_each_format_opens_whole(open_memory, folder, version):
    shutil.copytree(FORMATS / version, folder)
    export = json.loads((folder / "export.json").read_text())
    assert all(export[layer] for layer in [*LAYERS, "team"] if (layer, version) != ("note", "1"))
    assert all(query(folder / "data.db", f"SELECT 1 FROM {table}") for table in ["vectors", "checkpoints", "calls"])
    assert_is_whole(open_memory(key=KEY, ledger=folder / "ledger"), folder)


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def written_by_the_release(request, tmp_path_factory):
    source, files = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("files")
    archive = subprocess.run(["git", "archive", RELEASED, *PACKAGES], cwd=ROOT, capture_output=True, check=True)
    subprocess.run(["tar", "x"], cwd=source, input=archive.stdout, check=True)
    place = Folder(source / "store") if request.param == "sqlite" else OnServer(request.getfixturevalue("postgres"))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(str(source / each) for each in PACKAGES)}
    subprocess.run([sys.executable, FORMATS / "make.py", files, place.location], env=environment, check=True)
    assert formats(place) == ["1", "1"]
    return place, files


@pytest.fixture
def released(written_by_the_release, tmp_path):
    """A store of the test's own, and the folder with its export, its ledger and its backup."""
    place, files = written_by_the_release
    return place.copy(), shutil.copytree(files, tmp_path / "files")


def formats(place):
    return [place.query(part, f"SELECT version_num FROM {part}_format")[0][0] for part in ("keys", "data")]


def test_a_released_store_opens_whole(open_memory, released):
    place, files = released
    with pytest.raises(MasterKeyError):
        open_memory(location=place.location)
    assert formats(place) == ["1", "1"]
    memory = open_memory(location=place.location, key=KEY, ledger=files / "ledger")
    alice, facts = memory.user("alice"), json.loads((files / "facts.json").read_text())
    assert [[each.id, each.text] for each in alice.facts()] == facts
    assert formats(place) == [REVISION] * 2
    assert_is_whole(memory, files)
    alice.consolidate()
    assert [each.text for each in alice.facts() if "live" in each.text] == ["I live in Braga now"]


@pytest.mark.parametrize(("value", "placeholder"), [("+1 415 555 0132", "[PHONE_1]"), ("12 Baker St", "[ADDRESS_1]")])
def test_its_masked_values_are_found_by_other_spellings(open_memory, released, value, placeholder):
    place, files = released
    alice = open_memory(location=place.location, key=KEY, ledger=files / "ledger").user("alice")
    assert placeholder in exported(alice)
    assert alice.forget(mentioning=value).complete
    assert placeholder not in exported(alice)


def test_a_released_backup_restores_and_is_left_as_it_was(open_memory, released):
    place, files = released
    backup, anew = {"data": files / "data backup", "keys": files / "keys backup"}, place.another().location
    Memory.restore_backup(anew, **backup, key=KEY, ledger=files / "ledger")
    assert query(backup["keys"] / "keys.db", "SELECT version_num FROM keys_format") == [("1",)]
    memory = open_memory(location=anew, key=KEY, ledger=files / "ledger")
    assert journal(memory.user("dora")) == []
    assert_is_whole(memory, files)


OPEN = "from memveil import Memory\nMemory(sys.argv[1], key=bytes(32), ledger=sys.argv[2], background=False).close()"


def test_four_processes_migrate_it_at_once(open_memory, released):
    place, files = released
    with ThreadPoolExecutor(4) as pool:
        [*pool.map(lambda _: in_new_process(OPEN, place.location, files / "ledger"), range(4))]
    assert formats(place) == [REVISION] * 2
    assert_is_whole(open_memory(location=place.location, key=KEY, ledger=files / "ledger"), files)


@pytest.mark.parametrize(("table", "left"), [("key_owners", ["1", "1"]), ("unfinished", [REVISION, "1"])])
def test_a_migration_that_is_killed_halfway_is_done_at_the_next_start(open_memory, released, table, left):
    place, files = released
    dying = f"""
import os, sys, sqlalchemy
@sqlalchemy.event.listens_for(sqlalchemy.Engine, "after_cursor_execute")
def die(connection, cursor, statement, *_):
    if "CREATE TABLE" in statement and {table!r} in statement:
        os.kill(os.getpid(), 9)
"""
    killed = subprocess.run([sys.executable, "-c", dying + OPEN, place.location, files / "ledger"])
    assert (killed.returncode, formats(place)) == (-signal.SIGKILL, left)
    assert_is_whole(open_memory(location=place.location, key=KEY, ledger=files / "ledger"), files)


def test_a_migration_leaves_no_copy_of_a_key(open_memory, folder):
    shutil.copytree(FORMATS / "1", folder)
    keys = [key for (key,) in query(folder / "keys/keys.db", "SELECT key FROM slots WHERE key != zeroblob(60)")]
    memory = open_memory(key=KEY, ledger=folder / "ledger")
    assert {Folder(folder).bytes().count(key) for key in keys} == {1}
    memory.user("carol").release_hold()
    for each in (memory.user("alice"), memory.user("carol"), memory.team("qa")):
        each.erase()
    assert {Folder(folder).bytes().count(key) for key in keys} == {0}

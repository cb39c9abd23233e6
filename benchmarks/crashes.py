"""Kills a process at a random moment of each kind of work, then checks the store.

python benchmarks/crashes.py [KILLS]
"""

import json
import os
import random
import shutil
import signal
import sqlite3
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from memveil import MasterKeyError, Memory, Redactor, Retention, StoreError

REDACTOR = Redactor(entity_model=None, ollama=False)
TURN = "I love tea."
WORK = ["flush", "consolidate", "sweep", "erase", "rotate", "backup", "restore", "migrate"]
FORMAT_1 = Path(__file__).parents[1] / "tests/retention/formats/1"


def open_store(folder, rotations):
    options = {"redactor": REDACTOR, "retention": Retention(sweep_every=None), "ledger": f"{folder}/ledger"}
    return Memory(f"{folder}/store", key=bytes([rotations]) * 32, **options)


def backup_places(folder, n):
    return {"data": f"{folder}/data {n}", "keys": f"{folder}/keys {n}"}


def restore(folder, backup, name):
    Memory.restore_backup(f"{folder}/{name}", **backup_places(folder, backup), key=bytes(32), ledger=f"{folder}/ledger")


def open_copy(folder, name, ledger="ledger"):
    at = datetime(2026, 3, 2, 9, tzinfo=UTC)  # when nothing in the fixture has expired
    options = {"redactor": REDACTOR, "retention": Retention(sweep_every=None), "background": False, "clock": lambda: at}
    return Memory(f"{folder}/{name}", key=bytes(32), ledger=f"{folder}/{ledger}", **options)


def work_until_killed(folder, work, pipe):
    """Each step is announced before it begins, and acknowledged when it returns."""

    def step(name, user, action):
        os.write(pipe, f"begin {name} {user}\n".encode())
        action()
        os.write(pipe, f"done {name} {user}\n".encode())

    memory, long_ago = open_store(folder, 0), datetime.now(UTC) - timedelta(400)
    for n in range(250):
        user = memory.user(f"u{n}")
        step("flush", n, lambda: user.record([TURN, ("assistant", "Noted.")]))  # noqa: B023
        if work == "sweep":
            user.record(["expired"], at=long_ago)
        elif work == "restore" and not n:
            memory.user("gone").record([TURN])
            memory.backup(**backup_places(folder, 0))
            memory.user("gone").erase()
        elif work == "migrate":
            shutil.copytree(FORMAT_1, f"{folder}/old {n}")
        actions = {
            "consolidate": user.consolidate,
            "sweep": memory.sweep,
            "erase": user.erase,
            "rotate": lambda n=n: memory.rotate_key(bytes([n + 1]) * 32),
            "backup": lambda n=n: memory.backup(**backup_places(folder, n)),
            "restore": lambda n=n: restore(folder, 0, f"restored {n}"),
            "migrate": lambda n=n: open_copy(folder, f"old {n}", f"old {n}/ledger").close(),
        }
        if work != "flush":
            step(work, n, actions[work])


def check_a_copy(folder, memory, work, n):
    """What was cut short is run again in place, unless it had ended and only its acknowledgement was lost."""
    if work == "migrate":
        with open_copy(folder, f"old {n}", f"old {n}/ledger") as old:
            before = json.loads((FORMAT_1 / "export.json").read_text())
            assert old.verify().sound
            assert old.user("alice").export()["journal"] == before["journal"], "a migration lost something"
        return
    if work == "backup":
        with suppress(StoreError):
            memory.backup(**backup_places(folder, n))
    with suppress(StoreError):
        restore(folder, n if work == "backup" else 0, f"restored {n}")
    with open_copy(folder, f"restored {n}") as restored:
        assert restored.verify().sound
        assert len(restored.user("u0").entries()) == 2, "a copy lost something"
        assert not restored.user("gone").entries(), "an erased user returned"


def check(folder, log):
    begun, done = ({(name, int(n)) for state, name, n in log if state == wanted} for wanted in ["begin", "done"])
    rotations = sum(name == "rotate" for name, _ in done)
    memory = None
    for attempt in {rotations, sum(name == "rotate" for name, _ in begun)}:
        with suppress(MasterKeyError):
            memory = open_store(folder, attempt)
    assert memory, "neither the old key nor the new one opens the store"
    with memory:
        for n in {n for _, n in begun}:
            export = memory.user(f"u{n}").export()
            state = len(export["journal"]), len(export["fact"])
            assert state in [(0, 0), (2, 1)], "half of a turn"
            assert state == (0, 0) or ("erase", n) not in done, "an erased user returned"
            assert state == (2, 1) or ("flush", n) not in done or ("erase", n) in begun, (
                "an acknowledged write was lost"
            )
        assert memory.verify().sound
        for name, n in begun - done:
            if name in ("backup", "restore", "migrate"):
                check_a_copy(folder, memory, name, n)
    with closing(sqlite3.connect(f"{folder}/store/keys/keys.db")) as keys:
        keys.execute("ATTACH ? AS data", [f"{folder}/store/data.db"])
        left = "SELECT id FROM purges UNION SELECT id FROM blobs WHERE subject NOT IN (SELECT id FROM subjects)"
        assert not keys.execute(left).fetchall(), "an erasure did not finish at the next start"
    return next((name for name, _ in begun - done), "between steps")


def kill_once(seed):
    """Return the step that the kill landed in."""
    with tempfile.TemporaryDirectory() as folder:
        reading, writing = os.pipe()
        if not (child := os.fork()):
            try:
                work_until_killed(folder, WORK[seed % len(WORK)], writing)
            except Exception:  # noqa: BLE001 - the parent then fails
                traceback.print_exc()
            finally:
                os._exit(1)
        os.close(writing)
        with os.fdopen(reading) as pipe:
            first = [pipe.readline() for _ in range(4)]  # one whole round, so that all of it is warm
            time.sleep(random.Random(seed).uniform(0, 0.2))
            os.kill(child, signal.SIGKILL)
            assert os.waitpid(child, 0)[1] == signal.SIGKILL, "the work ended before the kill"
            return check(folder, [line.split() for line in [*first, *pipe]])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, open_store(scratch, 0) as warm:  # so that each fork starts warm
        warm.user("warm").record([TURN])
    landed = Counter(map(kill_once, range(int(sys.argv[1]) if len(sys.argv) > 1 else 200)))
    print(f"{landed.total()} kills, no fault. They landed in: {dict(landed)}")

"""Turns, recalls and erasures from many processes, with checks: python benchmarks/load.py [options]

Models are left out: the redactor has its patterns, recall goes by keyword alone, and the messages are replies, which
the reader passes over. Each process has its own users, so it knows exactly what each should hold.
"""

import argparse
import multiprocessing
import os
import random
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from langgraph.store.postgres import PostgresStore

from memveil import Memory, Redactor, StoreError, Throttle
from memveil._understanding.learned.reader import LearnedReader
from memveil._understanding.protocols import Gist

sys.path.insert(0, str(Path(__file__).parents[1] / "scripts"))
from postgres_server import Server

LETTERS = "bcdfghjklmnpqrstvwxz"  # digits could be taken for a phone number, and masked
MIX = {"write": 60, "recall": 38, "erase": 2}


class Ours:
    def __init__(self, place):
        LearnedReader.gist = lambda *_: Gist()
        options = {"redactor": Redactor(entity_model=None), "embedder": False, "background": False}
        self.memory = Memory(**place, **options, throttle=Throttle(idle=None))

    def write(self, user, text):
        self.memory.user(user).record([("assistant", text)], thread="t")

    def recall(self, user):
        return [hit.text for hit in self.memory.user(user).recall("parcel", layers=["journal"])]

    def erase(self, user):
        if not self.memory.user(user).erase().complete:
            raise StoreError("The receipt is not complete.")

    def everything(self, user):
        return [entry.text for entry in self.memory.user(user).entries()]


class Peer:
    def __init__(self, place):
        self._open = PostgresStore.from_conn_string(place["location"])
        self.store = self._open.__enter__()

    def write(self, user, text):
        self.store.put((user,), text, {"text": text})

    def recall(self, user, limit=10):
        return [item.value["text"] for item in self.store.search((user,), limit=limit)]

    def erase(self, user):
        for text in self.everything(user):
            self.store.delete((user,), text)

    def everything(self, user):
        return self.recall(user, 10**6)


def megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def work(kind, place, users, seconds, store=None):
    store, chance = store or kind(place), random.Random(users[0])
    sure, maybe = defaultdict(set), defaultdict(set)  # what must be there, and what may be after an error
    times, errors, wrong, sizes, began = defaultdict(list), Counter(), Counter(), [], time.monotonic()
    while (passed := time.monotonic() - began) < seconds:
        sizes += [megabytes()] * (passed > len(sizes) * seconds / 4)
        user, (step,) = chance.choice(users), chance.choices(list(MIX), MIX.values())
        text, start = f"The parcel {''.join(chance.choices(LETTERS, k=12))} of {user} came late.", time.perf_counter()
        try:
            if step == "write":
                maybe[user].add(text)
                store.write(user, text)
                sure[user].add(text)
            elif step == "erase":
                sure[user].clear()
                store.erase(user)
                maybe[user].clear()
            else:
                wrong["crossed or returned"] += len(set(store.recall(user)) - maybe[user])
            times[step].append(time.perf_counter() - start)
        except StoreError as error:
            errors[re.sub(r" at \S+| \(.*", "", str(error))] += 1
            time.sleep(0.05)
    for user in users:
        held = set(store.everything(user))
        wrong.update({"lost": len(sure[user] - held), "crossed or returned": len(held - maybe[user])})
    return times, errors, wrong, [*sizes, megabytes()]


def run(name, kind, place, options, meanwhile=lambda: None):
    shares = [[f"u{n}x" for n in range(first, options.users, 4)] for first in range(4)]
    shared = kind(place) if options.threads else None
    with ThreadPoolExecutor(4) if shared else ProcessPoolExecutor(4, multiprocessing.get_context("spawn")) as pool:
        running = [pool.submit(work, kind, place, users, options.seconds, shared) for users in shares]
        meanwhile()
        times, errors, wrong, sizes = zip(*(each.result() for each in running), strict=True)
    print(name)
    for step in MIX:
        all_ = [seconds for each in times for seconds in each[step]]
        cuts = statistics.quantiles(all_, n=100)
        print(f"  {step}: {len(all_) / options.seconds:.0f} a second; {cuts[49] * 1000:.1f} / {cuts[98] * 1000:.1f} ms")
    print("  MB of one process at each quarter:", *(f"{size:.0f}" for size in sizes[0]))
    print(f"  errors: {dict(sum(errors, Counter()))}; wrong: {dict(sum(wrong, Counter()))}", flush=True)
    return not sum(wrong, Counter())


def faults(place, data, keys, seconds):
    """One after another, while a worker consolidates every user."""
    memory = Ours(place).memory
    where = ["--store", place["location"], "--keystore", place["keystore"], "--ledger", place["ledger"]]
    command = [Path(sys.executable).with_name("memveil"), "worker", *where]

    def outage(*servers):
        for server in servers:
            server.stop()
        time.sleep(3)
        for server in servers:
            server.start()

    def kill_a_worker():
        for subject in memory._store.subjects():
            memory._store.jobs.put(subject.id)
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as worker:
            queued = len(memory.jobs())
            while len(memory.jobs()) >= queued or not any(job.attempts for job in memory.jobs()):
                time.sleep(0.05)
            worker.kill()

    for fault in [
        kill_a_worker,
        lambda: outage(data, keys),
        data.cut_connections,
        keys.cut_connections,
        lambda: outage(keys),
    ]:
        time.sleep(seconds / 8)
        fault()
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as worker:
        while memory.jobs():
            time.sleep(1)
        worker.send_signal(signal.SIGTERM)
    print(f"every job was done, and the second worker ended with status {worker.returncode}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--peer-seconds", type=int, default=60)
    parser.add_argument("--users", type=int, default=1000)
    for flag in ("--sqlite", "--threads", "--faults"):
        parser.add_argument(flag, action="store_true")
    options = parser.parse_args()
    os.environ["MEMVEIL_KEY"] = "A" * 43
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        place = {"location": folder, "ledger": f"{folder}/ledger"}
        if not options.sqlite:
            data, keys = (stack.enter_context(Server()) for _ in range(2))
            place |= {"location": data.new_database(), "keystore": keys.new_database()}
        meanwhile = (lambda: faults(place, data, keys, options.seconds)) if options.faults else lambda: None
        sound = run("memveil", Ours, place, options, meanwhile) and Ours(place).memory.verify().sound
        print("  the store is sound" if sound else "  THE STORE IS NOT SOUND")
        if not options.sqlite and options.peer_seconds:
            peer = Peer(place)
            peer.store.setup()
            options.seconds = options.peer_seconds
            run("PostgresStore", Peer, place, options)
    sys.exit(not sound)


if __name__ == "__main__":
    main()

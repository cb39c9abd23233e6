"""One store under many processes, on both databases."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from memveil import InputError, Policy, Retention, Throttle
from support import Agent, facts, in_new_process, journal, wait_until

pytestmark = pytest.mark.both_databases

MEMVEIL = Path(sys.executable).with_name("memveil")


def test_four_that_start_at_once_share_one_store_and_one_user(open_memory, place, tmp_path):
    code = """
import os, time
from memveil import *
import memveil._services.worker, memveil_retention._store, alembic.command
redactor = Redactor(entity_model=None)
open(f"{sys.argv[3]}/{sys.argv[2]}", "w")
while len(os.listdir(sys.argv[3])) < 4:
    time.sleep(0.001)
alice = Memory(sys.argv[1], redactor=redactor, embedder=False).user("alice")
for n in range(15):
    alice.record([f"{sys.argv[2]} {n} n{n}@example.com"])
"""
    (ready := tmp_path / "ready").mkdir()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: in_new_process(code, place.location, name, ready, timeout=200), "abcd"))
    memory = open_memory()
    rows = [text.split() for text in journal(memory.user("alice"))]
    assert all([int(n) for who, n, _ in rows if who == name] == list(range(15)) for name in "abcd")
    assert len({(n, placeholder) for _, n, placeholder in rows}) == len({row[2] for row in rows}) == 15
    assert memory.verify().sound


def test_writers_and_erasers_at_once_leave_a_sound_store(open_memory):
    memories = [open_memory(embedder=False) for _ in range(4)]

    def work(number):
        for n in range(20):
            user = memories[number % 4].user(f"u{n % 3}")
            entries = user.record([f"I like tea number {n}"], thread=n)
            forget = partial(user.forget, thread=n)
            [user.erase, user.consolidate, user.start_remembering, forget, user.export][(n + number) % 5]()
            assert len(entries) <= 1

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))
    assert memories[0].verify().sound


def test_of_two_users_who_claim_a_thread_at_once_one_gets_it(open_memory):
    agents = [Agent(memory, memory.checkpointer()) for memory in (open_memory(), open_memory())]
    with ThreadPoolExecutor(2) as pool:
        for thread in "abcde":
            turns = [pool.submit(agent.say, "Hi", user=f"u{n}", thread=thread) for n, agent in enumerate(agents)]
            assert sorted(type(turn.exception()).__name__ for turn in turns) == [InputError.__name__, "NoneType"]


def test_a_fork_after_opening_is_safe(open_memory, place):
    code = """
import os
from memveil import *
memory = Memory(sys.argv[1])
alice = memory.user("alice")
alice.record(["Ingrid Halvorsen came first."])
alice.recall("first")
child = os.fork()
for n in range(10):
    alice.record([f"Then Ingrid Halvorsen came {'late' if child else 'early'}."])
assert alice.recall("came")
if child:
    assert os.waitpid(child, 0)[1] == 0
    alice.record(["The end."])
memory.close()
"""
    in_new_process(code, place.location, timeout=200)
    memory = open_memory()
    assert len(journal(memory.user("alice"))) == 22
    assert memory.verify().sound


def test_two_workers_run_a_job_once_under_the_apps_policies_and_stop_cleanly(open_memory, place):
    forever = Retention(journal=Policy(None), fact=Policy(None))
    memory = open_memory(background=False, retention=forever, throttle=Throttle(turns=2, lines=0, idle=None))
    for text in ["I avoid gluten.", "I avoid gluten because it upsets my stomach."]:
        Agent(memory).say(text)  # by the test's clock, months ago
    command = [MEMVEIL, "worker", "--store", place.location]
    workers = [subprocess.Popen(command, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    try:
        assert all("running" in each.stderr.readline() for each in workers)
        wait_until(lambda: not memory.jobs())
    finally:
        for each in workers:
            each.send_signal(signal.SIGTERM)
    assert [(each.communicate(timeout=60)[1], each.returncode) for each in workers] == [
        ("The worker has stopped.\n", 0)
    ] * 2
    assert (len(facts(memory.user("alice"))), len(journal(memory.user("alice")))) == (1, 4)
    assert sum(event.event == "summarise" for event in memory.audit()) == 1

import subprocess
import sys

from support import ROOT, in_new_process, journal


def test_kills_at_seeded_moments():
    done = subprocess.run([sys.executable, ROOT / "benchmarks/crashes.py", "16"], capture_output=True, text=True)
    assert "16 kills, no fault" in done.stdout, done.stderr
    assert any(step in done.stdout for step in ["consolidate", "sweep", "erase", "rotate"])


def test_a_full_disk_gives_a_clear_error_and_a_sound_store(open_memory, folder):
    code = """
import resource
from memveil import *
alice = Memory(sys.argv[1], redactor=Redactor(entity_model=None)).user("alice")
alice.record(["first"])
resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, -1))
try:
    for n in range(1000):
        alice.record(["filler " * 500] * 2)
except StoreError as error:
    print(n, error)
resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
alice.record(["last"])
"""
    written, error = in_new_process(code, folder).split(maxsplit=1)
    assert "disk has room" in error
    memory = open_memory()
    assert len(journal(memory.user("alice"))) == 2 * int(written) + 2
    assert memory.verify().sound

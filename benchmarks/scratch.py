"""A throwaway store for a benchmark."""

import os
import tempfile
from contextlib import contextmanager

from memveil import Memory, Policy, Retention, Throttle


@contextmanager
def scratch_memory(**options):
    """Nothing in it expires, and nothing runs unasked."""
    quiet = {
        "retention": Retention(journal=Policy(None), fact=Policy(None), sweep_every=None),
        "throttle": Throttle(runs_a_day=0, idle=None),
    }
    with (
        tempfile.TemporaryDirectory() as folder,
        Memory(folder, key=os.urandom(32), ledger=f"{folder}/ledger", **quiet | options) as memory,
    ):
        yield memory


def as_replies(texts):
    """For filling a store quickly. The reader passes over the assistant's messages."""
    return [("assistant", text) for text in texts]

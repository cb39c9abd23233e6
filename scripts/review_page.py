"""Starts `memveil review` and a real Chromium. As a script, it makes docs/review.png from made-up data."""

import os
import random
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from playwright.sync_api import sync_playwright

from memveil import Memory

SAID = [
    "Call me Sam, and keep answers short.",
    "我对花生过敏，电话是13812345678。",
    "I live in Leeds.",
    "Ask John Smith at john@example.com to refund card 4111 1111 1111 1111.",
    "I've moved from Leeds to York.",
    "The parcel for Maria Chen goes to 14 Kings Road.",
]


@contextmanager
def serving(store, *options):
    """Yield the page's address, and the process."""
    command = [Path(sys.executable).with_name("memveil"), "review", "--store", store, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            yield next(line.strip() for line in server.stdout if line.startswith("http")), server
        finally:
            server.terminate()


@contextmanager
def chromium():
    """The one in CHROMIUM or on the PATH, else Playwright's own, from `playwright install chromium`."""
    names = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=next(filter(None, map(shutil.which, names)), None))


def fill(memory):
    chance = random.Random(0)
    for user in range(12):
        for day in sorted((int(chance.triangular(0, 88, 10)) for _ in range(14)), reverse=True):
            at = datetime.now(UTC) - timedelta(days=day)
            memory.user(f"customer-{user}").record([chance.choice(SAID), ("assistant", "Noted.")], f"{user}-{day}", at)
        memory.user(f"customer-{user}").consolidate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"MEMVEIL_KEY": "A" * 43, "MEMVEIL_LEDGER": f"{folder}/ledger"}
        with Memory(folder, ledger=f"{folder}/ledger") as memory:
            fill(memory)
        with serving(folder) as (address, _), chromium() as browser:
            page = browser.new_page(viewport={"width": 1130, "height": 800})
            page.goto(address)
            page.screenshot(path=Path(__file__).parents[1] / "docs/review.png")

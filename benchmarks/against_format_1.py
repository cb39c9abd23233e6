"""This checkout beside the release that wrote format 1: python benchmarks/against_format_1.py [measurement …]

Each measurement of `measurements.py` runs in a process of its own for each version. That release's source comes from
git, and it downloads its own entity model.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from measurements import MEASUREMENTS

ROOT = Path(__file__).parents[1]
RELEASE, PACKAGES = "d6c4b54", ["plugin", "redaction", "retention"]
SECONDS = 900


def measured(name, source):
    path = {"PYTHONPATH": os.pathsep.join(str(Path(source, each)) for each in PACKAGES)}
    command = [sys.executable, Path(__file__).with_name("measurements.py"), name]
    try:
        return json.loads(subprocess.check_output(command, env=os.environ | path, timeout=SECONDS))
    except subprocess.TimeoutExpired:
        return {}


with tempfile.TemporaryDirectory() as released:
    archive = subprocess.check_output(["git", "archive", RELEASE, *PACKAGES], cwd=ROOT)
    subprocess.run(["tar", "x", "-C", released], input=archive, check=True)
    print(f"| | {RELEASE} | now | ratio |\n|---|---|---|---|")
    for name in sys.argv[1:] or MEASUREMENTS:
        before = measured(name, released)
        for what, now in measured(name, ROOT).items():
            then = before.get(what)
            print(
                f"| {what} |",
                f"{then:,.3g} | {now:,.3g} | {now / then:.2f} |" if then else f" | {now:,.3g} | |",
                flush=True,
            )

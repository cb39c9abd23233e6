"""The redactor's time on long and awkward texts, at two sizes. Linear time shows as a ratio near 10."""

import sys
import time

from memveil import Redactor

UNITS = [
    "1",
    " ",
    "a@",
    "a",
    "1 ",
    "1.",
    "1-",
    "a.",
    "a:",
    "%",
    "%41",
    "\u200b",
    '"',
    "\n",
    "A ",
    "王伟",
    "1号",
    "路1号",
    "password is ",
    "pin ",
    "token=",
    "-----BEGIN PRIVATE KEY-----",
    "DE89 ",
    "1 Oak Street ",
    "a at b dot ",
    "sk-",
    "eyJ",
    "my name is ",
    "4111 1111 1111 1111, ",
    "Ingrid met Maria at noon. ",
    "The report was late again. ",
    "今天天气不错，我们去公园。",
]


def seconds(redactor, unit, size):
    began = time.perf_counter()
    redactor.redact((unit * size)[:size])
    return time.perf_counter() - began


size = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
patterns, default = Redactor(entity_model=None), Redactor()
default.redact("Maria, 王伟, 10.0.0.8")
print(
    f"| repeated | patterns, s for {size:,} characters | ratio to a tenth | default, s | ratio |\n|---|---|---|---|---|"
)
for unit in UNITS:
    times = [(seconds(redactor, unit, size // 10), seconds(redactor, unit, size)) for redactor in (patterns, default)]
    print(f"| {unit!r} |", *(f"{whole:.2f} | {whole / tenth:.0f} |" for tenth, whole in times), flush=True)

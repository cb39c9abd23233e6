"""Writes docs/reference.md from the code, and adds what is new to tests/surface.txt: python scripts/reference.py"""

import dataclasses
import inspect
import re
from functools import cache
from pathlib import Path
from unittest.mock import Mock

from typer.main import get_command

import memveil
from memveil._cli import app
from memveil._graph.checkpoints.saver import Checkpointer
from memveil._graph.tools import make_tools

ROOT = Path(__file__).parents[1]
PAGE, PROMISED = ROOT / "docs/reference.md", ROOT / "tests/surface.txt"
FIRST = ["Memory", "User", "Team", "Redactor"]
# Of these classes, apps may rely only on the members named here. The rest serve our other packages.
ONLY = {
    "Ollama": [],
    "Passphrase": [],
    "Policy": [],
    "Redacted": ["text"],
    "Retention": ["from_toml"],
}
VARIABLES = {
    "MEMVEIL_KEY": "The master key.",
    "MEMVEIL_MODELS": "A folder that holds the models, for a machine with no network.",
    "MEMVEIL_OLLAMA": "An Ollama model for the redactor, or 1 for the default one.",
    "MEMVEIL_STORE": "`--store`",
    "MEMVEIL_KEYSTORE": "`--keystore`",
    "MEMVEIL_LEDGER": "`--ledger`",
    "MEMVEIL_APP": "`--app`",
    "MEMVEIL_NEW_KEY": "The key that `rotate-key` changes to.",
    "MEMVEIL_TO": "`--to`",
    "MEMVEIL_TO_KEYSTORE": "`--to-keystore`",
}


@cache
def variables():
    """Those that the source names."""
    folders = ["plugin", "redaction", "retention"]
    sources = (path.read_text() for folder in folders for path in (ROOT / folder).rglob("*.py"))
    return {name for source in sources for name in re.findall(r"MEMVEIL_[A-Z_]+", source)}


def tools():
    return make_tools(Mock(), Mock(), Mock(), Mock(), documents=True)


def exports():
    names = [*FIRST, *(name for name in memveil.__all__ if name not in FIRST)]
    return {name: getattr(memveil, name) for name in names}


def members(owner):
    """A class's public methods and properties, less those that it inherits from other libraries."""
    ours = [base for base in getattr(owner, "__mro__", ())[::-1] if base.__module__.startswith("memveil")]
    found = {name: getattr(owner, name) for base in ours for name in vars(base) if not name.startswith("_")}
    found = {name: found[name] for name in ONLY.get(owner.__name__, found)}
    return {name: each for name, each in found.items() if inspect.isroutine(each) or isinstance(each, property)}


def fields(owner):
    if owner is memveil.MemoryState:
        return list(owner.__annotations__)
    names = (
        [each.name for each in dataclasses.fields(owner)]
        if dataclasses.is_dataclass(owner) and owner is not memveil.Redacted
        else []
    )
    return [name for name in names if not name.startswith("_")]


def is_made_by_apps(name, owner):
    return inspect.isfunction(owner) or name in [
        "Memory",
        "Redactor",
        "Ollama",
        "Passphrase",
        "Policy",
        "Retention",
        "Span",
        "Throttle",
    ]


def parameters(function):
    found = () if isinstance(function, property) else inspect.signature(function).parameters.values()
    return [each.replace(annotation=each.empty) for each in found if each.name != "self" and each.name[0] != "_"]


def commands():
    return dict(sorted(get_command(app).commands.items()))


def surface():
    """A line for each thing that a program may rely on. An argument that can go by position has its position."""

    def arguments(name, function):
        yield name
        for place, each in enumerate(parameters(function)):
            yield f"{name}({each.name})"
            if each.kind is not each.KEYWORD_ONLY:
                yield f"{name}({each.name}) at {place}"
            if each.default is not each.empty:
                yield f"{name}({each.name}) optional"

    for name, owner in exports().items():
        yield from arguments(name, owner) if is_made_by_apps(name, owner) else [name]
        yield from (f"{name}.{field}" for field in fields(owner))
        for member, function in members(owner).items():
            yield from arguments(f"{name}.{member}", function)
    yield from arguments("Memory.checkpointer().adopt", Checkpointer.adopt)
    for tool in tools():
        yield from [f"tool {tool.name}", *(f"tool {tool.name}({argument})" for argument in tool.args)]
    yield from variables()
    for name, command in commands().items():
        yield f"memveil {name}"
        yield from (f"memveil {name} {flag}" for each in command.params for flag in each.opts)


def page():
    def call(name, function):
        shown = "" if isinstance(function, property) else str(inspect.Signature(parameters(function)))
        return (
            f"`{name}{shown}`" if len(shown) < 400 else f"`{name}({', '.join(p.name for p in parameters(function))})`"
        )

    def summary(thing):
        text = thing.__doc__ or ""
        is_generated = text.startswith(f"{getattr(thing, '__name__', '')}(")
        return "" if is_generated else " ".join(text.split("\n\n")[0].split())

    lines = ["# Reference", "", "Written by `python scripts/reference.py`. Only what is listed here is public."]
    for name, owner in exports().items():
        opening = [f"{call(name, owner)}"] if is_made_by_apps(name, owner) else []
        if not opening and fields(owner):
            opening = [" ".join(f"`{'.' * dataclasses.is_dataclass(owner)}{field}`" for field in fields(owner))]
        lines += ["", f"## {name}", *(line for part in [*opening, summary(owner)] if part for line in ("", part))]
        if told := re.findall(r"^ {4}(\w+): (.+)$", (inspect.getdoc(owner) or "").partition("Args:")[2], re.MULTILINE):
            lines += ["", "| argument | meaning |", "|---|---|", *(f"| `{each}` | {what} |" for each, what in told)]
        if rows := [f"| {call(member, each)} | {summary(each)} |" for member, each in members(owner).items()]:
            lines += ["", "| member | meaning |", "|---|---|", *rows]
    lines += ["", "## The checkpointer", "", "`Memory.checkpointer` gives a LangGraph saver with one more method."]
    lines += ["", f"{call('adopt', Checkpointer.adopt)}: {summary(Checkpointer.adopt)}"]
    lines += ["", "## Tools", "", "| `Memory.tools` gives | the model is told |", "|---|---|"]
    lines += [f"| `{tool.name}({', '.join(tool.args)})` | {tool.description} |" for tool in tools()]
    lines += ["", "## Commands", "", "| `memveil` | takes | meaning |", "|---|---|---|"]
    for name, command in commands().items():
        takes = (each.opts[0] if each.opts[0][0] == "-" else each.opts[0].upper() for each in command.params)
        lines.append(f"| `{name}` | {' '.join(f'`{each}`' for each in takes)} | {summary(command.callback)} |")
    lines += ["", "## Environment", "", "| variable | meaning, or the flag that it stands for |", "|---|---|"]
    lines += [f"| `{name}` | {VARIABLES[name]} |" for name in sorted(variables())]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
    promised = PROMISED.read_text().splitlines() if PROMISED.exists() else []
    PROMISED.write_text("".join(f"{line}\n" for line in sorted({*promised, *surface()})))

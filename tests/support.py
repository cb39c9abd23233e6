"""What many tests share: a clock, a real graph with a scripted model, and ways to look at a store from outside."""

import json
import sqlite3
import subprocess
import sys
import time
import uuid
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.graph import START, StateGraph
from typer.testing import CliRunner

from memveil import MemoryState
from memveil._cli import app

ROOT = Path(__file__).parents[1]


class Clock:
    def __init__(self):
        self.now = datetime(2026, 3, 2, 9, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **span):
        self.now += timedelta(**span)


def config(user="alice", thread=None):
    return {"configurable": {"user_id": user, "thread_id": thread or uuid.uuid4().hex}}


class Agent:
    """The README's graph. `reply` is the scripted model's answer, or a function that gives it."""

    def __init__(self, memory, checkpointer=None, state=MemoryState, **options):
        self.reply = "Noted."
        self.prompt = []

        def agent(state):
            self.prompt = memory.prompt(state)
            reply = self.reply() if callable(self.reply) else self.reply
            return {"messages": [AIMessage(reply)] if isinstance(reply, str) else reply}

        nodes = [("inject", memory.inject), ("agent", agent), ("flush", memory.flush)]
        builder = StateGraph(state, **options).add_sequence([*nodes, ("consolidate", memory.consolidate)])
        self.graph = builder.add_edge(START, "inject").compile(checkpointer=checkpointer)

    def say(self, content, user="alice", thread=None):
        """Run a turn, in a new thread unless one is named, and return the memory block that the model got."""
        self.state = self.graph.invoke({"messages": [("user", content)]}, config(user, thread))
        return self.block

    @property
    def block(self):
        return self.prompt[0].text if self.prompt[0].type == "system" else ""


class Scripted(BaseChatModel):
    """Stands in for an app's model. It gives its replies in order, then "Done.", and keeps the prompts it got."""

    replies: list = []  # noqa: RUF012
    prompts: list = []  # noqa: RUF012

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        self.prompts.append(messages)
        reply = self.replies.pop(0) if self.replies else "Done."
        reply = reply(messages) if callable(reply) else reply
        return ChatResult(generations=[ChatGeneration(message=AIMessage(reply) if isinstance(reply, str) else reply)])


def calling(tool, /, **arguments):
    return AIMessage("", tool_calls=[{"name": tool, "args": arguments, "id": uuid.uuid4().hex}])


def user_says(text):
    return {"messages": [("user", text)]}


def exported(user):
    """A user's export as text, less the random ids and times in which any short value may turn up."""
    noise = {"id", "at", "since", "sources"}
    without = json.loads(json.dumps(user.export()), object_hook=lambda o: {k: o[k] for k in o.keys() - noise})
    return json.dumps(without, ensure_ascii=False)


def journal(user):
    return [entry["text"] for entry in user.export()["journal"]]


def facts(user):
    return [fact.text for fact in user.facts()]


def on_disk(folder, words):
    """Those of the words that are in the name or the bytes of any file."""
    paths = list(Path(folder).rglob("*"))
    heap = b"\0".join(
        [str(p.relative_to(folder)).encode() for p in paths] + [p.read_bytes() for p in paths if p.is_file()]
    )
    spellings = {w: [w.encode(), w.encode("utf-16-le"), json.dumps(w)[1:-1].encode()] for w in words}
    return {word for word in words if any(spelling in heap for spelling in spellings[word])}


def query(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


def in_new_process(code, *arguments, **options):
    """Run Python code that may import this module, and return what it printed."""
    code = f"import sys; sys.path.insert(0, {str(ROOT / 'tests')!r})\n{code}"
    done = subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)
    return result


def cli(*arguments, status=0, stdin=None):
    """Run the `memveil` command in this process."""
    result = CliRunner().invoke(app, list(map(str, arguments)), input=stdin, catch_exceptions=False)
    assert status in (None, result.exit_code), result.output
    return result

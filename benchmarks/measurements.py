"""What `against_format_1.py` measures. Each function gives its figures by name, and uses only the public API.

Times are the processor's, unless they say "on the clock".
"""

import asyncio
import json
import os
import random
import statistics
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from langchain_core.messages import AIMessage, ToolMessage
from langgraph.graph import START, StateGraph

from memveil import Memory, MemoryState, Policy, Redactor, Retention, Throttle

THINGS = ["invoice", "kettle", "flight", "report", "garden", "printer", "budget", "recipe", "contract", "holiday"]
FIRST_NAMES = ["Maria", "James", "Priya", "Wei", "Olga", "Tom", "Aisha", "Lars", "Sofia", "Kenji"]
SURNAMES = ["Chen", "Smith", "Patel", "Novak", "Okafor", "Berg", "Rossi", "Kim", "Lopez", "Meyer"]
FRAMES = [
    "Can you check whether the {0} from week {1} is still on the list?",
    "Maria Chen asked about the {0} again, number {1}. Her address is maria@example.com.",
    "I think the {0} was late {1} times, so let us look at it once more.",
    "帮我看看第{1}周的{0}，王建国说还没有处理。",
]
MEASUREMENTS = {}
chance = random.Random(0)


def measurement(function):
    MEASUREMENTS[function.__name__] = function
    return function


def sentence():
    return chance.choice(FRAMES).format(chance.choice(THINGS), chance.randrange(1000))


def customers(size):
    rows, length = ["id,name,email,phone,address,spent"], 0
    while length < size - 200:
        first, last, number = chance.choice(FIRST_NAMES), chance.choice(SURNAMES), chance.randrange(10_000)
        contact = f"{first}.{last}{len(rows)}@example.com,+1 415 555 {number:04},{number % 900 + 1} Oak Street"
        rows.append(f"{len(rows)},{first} {last},{contact},{chance.random() * 900:.2f}")
        length += len(rows[-1]) + 1
    return "\n".join(rows)


def opened(folder, **options):
    quiet = {
        "retention": Retention(journal=Policy(None), sweep_every=None),
        "throttle": Throttle(runs_a_day=0, idle=None),
    }
    return Memory(folder, key=b"k" * 32, ledger=f"{folder}/ledger", **quiet | options)


@contextmanager
def scratch(**options):
    with tempfile.TemporaryDirectory() as folder, opened(folder, **options) as memory:
        yield memory, Path(folder)


def graph_of(memory, checkpointer=None, reply=lambda state: "I looked it up, and it is on the list for next week."):
    def agent(state):
        memory.prompt(state)
        return {"messages": [AIMessage(said)] if isinstance(said := reply(state), str) else said}

    nodes = [("inject", memory.inject), ("agent", agent), ("flush", memory.flush), ("consolidate", memory.consolidate)]
    return StateGraph(MemoryState).add_sequence(nodes).add_edge(START, "inject").compile(checkpointer)


def turn(text, thread="t", user="alice"):
    return {"messages": [("user", text)]}, {"configurable": {"user_id": user, "thread_id": thread}}


def seconds(work, *arguments, clock=time.process_time, **options):
    began = clock()
    work(*arguments, **options)
    return clock() - began


@measurement
def warm_turn():
    import onnxruntime

    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # so that a model runs in the thread that calls it
    run, in_models = onnxruntime.InferenceSession.run, []

    def timed_run(*arguments):
        began = time.thread_time()
        try:
            return run(*arguments)
        finally:
            in_models.append(time.thread_time() - began)

    onnxruntime.InferenceSession.run = timed_run
    with scratch() as (memory, _):
        memory.user("alice").record(["Keep answers short. I prefer aisle seats.", *(sentence() for _ in range(100))])
        memory.user("alice").recall("make the vectors")
        graph, whole, outside = graph_of(memory, memory.checkpointer()), [], []
        for n in range(220):
            in_models.clear()
            began = time.process_time()
            graph.invoke(*turn(sentence(), f"t{n // 10}"))
            while any(each.name == "memveil-vectors" for each in threading.enumerate()):
                time.sleep(0.005)
            whole.append(1000 * (time.process_time() - began))
            outside.append(whole[-1] - 1000 * sum(in_models))
    return {
        "A warm turn with the checkpointer, outside models, median ms": statistics.median(outside[20:]),
        "The same with models, median ms": statistics.median(whole[20:]),
        "The same, 99th percentile ms": statistics.quantiles(whole[20:], n=100)[98],
    }


class Hashed:
    """An embedder that takes no time."""

    def embed_query(self, text):
        return [*random.Random(text).randbytes(384)]

    def embed_documents(self, texts):
        return [[each - 128 for each in self.embed_query(text)] for text in texts]


@measurement
def first_turn():
    found, options = {}, {"redactor": Redactor(entity_model=None), "embedder": Hashed()}
    for size in (10_000, 100_000)[: 1 + ("LARGE" in os.environ)]:
        with tempfile.TemporaryDirectory() as folder:
            with opened(folder, **options) as memory:
                for n in range(size // 100):
                    memory.user("alice").record([("assistant", sentence()) for _ in range(100)], thread=f"old {n}")
                memory.user("alice").recall("make the vectors")
            turns, reads = [], []
            for n in range(3):
                with opened(folder, **options) as memory:
                    graph = graph_of(memory)
                    graph.invoke(*turn(sentence(), user="bob"))
                    turns.append(seconds(graph.invoke, *turn("Where is the kettle from week 7?", f"new {n}")))
                with opened(folder, **options) as memory:
                    reads.append(seconds(memory.user("alice").facts))
        found[f"A user's first turn in a process, at {size:,} entries, s"] = statistics.median(turns)
        found[f"Their first `facts()`, at {size:,} entries, s"] = statistics.median(reads)
    return found


@measurement
def long_thread():
    def text(_=None):
        return " ".join(chance.choices(THINGS, k=100))[:500]

    found, is_released = {}, "on_outage" not in Memory.__init__.__annotations__
    for turns in (60, 100) if is_released else (60, 100, 1000):
        with scratch(redactor=Redactor(entity_model=None), embedder=False) as (memory, folder):
            graph = StateGraph(MemoryState).add_sequence(
                [(f"step {n}", lambda _: {}) for n in range(3)]
                + [("agent", lambda _: {"messages": [AIMessage(text())]})]
            )
            graph = graph.add_edge(START, "step 0").compile(memory.checkpointer())
            for _ in range(turns):
                graph.invoke(*turn(text()))
            searched = seconds(memory.user("alice").forget, mentioning="zebra")
            memory.close()
            found[f"The embedded saver after {turns:,} turns, MB"] = (folder / "data.db").stat().st_size / 1e6
            found[f"`forget(mentioning=)` on {turns:,} turns, s"] = searched
    return found


@measurement
def pasted_table():
    found, is_released = {}, "on_outage" not in Memory.__init__.__annotations__
    with scratch() as (memory, _):
        graphs = {"": graph_of(memory), " and the checkpointer": graph_of(memory, memory.checkpointer())}
        graphs[""].invoke(*turn(customers(500), user="bob"))
        for size in (40_000,) if is_released else (40_000, 200_000, 1_000_000, 2_000_000):
            for how, graph in graphs.items():
                name = f"A turn with a CSV of {size // 1000:,} kB{how}, s on the clock"
                found[name] = seconds(graph.invoke, *turn(customers(size), name, name), clock=time.perf_counter)
    return found


@measurement
def large_tool_result():
    result = json.dumps([row.split(",") for row in customers(850_000).splitlines()])

    def reply(state):
        call = AIMessage("", tool_calls=[{"name": "list", "args": {}, "id": "1"}])
        return [call, ToolMessage(result, tool_call_id="1"), AIMessage("Here.")]

    async def run(memory):
        large, small = graph_of(memory, memory.checkpointer(), reply), graph_of(memory, memory.checkpointer())
        turns, lags = [], []

        async def others(n):
            began = time.perf_counter()
            await small.ainvoke(*turn(sentence(), f"bob {n}", "bob"))
            return time.perf_counter() - began

        async def watch():
            while True:
                began = time.perf_counter()
                await asyncio.sleep(0.005)
                lags.append(time.perf_counter() - began)

        usual = statistics.median([await others(n) for n in range(20)])
        watching, began = asyncio.create_task(watch()), time.perf_counter()
        running = asyncio.create_task(large.ainvoke(*turn("List my customers")))
        running.add_done_callback(lambda _: turns.insert(0, time.perf_counter() - began))
        while not running.done():
            turns.append(await others(len(turns) + 20))
            await asyncio.sleep(usual)
        watching.cancel()
        return {
            "A turn with a tool result of 1 MB, s on the clock": turns[0],
            "Another user's turn meanwhile, median over their usual": statistics.median(turns[1:]) / usual,
            "The same, the longest over their usual": max(turns[1:]) / usual,
            "The event loop's longest wait, ms": 1000 * max(lags),
        }

    with scratch() as (memory, _):
        return asyncio.run(run(memory))


@measurement
def consolidation():
    def word():
        return "".join(chance.choice("bdfgklmnprstvz") + chance.choice("aeiou") for _ in range(4))

    found, frames = (
        {},
        ["Project {} ships from {}", "Always file {} under {}", "I like {} with {}", "Our {} runs on {}"],
    )
    with scratch(redactor=Redactor(entity_model=None), embedder=False) as (memory, _):
        alice = memory.user("alice")
        for size in (100, 1000):
            while (lacking := size - len(alice.facts())) > 0:
                for _ in range(lacking):
                    alice.remember(chance.choice(frames).format(word(), word()))
            alice.consolidate()
            times = []
            for n in range(5):
                alice.record(
                    [chance.choice(frames[1:3]).format(word(), word()) for _ in range(5)], thread=f"{size} {n}"
                )
                times.append(seconds(alice.consolidate))
            found[f"Consolidating five new messages at {size:,} facts, s"] = statistics.median(times)
    return found


@measurement
def long_prose():
    def name():
        return f"{chance.choice(FIRST_NAMES)} {chance.choice(SURNAMES)}"

    text = " ".join(f"{name()} met {name()} about the {chance.choice(THINGS)} at noon." for _ in range(1000))
    redactor = Redactor()
    redactor.redact(text[:500])
    return {
        "Redacting prose with two names a sentence, s a million characters": seconds(redactor.redact, text)
        * 1e6
        / len(text)
    }


if __name__ == "__main__":
    print(json.dumps(MEASUREMENTS[sys.argv[1]]()))

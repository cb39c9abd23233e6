"""`memveil demo`. Every panel shows what the store or the graph really returned."""

import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langgraph.graph import START, StateGraph
from langsmith import tracing_context
from rich.console import Console
from rich.panel import Panel
from rich.text import Text

from memveil import Memory, MemoryState, MemveilError, Ollama, Redactor
from memveil._records.messages import role_of, text_of

Chat = Callable[[Sequence[BaseMessage]], str]

USER = "alice"
FIRST_THREAD = [
    "我是做跨境电商的，以后回答用中文，控制在三句话以内。",
    "Call me Sam. My daughter Maria Chen is allergic to peanuts.",
    "Ask my colleague John Smith (john.smith@example.com, 电话13812345678) to refund card 4111 1111 1111 1111. "
    "My password is tulip-42!",
]
SECOND_THREAD = "What is Maria allergic to? And who was asked for the refund?"
SOUGHT = [
    USER,
    "thread-one",
    "跨境电商",
    "Maria",
    "peanuts",
    "john.smith",
    "13812345678",
    "4111 1111",
    "tulip-42",
    "refund",
]


def run(model: str | None) -> None:
    console = Console()

    def show(title: str, colour: str, lines: Sequence[str]) -> None:
        text = Text("\n".join(lines))
        text.highlight_regex(r"\[[A-Z][A-Z_0-9]+\]", "bold magenta")
        console.print(Panel(text, title=Text(title), title_align="left", border_style=colour))

    chat, speaker = (_ollama(model), model) if model else (_stand_in, "scripted stand-in for the chat model")
    with (
        tempfile.TemporaryDirectory() as folder,
        Memory(folder, key=os.urandom(32), ledger=Path(folder, "ledger"), redactor=Redactor(ollama=False)) as memory,
        tracing_context(enabled=False),
    ):
        say, user = _agent(memory, chat), memory.user(USER)
        show("1. What the user said", "cyan", [f"user: {text}" for text in FIRST_THREAD])
        for text in FIRST_THREAD:
            say(text, "thread-one")

        stored = user.export()
        lines = [f"journal  {entry['text']}" for entry in stored["journal"] if entry["role"] == "user"]
        lines += [f"fact     {fact['text']}" for fact in stored["fact"]]
        lines += [f"vault    {kept['text']} = {kept['value']}  (the user asked for it)" for kept in stored["vault"]]
        show("2. What was stored, before encryption", "yellow", lines)

        block, reply = say(SECOND_THREAD, "thread-two")
        show("3. What a new thread recalls", "green", [f"user: {SECOND_THREAD}", "", block, "", f"{speaker}: {reply}"])
        show("4. What the files hold", "blue", _search(Path(folder)))

        receipt = user.erase()
        lines = [
            f"complete: {receipt.complete}",
            f"deleted: {', '.join(f'{count} {layer}' for layer, count in receipt.deleted.items())} records",
            *(f"not reached: {place}" for place in receipt.not_reached),
            f"export now: {user.export()}",
        ]
        show('5. "Delete everything": the receipt', "red", lines)


def _agent(memory: Memory, chat: Chat) -> Callable[[str, str], tuple[str, str]]:
    """A function that runs one turn, and returns the memory block and the reply."""
    prompts = []

    def agent(state: MemoryState) -> dict[str, list[AIMessage]]:
        prompts.append(memory.prompt(state))
        return {"messages": [AIMessage(chat(prompts[-1]))]}

    nodes = [("inject", memory.inject), ("agent", agent), ("flush", memory.flush), ("consolidate", memory.consolidate)]
    graph = StateGraph(MemoryState).add_sequence(nodes).add_edge(START, "inject").compile()

    def say(text: str, thread: str) -> tuple[str, str]:
        turn: MemoryState = {"messages": [HumanMessage(text)]}
        state = graph.invoke(turn, {"configurable": {"thread_id": thread, "user_id": USER}})
        return text_of(prompts[-1][0]), text_of(state["messages"][-1])

    return say


def _stand_in(prompt: Sequence[BaseMessage]) -> str:
    lines = text_of(prompt[0]).count("\n- ") if role_of(prompt[0]) == "system" else 0
    return f"I was given {lines} lines of memory. Pass --model for a real answer."


def _ollama(model: str) -> Chat:
    import httpx
    import ollama

    server = Ollama(model, timeout=300)  # refuses another machine or the cloud

    def chat(prompt: Sequence[BaseMessage]) -> str:
        messages = [{"role": role_of(message), "content": text_of(message)} for message in prompt]
        try:
            reply = server._server.client.chat(model, messages, think=False, options={"num_predict": 120})
        except (ConnectionError, httpx.HTTPError, ollama.ResponseError) as error:
            raise MemveilError(
                f"Ollama gave no reply ({type(error).__name__}). Run `ollama serve` and `ollama pull {model}`."
            ) from None
        return reply.message.content or ""

    return chat


def _search(folder: Path) -> list[str]:
    files = {path.relative_to(folder): path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}
    found = [word for word in SOUGHT if any(word.encode() in content for content in files.values())]
    return [
        *(f"{name}: {len(content):,} bytes" for name, content in files.items() if content),
        f"searched every byte for: {', '.join(SOUGHT)}",
        f"found: {', '.join(found) or 'nothing'}",
    ]

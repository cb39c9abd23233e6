"""The real deepagents package: its subagents, its summaries and its files."""

import asyncio
import warnings

import pytest
from deepagents import create_deep_agent
from deepagents.backends import StoreBackend
from langchain_core.tools import tool

from memveil import PrivacyWarning
from support import Scripted, calling, config, exported, facts, on_disk, user_says

MAIL = "kim.ostrow@example.com"
ASKED = user_says(f"Have someone write to {MAIL} about the kiln.")


def sent(*models):
    return repr([[(m.content, getattr(m, "tool_calls", "")) for m in p] for model in models for p in model.prompts])


def delegating(to="general-purpose", address="[EMAIL_1]"):
    return calling("task", description=f"Write to {address}. Always answer in JSON.", subagent_type=to)


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("veil", [True, False])
def test_the_task_tool_hands_a_model_placeholders(memory, alice, veil, is_async):
    model = Scripted(
        replies=[delegating(address="[EMAIL_1]" if veil else MAIL), "Wrote to [EMAIL_1].", "Sent to [EMAIL_1]."],
        prompts=[],
    )
    agent = create_deep_agent(model, middleware=[memory.middleware(veil=veil)], checkpointer=memory.checkpointer())

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PrivacyWarning)
        state = asyncio.run(agent.ainvoke(ASKED, config())) if is_async else agent.invoke(ASKED, config())

    assert len(model.prompts) == 3
    assert (MAIL in sent(model)) is not veil
    assert (MAIL in state["messages"][-1].text) is veil
    assert not any("JSON" in fact for fact in facts(alice))


def test_a_veiled_subagents_tool_gets_the_value_and_its_model_does_not(memory):
    got = []

    @tool
    def send(to: str) -> str:
        """Send mail."""
        got.append(to)
        return f"Sent to {to}, with a copy to lee.brandt@example.com."

    inner = Scripted(replies=[calling("send", to="[EMAIL_1]"), "Sent."], prompts=[])
    model = Scripted(replies=[delegating("mailer")], prompts=[])
    mailer = {"name": "mailer", "description": "Mails.", "system_prompt": "Mail.", "model": inner, "tools": [send]}
    mailer["middleware"] = [memory.middleware(veil=True)]
    agent = create_deep_agent(
        model, subagents=[mailer], middleware=[memory.middleware(veil=True)], checkpointer=memory.checkpointer()
    )

    agent.invoke(ASKED, config())

    assert got == [MAIL]
    assert "example.com" not in sent(model, inner)


@pytest.mark.parametrize("veil", [True, False])
def test_its_summaries_are_made_under_the_veil(memory, alice, folder, veil):
    model = Scripted(replies=[], prompts=[], profile={"max_input_tokens": 6000})
    agent = create_deep_agent(model, middleware=[memory.middleware(veil=veil)], checkpointer=memory.checkpointer())
    turns = [f"I am allergic to peanuts. Write to {MAIL}.", "Go on.", "Go on.", "Go on."]
    model.replies = [" " * 8000 + "Done."] * 9

    for text in turns:
        agent.invoke(user_says(text), config(thread="t1"))

    assert len(model.prompts) > len(turns)
    assert (MAIL in sent(model)) is not veil
    assert facts(alice) == ["I am allergic to peanuts"]
    assert not on_disk(folder, [MAIL, "peanuts"])


def test_its_files_in_our_store_are_redacted_and_erased(memory, alice, folder):
    writing = calling("write_file", file_path="/kiln.md", content=f"Cone six. Ask {MAIL}, pay 4111 1111 1111 1111.")
    model = Scripted(replies=[writing, "Saved.", calling("read_file", file_path="/kiln.md")], prompts=[])
    backend = StoreBackend(namespace=lambda runtime: ("alice", "files"))
    agent = create_deep_agent(
        model,
        backend=backend,
        store=memory.store(),
        middleware=[memory.middleware()],
        checkpointer=memory.checkpointer(),
    )

    agent.invoke(user_says("Save my notes."), config())
    read = agent.invoke(user_says("Read them."), config())["messages"][-2].text

    assert "Cone six. Ask [EMAIL_1], pay [CARD]." in read
    assert not on_disk(folder, [MAIL, "Cone six", "kiln.md"])
    assert "Cone six" in exported(alice)
    assert alice.erase().complete
    assert not memory.store().search(("alice", "files"))


def test_its_own_memory_files_are_shown_beside_our_block(memory, alice):
    alice.remember("I am allergic to peanuts")
    memory.store().put(("alice", "files"), "/AGENTS.md", {"content": "Fire to cone six.", "encoding": "utf-8"})
    model, backend = Scripted(replies=[], prompts=[]), StoreBackend(namespace=lambda runtime: ("alice", "files"))
    agent = create_deep_agent(
        model, backend=backend, store=memory.store(), memory=["/AGENTS.md"], middleware=[memory.middleware()]
    )

    agent.invoke(user_says("Hello"), config())

    assert "peanuts" in sent(model)
    assert "cone six" in sent(model)

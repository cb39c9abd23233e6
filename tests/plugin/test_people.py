"""The user's own name, and the people whom they introduce."""

import pytest
from langchain.agents import create_agent
from langchain_core.tools import tool

from support import Scripted, calling, config, exported, user_says


@pytest.mark.parametrize(
    ("said", "name"),
    [
        ("我叫周雨桐", "周雨桐"),
        ("Hello, Marianne here. Can you check a contract?", "Marianne"),
        ("I'm Desmond and I repair clocks.", "Desmond"),
        ("My name is Priya Raman", "Priya Raman"),
    ],
)
def test_the_users_own_name_is_kept_however_it_is_given(alice, clock, said, name):
    alice.record([said])
    clock.advance(days=170)
    assert name in alice.explain("Sign this off for me").text


@pytest.mark.parametrize("keep_contacts", [False, True])
@pytest.mark.parametrize(
    ("said", "asked", "value"),
    [
        ("My sister Priya is visiting, what should I cook?", "What is my sister called?", "Priya"),
        ("My accountant is at olga@example.com.", "Email my accountant", "olga@example.com"),
        ("我房东的电话是13812345678", "给房东打个电话", "13812345678"),
    ],
)
def test_a_contact_is_kept_only_if_the_app_asks(open_memory, clock, keep_contacts, said, asked, value):
    memory = open_memory(keep_contacts=keep_contacts)
    alice = memory.user("alice")
    alice.record([said, "Forward this to tom@example.com"])
    clock.advance(days=170)
    memory.sweep()
    assert (value in alice.explain(asked).text, "tom@" in exported(alice)) == (keep_contacts, False)
    clock.advance(days=210)
    memory.sweep()
    assert value not in exported(alice)


def test_under_the_veil_the_tool_gets_a_contact_and_the_model_does_not(open_memory):
    @tool
    def send(to: str) -> str:
        """Send an e-mail."""
        sent.append(to)
        return "Sent."

    memory, sent = open_memory(keep_contacts=True), []
    memory.user("alice").record(["My accountant is at olga@example.com."])
    model = Scripted(replies=[calling("send", to="[EMAIL_1]")], prompts=[])
    agent = create_agent(model, [send], middleware=[memory.middleware(veil=True)])
    agent.invoke(user_says("Email my accountant"), config())
    assert (sent, "olga" in str(model.prompts), "[EMAIL_1]" in str(model.prompts[0])) == (
        ["olga@example.com"],
        False,
        True,
    )

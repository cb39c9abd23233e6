from hypothesis import given
from hypothesis import strategies as st
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from memveil._graph.window import windowed
from memveil._text.tokens import tokens
from memveil._understanding.selection import reader_for
from support import Agent, Scripted, calling, config


def long_thread(turns=40):
    messages = [HumanMessage("Plan the move to the new studio."), AIMessage("Gladly.")]
    messages += [
        HumanMessage("Never suggest a Sunday for anything. The spare key is under the blue pot."),
        AIMessage("Noted."),
    ]
    for n in range(turns):
        messages += [
            HumanMessage(f"What about crate {n} of the library shelves?"),
            AIMessage(f"Crate {n} goes by van."),
        ]
    return messages


def test_the_window_keeps_the_goal_a_marked_summary_and_the_recent_turns(open_memory):
    agent = Agent(open_memory(window=400))
    agent.graph.invoke({"messages": [SystemMessage("Be kind."), *long_thread(), HumanMessage("And now?")]}, config())
    system, goal, summary, *recent = agent.prompt
    assert (system.text, goal.text, recent[-1].text) == ("Be kind.", "Plan the move to the new studio.", "And now?")
    assert summary.text.startswith("<summary>")
    assert "user: Never suggest a Sunday for anything" in summary.text
    assert recent[0].type == "human"
    assert sum(tokens(message.text) for message in agent.prompt[1:]) <= 400


def test_the_middleware_has_the_window_and_recalls_what_fell_out_of_it(open_memory):
    memory, model = open_memory(window=300), Scripted()
    messages = [message.model_copy(update={"id": str(n)}) for n, message in enumerate(long_thread())]
    memory.user("alice").record(messages, thread="t")
    agent = create_agent(model, middleware=[memory.middleware()])
    state = agent.invoke({"messages": [*messages, HumanMessage("Where is the spare key?")]}, config(thread="t"))
    assert len(model.prompts[0]) < 20 < len(state["messages"])
    assert "under the blue pot" in model.prompts[0][0].text


@given(st.lists(st.tuples(st.sampled_from(["user", "reply", "call", "open"]), st.integers(1, 90)), max_size=40))
def test_a_call_is_never_parted_from_its_result(steps):
    messages = [HumanMessage("Begin.")]
    for kind, words in steps:
        messages.append(
            {"user": HumanMessage, "reply": AIMessage}.get(kind, lambda _: calling("look"))("word " * words)
        )
        if kind == "call":
            messages.append(ToolMessage("word " * words, tool_call_id=messages[-1].tool_calls[0]["id"]))

    def unanswered(among):
        results = {m.tool_call_id for m in among if m.type == "tool"}
        return results ^ {call["id"] for m in among for call in getattr(m, "tool_calls", ())}

    kept = windowed(messages, 300, reader_for(None).rules)
    assert unanswered(kept) == unanswered(messages)
    assert (kept[0], kept[-1]) == (messages[0], messages[-1])


def test_the_summary_leaves_out_a_rule_that_was_replaced(open_memory):
    memory = open_memory(window=400)
    memory.user("alice").record(["Always use imperial units.", "Always use metric units."])
    agent, thread = Agent(memory), long_thread()
    thread[4:4] = [HumanMessage("Always use imperial units."), AIMessage("Noted.")]
    agent.graph.invoke({"messages": [*thread, HumanMessage("And now?")]}, config())
    assert "Sunday" in str(agent.prompt)
    assert "imperial" not in str(agent.prompt)

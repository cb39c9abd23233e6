"""What a provider signs, or must get back whole, passes the veil and the checkpointer unchanged."""

import base64
import random

import pytest
from langchain_core.messages import AIMessage, HumanMessage

from support import Agent, Scripted, calling, config

WRITTEN = ("content", "additional_kwargs", "tool_calls")
THOUGHT = "Ingrid Halvorsen paid with 4111 1111 1111 1111"
SIGNED_URL = (
    "https://files.example.com/kim%40example.com/a.png?X-Amz-Credential=AKIAIOSFODNN7EXAMPLE%2F20260101"
    "&X-Amz-Signature=9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"
)
# It looks like a key, as one in a hundred signatures looks like something.
OPAQUE = "AIzaSyD4bQ9xV2mK7pLw0ZrT8nC3fH6jE1uYo5A"
SIGNATURES = {f"call-{n}": base64.b64encode(random.Random(n).randbytes(300)).decode() for n in range(300)}

WHOLE = [
    AIMessage([{"type": "reasoning_content", "reasoning_content": {"text": THOUGHT, "signature": "c2ln"}}]),
    AIMessage([{"type": "reasoning_content", "reasoning_content": {"redacted_content": OPAQUE}}]),
    AIMessage([{"reasoningContent": {"reasoningText": {"text": THOUGHT, "signature": "c2ln"}}}]),
    AIMessage([{"type": "compaction", "content": THOUGHT}]),
    AIMessage([{"type": "text", "text": "So", "citations": [{"encrypted_index": OPAQUE}]}]),
    AIMessage([{"type": "code_execution_tool_result", "content": {"encrypted_stdout": OPAQUE}}]),
    AIMessage("", additional_kwargs={"__gemini_function_call_thought_signatures__": SIGNATURES | {"x": OPAQUE}}),
    AIMessage([{"type": "text", "text": "So", "thoughtSignature": OPAQUE}]),
    AIMessage(
        "", additional_kwargs={"reasoning_details": [{"type": "reasoning.text", "text": THOUGHT, "signature": "c"}]}
    ),
    HumanMessage([{"type": "image_url", "image_url": {"url": SIGNED_URL}}]),
    HumanMessage([{"type": "image_url", "image_url": SIGNED_URL}]),
    HumanMessage([{"image": SIGNED_URL}]),
    HumanMessage([{"type": "file", "url": SIGNED_URL}]),
    HumanMessage([{"type": "image", "source": {"type": "url", "url": SIGNED_URL}}]),
]
SCRUBBED = [
    calling("fetch", type="document", url=f"https://crm.example.com/doc?api_key={OPAQUE}"),
    calling("fetch", encrypted_key=OPAQUE),
    calling("note", type="compaction", text=THOUGHT),
    AIMessage([{"type": "reasoning_content", "reasoning_content": {"text": THOUGHT}}]),
    AIMessage("", additional_kwargs={"reasoning_content": THOUGHT}),
    AIMessage([{"type": "letter", "text": THOUGHT, "signature": "Ingrid"}]),
    AIMessage([{"type": "text", "text": "So", "encrypted_card": "4111111111111111"}]),
    AIMessage([{"type": "text", "text": OPAQUE}]),
    HumanMessage([{"type": "text", "text": SIGNED_URL}]),
    HumanMessage([{"type": "image", "url": "https://kim:hunter2secret@files.example.com/a.png"}]),
]


def through_the_veil(memory, message):
    memory.veil(model := Scripted(prompts=[], replies=[])).invoke([message])
    return model.prompts[0][-1]


def through_a_checkpoint(memory, message):
    graph = Agent(memory, memory.checkpointer()).graph
    graph.update_state(config(thread="t"), {"messages": [message]}, as_node="consolidate")
    return graph.get_state(config(thread="t")).values["messages"][0]


@pytest.mark.parametrize("through", [through_the_veil, through_a_checkpoint])
@pytest.mark.parametrize("message", [*WHOLE, *SCRUBBED])
def test_it_stays_whole_and_its_unsigned_twin_does_not(memory, through, message):
    passed = through(memory, message.model_copy(deep=True))
    is_whole = all(getattr(passed, name, None) == getattr(message, name, None) for name in WRITTEN)
    assert is_whole == (message in WHOLE)

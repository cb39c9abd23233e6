"""Brings in an old chat, reads an attachment, and then forgets a whole project by its tag."""

import base64
import json
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

from langchain.agents import create_agent
from langchain_core.messages import HumanMessage

from memveil import Memory
from scripted_model import scripted

said = {"sender": "human", "text": "I am allergic to peanuts.", "created_at": datetime.now(UTC).isoformat()}
Path("conversations.json").write_text(json.dumps([{"uuid": "1", "chat_messages": [said]}]))  # as Claude exports it
Memory("agent-memory").close()  # the command needs a store that exists
memveil = Path(sys.executable).with_name("memveil")
subprocess.run([memveil, "import", "alice", "conversations.json", "--store", "agent-memory"], check=True)

quote = base64.b64encode(b"The new kiln costs 2,400. Order it from kim@example.com.").decode()
message = HumanMessage(
    [
        {"type": "text", "text": "Here is the quote."},
        {"type": "file", "base64": quote, "mime_type": "text/plain", "filename": "quote.txt"},
    ]
)
with Memory("agent-memory", attachments=True) as memory:  # closing it waits for the file to be read
    agent = create_agent(scripted("Got it."), middleware=[memory.middleware()])
    agent.invoke({"messages": [message]}, {"configurable": {"user_id": "alice", "memory_tags": ["studio"]}})

with Memory("agent-memory") as memory:
    alice = memory.user("alice")
    print(alice.recall("What does the kiln cost?", tags=["studio"])[0].text)
    alice.forget(tags=["studio"])
    print(len(alice.documents()), "documents, and", [fact.text for fact in alice.facts()])

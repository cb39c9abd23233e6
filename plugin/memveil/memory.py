"""An agent's memory."""

import asyncio
import os
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, Self

from langchain_core.messages import BaseMessage, SystemMessage

from memveil.facts.consolidate import Worker
from memveil.graph.nodes import Nodes
from memveil.settings import Settings, identifier
from memveil.user import User
from memveil_redaction import Redactor
from memveil_retention import Retention


class Memory:
    """Long-term memory that redacts before every write, encrypts all that it stores, and really forgets.

        memory = Memory("agent-memory")
        builder.add_sequence([("inject", memory.inject), ("agent", agent),
                              ("flush", memory.flush), ("consolidate", memory.consolidate)])

    One instance serves every user and thread, and many processes may share a location.

    Args:
        location: The folder of the store. It is made if need be.
        key: The master key, 32 bytes in URL-safe base64. Else `MEMVEIL_KEY`, else a key file made on first use.
        keystore: The folder of the key store, if not `location/keys`.
        redactor: What is scrubbed, and how.
        retention: How long each layer is kept.
        clock: Gives the time, as an aware datetime.
        scope: An agent's name. It reads its own records and unscoped ones; export and deletion span all scopes.
        messages_key: Where the graph's state keeps its messages.
        budget: The most tokens that the memory block takes.
        tool_excerpts: By tool, how many bytes of its call and of its result the journal keeps, if not 2,048.
        keep_requested: Whether a value is vaulted when the user asks for it, as in "call me Sam".
    """

    def __init__(
        self,
        location: str | os.PathLike[str],
        *,
        key: str | bytes | None = None,
        keystore: str | os.PathLike[str] | None = None,
        redactor: Redactor | None = None,
        retention: Retention | None = None,
        clock: Callable[[], datetime] | None = None,
        scope: str | None = None,
        messages_key: str = "messages",
        budget: int = 2000,
        tool_excerpts: Mapping[str, int] | None = None,
        keep_requested: bool = True,
    ) -> None:
        from memveil_retention.store import Store  # SQLAlchemy is slow to import

        self._settings = Settings(
            redactor=Redactor() if redactor is None else redactor,
            scope=scope,
            messages_key=messages_key,
            budget=budget,
            tool_excerpts=tool_excerpts or {},
            keep_requested=keep_requested,
        )
        self._store = Store(location, key=key, keystore=keystore, retention=retention, clock=clock)
        self._worker = Worker(self._store)
        self._nodes = Nodes(self._store, self._settings, self._worker)

    # The nodes take `Any`, since LangGraph gives a node only the keys of the class that it is annotated with.
    # Under `ainvoke`, LangGraph runs them in a thread.

    def inject(self, state: Any) -> dict[str, Any]:
        """The node before a turn. It picks what to recall, and puts only opaque ids in the state."""
        return self._nodes.inject(state)

    def flush(self, state: Any) -> dict[str, Any]:
        """The node after a turn. It redacts and journals the turn, whole or not at all, and a retry is harmless."""
        return self._nodes.flush(state)

    def consolidate(self, state: Any) -> dict[str, Any]:
        """The last node. It queues a durable job when the throttle allows, and returns at once."""
        return self._nodes.consolidate()

    def prompt(self, state: Any, system: str | SystemMessage | None = None) -> list[BaseMessage]:
        """What to give the model: one system message with `system` and the memory block, then the conversation.

        The block never enters the graph's state. With no `system` and nothing to recall, there is no such message.
        """
        return self._nodes.prompt(state, system)

    async def aprompt(self, state: Any, system: str | SystemMessage | None = None) -> list[BaseMessage]:
        """`prompt` for an async node. It reads the store without blocking the event loop."""
        return await asyncio.to_thread(self.prompt, state, system)

    def user(self, user_id: str) -> User:
        """One user's memory, to read, add to, export or delete."""
        return User(self._store, self._settings, identifier(user_id, "user"))

    def sweep(self) -> dict[str, int]:
        """Purge for good what has expired and passed its grace, and return the counts by layer."""
        return self._store.sweep()

    def close(self) -> None:
        """Finish the queued jobs, or leave them for the next start, and release the store."""
        self._worker.close()
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

"""An agent's memory."""

from __future__ import annotations

import asyncio
import inspect
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage

from memveil._arguments import identifier, strings
from memveil._graph import internals
from memveil._graph.conversation import Conversation
from memveil._graph.guard import Guard, UnfinishedCall
from memveil._graph.requests import erase_if_confirmed, wants_erasure
from memveil._graph.runs import Runs
from memveil._graph.state import ids_in, messages_in
from memveil._graph.veil import Answer, Veil
from memveil._results import MemoryBlock
from memveil._services.forgetting.deletion import Deletion
from memveil._services.stored_settings import as_noted
from memveil._services.strengths import note_strengths, strengths_of
from memveil._settings import MESSAGE_EXCERPT_BYTES, Check, Handling, Retry, Settings, Throttle
from memveil._team import Team
from memveil._user import User
from memveil_redaction import InputError, Ollama, Redactor
from memveil_redaction._interface.redacting import RERANKING_MODEL, engine_of
from memveil_retention import AuditEvent, Job, KeyService, Receipt, Retention, StoreError, Verification

if TYPE_CHECKING:
    from langchain.agents.middleware import AgentMiddleware
    from langchain_core.embeddings import Embeddings
    from langchain_core.language_models import BaseChatModel
    from langchain_core.runnables import Runnable
    from langchain_core.tools import BaseTool
    from langgraph.checkpoint.base import BaseCheckpointSaver
    from langgraph.store.base import BaseStore
    from pydantic import BaseModel

    from memveil._graph.checkpoints.saver import Checkpointer
    from memveil._services.third_parties import ThirdParty


class Memory:
    """Long-term memory that redacts before every write, encrypts all that it stores, and really forgets.

        memory = Memory("agent-memory")
        builder.add_sequence([("inject", memory.inject), ("agent", agent),
                              ("flush", memory.flush), ("consolidate", memory.consolidate)])

    One instance serves every user and thread, and many processes may share a location.

    Args:
        location: The folder of the store, which is made if need be, or a postgresql:// URL.
        key: The master key, 32 bytes in URL-safe base64, or a `KeyService`. Else `MEMVEIL_KEY`, else a key file.
        keystore: The folder or URL of the key store, if not `location/keys` or the same database.
        redactor: What is scrubbed, and how.
        retention: How long each layer is kept, or a TOML file that says so.
        model: A chat model, or an Ollama model's name, to find facts and write summaries. It gets redacted text.
        embedder: LangChain `Embeddings` to use instead of the embedded model, or False to recall by keyword only.
        reranker: True, or a cross-encoder's name or folder, to rerank the best matches.
        links: Whether recall follows the people and things that records share, for two hops.
        tree: Whether the journal is clustered into a tree of summaries, as documents are.
        cards: Pydantic models that are kept for each user.
        checks: Functions of a user's cards, by type, whose warnings go in the prompt.
        throttle: When consolidation runs in the background.
        sensitive: "keep", "ask" or "drop" facts of the special categories, such as health; or a choice for each.
        window: The most tokens of the conversation that `prompt` passes on; earlier turns are summarised.
        background: False to leave jobs and sweeps to `memveil worker`.
        clock: Gives the time, as an aware datetime.
        scope: An agent's name. It reads its own records and unscoped ones; export and deletion span all scopes.
        messages_key: Where the graph's state keeps its messages.
        budget: The most tokens that the memory block takes.
        tool_excerpts: By tool, how many bytes of its call and of its result the journal keeps, if not 2,048.
        tool_retries: By tool, whether a call that a crash cut short is run again: "safe", "confirm" or "never".
        keep_requested: Whether a value is vaulted when the user asks for it, as in "call me Sam".
        opt_in: Whether a user is remembered only after `User.start_remembering`.
        ledger: The file that lists what was deleted, for `restore_backup`, if not in the user's state folder.
        notes: False to keep no notes. True to keep them as long as facts even where the journal is kept for less.
        keep_contacts: Whether a name, phone or address that the user introduces for someone is vaulted.
        attachments: True to keep the text of files in messages as documents; or more readers, by media type.
        on_outage: "skip" lets the agent answer without memory while the store is down or its disk is full.
        message_excerpt: How many bytes of a long message a turn journals. None is all of it, however slow.
    """

    def __init__(
        self,
        location: str | os.PathLike[str],
        *,
        key: str | bytes | KeyService | None = None,
        keystore: str | os.PathLike[str] | None = None,
        redactor: Redactor | None = None,
        retention: Retention | str | os.PathLike[str] | None = None,
        model: BaseChatModel | Ollama | str | None = None,
        embedder: Embeddings | Literal[False] | None = None,
        reranker: bool | str = False,
        links: bool = False,
        tree: bool = False,
        cards: Sequence[type[BaseModel]] = (),
        checks: Sequence[Check] = (),
        throttle: Throttle | None = None,
        sensitive: Handling | Mapping[str, Handling] = "keep",
        window: int | None = None,
        background: bool = True,
        clock: Callable[[], datetime] | None = None,
        scope: str | None = None,
        messages_key: str = "messages",
        budget: int = 2000,
        tool_excerpts: Mapping[str, int] | None = None,
        tool_retries: Mapping[str, Retry] | None = None,
        keep_requested: bool = True,
        opt_in: bool = False,
        ledger: str | os.PathLike[str] | None = None,
        notes: bool | None = None,
        keep_contacts: bool = False,
        attachments: bool | Mapping[str, Callable[[bytes], str]] = False,
        on_outage: Literal["raise", "skip"] = "raise",
        message_excerpt: int | None = MESSAGE_EXCERPT_BYTES,
    ) -> None:
        # SQLAlchemy and NumPy are slow to import.
        from memveil._graph.checkpoints.savers import Savers
        from memveil._graph.nodes import Nodes
        from memveil._graph.outages import Outages
        from memveil._models.embedding import Embedding
        from memveil._models.llm import Llm
        from memveil._services.upgrading import upgrade
        from memveil._services.worker import Worker
        from memveil._understanding.selection import reader_for
        from memveil_retention._interface.store import Store

        internals.check()
        llm = None if model is None else Llm(model)
        self._settings = Settings(
            redactor=engine_of(Redactor() if redactor is None else redactor),
            scope=scope,
            messages_key=messages_key,
            budget=budget,
            tool_excerpts=tool_excerpts or {},
            tool_retries=tool_retries or {},
            keep_requested=keep_requested,
            keep_contacts=keep_contacts,
            notes=notes,
            attachments=attachments,
            on_outage=on_outage,
            message_excerpt=message_excerpt,
            throttle=Throttle() if throttle is None else throttle,
            sensitive=sensitive,
            window=window,
            links=links,
            tree=tree,
            cards=tuple(cards) if isinstance(cards, Iterable) else (cards,),
            checks=tuple(checks) if isinstance(checks, Iterable) else (checks,),
            llm=llm,
            reader=reader_for(llm),
            embedding=None if embedder is False else Embedding(embedder),
            reranker=RERANKING_MODEL if reranker is True else os.fspath(reranker) if reranker else None,
        )
        self._store = Store(
            location,
            key=key,
            keystore=keystore,
            ledger=ledger,
            retention=retention,
            opt_in=opt_in,
            clock=clock,
            long_notes=notes is True,
            upgrade=partial(upgrade, self._settings.reader),
        )
        self._note_settings(opt_in=opt_in)
        self._worker = Worker(self._store, self._settings, active=background)
        self._runs = Runs(
            self._store, [t for t, action in self._settings.redactor.finder.actions.items() if action == "destroy"]
        )
        self._savers = Savers(self._store, self._settings, self._runs)
        self._conversation = Conversation(self._store, messages_key, self._runs, self._savers)
        self._outages = Outages(self._store, skips=on_outage == "skip")
        self._nodes = Nodes(self._store, self._settings, self._runs, self._conversation, self._worker, self._outages)
        self._guard = Guard(self._store, self._settings, self._runs, self._conversation)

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
        return self._nodes.prompt(self._messages(state), ids_in(state), system)

    async def aprompt(self, state: Any, system: str | SystemMessage | None = None) -> list[BaseMessage]:
        """`prompt` for an async node. It reads the store without blocking the event loop."""
        return await asyncio.to_thread(self.prompt, state, system)

    def explain(self, state: Any) -> MemoryBlock:
        """In a node: this turn's block, and why each line is there."""
        return self._nodes.explain(self._conversation.as_given(state), ids_in(state))

    def wants_erasure(self, state: Any) -> bool:
        """A router: whether the user's own words in this turn ask to delete everything."""
        return wants_erasure(self._settings.reader, self._conversation.whole(state))

    def erase_on_request(self, state: Any) -> dict[str, Any]:
        """A node that confirms such a request through `interrupt`, erases, and answers with the receipt."""
        if not self.wants_erasure(state):
            return {}
        told, receipt = erase_if_confirmed(
            self._store, self._settings.reader, self._runs, self._conversation.whole(state)
        )
        reply = AIMessage(told, response_metadata={"receipt": receipt.to_dict()} if receipt else {})
        return {self._settings.messages_key: [reply], "memory_erased": receipt is not None}

    def checkpointer(self, saver: BaseCheckpointSaver[Any] | None = None) -> Checkpointer:
        """Wrap any saver, or with none use an embedded one, so that it holds nothing readable and can be erased.

        Cards and other values to destroy are gone from a resumed thread. Names and addresses are still there.
        """
        return self._savers.wrap(saver)

    def middleware(self, *, veil: bool = False, delegating: Iterable[str] = ()) -> AgentMiddleware[Any, Any, Any]:
        """The three nodes, the prompt and the tool guard, for `create_agent`. See `Memory.veil` for `veil`.

        Under the veil, a tool that hands its arguments to a model gets placeholders. `delegating` names the app's own
        such tools; those of deepagents are known. Summarisation is veiled too.
        """
        from memveil._graph.middleware import MemoryMiddleware

        return MemoryMiddleware(
            self._nodes, self._guard, self._veil() if veil else None, strings(delegating, "delegating=")
        )

    def veil(self, model: Runnable[Any, Answer]) -> Runnable[Any, Answer]:
        """Wrap a hosted model, with its tools bound, so that it sees placeholders only.

        Its reply and its tool calls get the real values back. Images and files are sent as they are.
        """
        return self._veil().around(model)

    def store(self, *, user_position: int = 0) -> BaseStore:
        """A LangGraph store whose values are redacted, encrypted and erased with the user in their namespace."""
        from memveil._graph.store import MemoryStore

        return MemoryStore(self._store, self._settings, self._runs, user_position)

    def tools(self, *, documents: bool = False) -> list[BaseTool]:
        """`search_memory`, `remember`, `forget_memory` and `delete_everything`, for the run's user only.

        With `documents`, also `open_document`.
        """
        from memveil._graph.tools import make_tools

        deletion = Deletion(self._store, self._settings, self._savers)
        return make_tools(deletion, self._runs, self._conversation, self._outages, documents=documents)

    def tool_guard(self) -> dict[str, Any]:
        """The middleware's guard, for a plain graph: `ToolNode(tools, **memory.tool_guard())`."""
        return {"wrap_tool_call": self._guard.call, "awrap_tool_call": self._guard.acall}

    def unfinished_calls(self, state: Any) -> list[UnfinishedCall]:
        """The tool calls that have no result, as in `memory.unfinished_calls(graph.get_state(config).values)`."""
        return self._guard.unfinished(self._messages(state)) if state else []

    def user(self, user_id: str) -> User:
        """One user's memory, to read, add to, export or delete."""
        return self._user(user_id, self._settings.scope)

    def team(self, name: str) -> Team:
        """One team's memory, which its members inherit."""
        return Team(self._store, self._settings, self._worker, self._savers, identifier(name, "team"))

    def sweep(self, *, dry_run: bool = False) -> dict[str, int]:
        """Purge for good what is past its grace, and return the counts by layer. It also runs by itself."""
        from memveil_retention._interface.operations import sweep

        return dict(sum(sweep(self._store, dry_run=dry_run), Counter[str]()))

    def export(self, *, mentioning: str) -> dict[str, Any]:
        """For someone who is no user: the sentences of all users and teams that mention them, ready for `json.dumps`.

        It is a draft, to be checked before it is sent. "matches" may be about a namesake, and "possible" have only
        a part of the value. Each has an "id", and an "owner" that stands for its user and does not name them.
        """
        return self._third_party(mentioning).export()

    def forget(
        self,
        *,
        mentioning: str,
        dry_run: bool = False,
        reference: str | None = None,
        leave_out: Iterable[str] = (),
        also: Iterable[str] = (),
    ) -> Receipt:
        """Destroy every match of `export`, in all users and teams but those under a legal hold, with one receipt.

        `leave_out` takes the ids or owners of matches to keep, and `also` the ids of possible matches to destroy.
        A dry run deletes nothing, and its receipt is not signed. If a run is cut short, make the request again.
        """
        chosen = set(strings(leave_out, "leave_out=")), set(strings(also, "also="))
        return self._third_party(mentioning).forget(*chosen, reference, dry_run=dry_run)

    def rescrub(self, *, dry_run: bool = False) -> dict[str, int]:
        """Apply the present redactor to every layer and thread, and return how many more values it took, by type.

        The old texts' keys are destroyed. Ids, dates, lineage and expiry stay. A run that is cut short goes on
        where it stopped. "users on hold" and "threads out of reach" count what it had to pass over.
        """
        from memveil._services.rescrubbing import Rescrub

        return Rescrub(self._store, self._settings, self._savers, dry_run).run()

    def evaluate(
        self, sample: str | os.PathLike[str], *, ignore: Iterable[str] = (), misses: bool = False
    ) -> dict[str, Any]:
        """Score the redactor on a file of labelled texts: "recall" and "precision", overall and "by_type".

        `ignore` leaves labels out of the scores. With `misses`, the result holds the values that were got wrong.
        """
        from memveil._files.evaluating import evaluate_file

        scores = evaluate_file(self._settings.redactor, Path(sample), ignore=strings(ignore, "ignore="), misses=misses)
        self._store.audit.log("evaluate", None, {"texts": scores["texts"]})
        return scores

    def jobs(self) -> list[Job]:
        """The consolidations that are queued, running or parked. A job is parked after five failures."""
        return self._store.jobs.all()

    def retry_jobs(self) -> int:
        """Queue the parked jobs again, and return how many there were."""
        return self._store.jobs.retry_parked()

    def on_erase(self, name: str, erase: Callable[[str], object] | None) -> None:
        """Add a store of the app's own to every erasure: `erase` gets the user's id. None removes it again.

        If it raises, the receipt is incomplete, and each sweep tries again.
        """
        if not isinstance(name, str) or not (erase is None or callable(erase)) or inspect.iscoroutinefunction(erase):
            raise InputError("on_erase() takes a name, and a plain function of the user's id that is not async.")
        self._store.external.add(name, erase)

    @property
    def public_key(self) -> str:
        """What `Receipt.verify` needs. It stays the same when the master key is rotated."""
        return self._store.keyring.signing_key.public_key

    def audit(self) -> Iterator[AuditEvent]:
        """Every event, oldest first."""
        return self._store.audit.events()

    def verify(self) -> Verification:
        """Check that the audit log has no edit or gap, and that every record opens. A damaged file raises."""
        return self._store.verify()

    def rotate_key(self, key: str | bytes | KeyService | None = None) -> None:
        """Replace the master key and every user's key, whole or not at all. With a key file, a new one is made.

        Once the old key is destroyed, no earlier copy of either store reveals what was deleted before.
        """
        from memveil_retention._interface.operations import rotate

        rotate(self._store, key)

    def backup(self, *, data: str | os.PathLike[str], keys: str | os.PathLike[str]) -> None:
        """Copy the live data store and key store, each to a folder of its own."""
        from memveil_retention._interface.operations import back_up

        back_up(self._store, data, keys)

    @staticmethod
    def restore_backup(
        location: str | os.PathLike[str],
        *,
        data: str | os.PathLike[str],
        keys: str | os.PathLike[str],
        key: str | bytes | KeyService | None = None,
        keystore: str | os.PathLike[str] | None = None,
        ledger: str | os.PathLike[str] | None = None,
        force: bool = False,
    ) -> None:
        """Make a store from a backup, less all that the ledger says was deleted since. Then open it as usual.

        Each place is a folder or a URL. Without a whole ledger it refuses, unless forced.
        """
        from memveil_retention._interface.operations import restore

        restore(location, data, keys, key=key, keystore=keystore, ledger=ledger, force=force)

    def close(self) -> None:
        """Finish the attachments and the queued jobs, or leave the jobs for the next start, and release the store."""
        self._worker.close()
        with suppress(StoreError):  # it is closed already, or down
            self._store.audit.chain()
            self._store.keep_the_ledger_up()
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _user(self, user_id: str, scope: str | None) -> User:
        settings = self._settings if scope == self._settings.scope else replace(self._settings, scope=scope)
        return User(self._store, settings, self._worker, self._savers, identifier(user_id, "user"))

    def _third_party(self, value: str) -> ThirdParty:
        from memveil._services.third_parties import ThirdParty

        return ThirdParty(Deletion(self._store, self._settings, self._savers), value)

    def _note_settings(self, *, opt_in: bool) -> None:
        from memveil_retention._interface.operations import note_settings

        chosen = {"retention": self._store.retention._dump(), "opt_in": opt_in} | as_noted(self._settings)
        note_strengths(self._store, strengths := strengths_of(self._store, self._settings.redactor))
        note_settings(self._store.keys, chosen | {"strengths": strengths})

    def _messages(self, state: Any) -> list[BaseMessage]:
        return messages_in(state, self._settings.messages_key)

    def _veil(self) -> Veil:
        return Veil(self._store, self._settings.redactor, self._runs, self._outages)

"""What `Memory.checkpointer` gives."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby, islice
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    DeltaChannelHistory,
    get_checkpoint_id,
    get_checkpoint_metadata,
)
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from memveil._graph.checkpoints.embedded import PIECES, EmbeddedSaver
from memveil._graph.checkpoints.inner import BEGAN_WRAPPED, InnerSaver
from memveil._graph.checkpoints.owners import ThreadOwners
from memveil._graph.checkpoints.sealing import Sealing
from memveil._graph.internals import INTERRUPT, Transcript, TranscriptRef, schedules_a_node
from memveil._graph.missing_values import tell_of_what_will_be_missing
from memveil._graph.runs import Run, Runs
from memveil_redaction import InputError
from memveil_redaction._interface.redacting import Engine
from memveil_retention._interface.records import OnHold, Subject
from memveil_retention._interface.store import EMBEDDED, FOREIGN, Thread

if TYPE_CHECKING:
    from memveil_retention._interface.store import Store

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _in_a_thread(
    method: Callable[Concatenate[Any, Arguments], Result],
) -> Callable[Concatenate[Any, Arguments], Coroutine[Any, Any, Result]]:
    async def call(self: Checkpointer, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        self._inner.loop = getattr(self._inner.saver, "loop", None) or asyncio.get_running_loop()
        return await asyncio.to_thread(method, self, *args, **kwargs)

    call.__wrapped__ = method  # type: ignore[attr-defined]  # LangGraph reads the signature of put_writes
    return call


class Checkpointer(BaseCheckpointSaver[Any]):
    """Values to destroy are taken out of each checkpoint, and the rest is sealed under its thread's key.

    The inner saver holds no readable text, user id or thread id. Masked values, such as e-mail addresses, come
    back whole when the thread is resumed. A run that began before its thread was deleted writes nothing.
    """

    def __init__(self, store: Store, redactor: Engine, runs: Runs, inner: InnerSaver) -> None:
        theirs = inner.saver.serde
        super().__init__(serde=theirs if isinstance(theirs, JsonPlusSerializer) else None)
        self._store = store
        self._runs = runs
        self._inner = inner
        self._kind = EMBEDDED if isinstance(inner.saver, EmbeddedSaver) else FOREIGN
        rows = store.checkpoints if self._kind == EMBEDDED else None
        self._sealing = partial(Sealing, redactor=redactor, rows=rows)
        self._owners = ThreadOwners(store, runs, self._create, self._sealing)

    @property
    def config_specs(self) -> Any:
        return self._inner.saver.config_specs

    def get_next_version(self, current: Any, channel: None) -> Any:
        return self._inner.saver.get_next_version(current, channel)

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        run = self._runs.of(config.get("configurable", {}))
        # A run's first call binds it. With durability="exit" its only put comes too late for that.
        begins = run.control is not None and not run.in_a_node
        thread = self._owners.for_writing(run, begins=begins) if run.control else self._owners.for_reading(run)
        if not thread:
            return None
        sealing = self._owners.sealing(thread)
        if begins:
            sealing.scrubber.begin_run()
        if sealing.pieces and not run.in_a_node:
            sealing.pieces.begin()
        stored = self._inner.call("get_tuple", sealing.inward(config))
        return sealing.open_tuple(self.serde, stored, resuming=run.control is not None) if stored else None

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        def matching(sealing: Sealing) -> Iterator[CheckpointTuple]:
            options = {"before": before and sealing.inward(before), "limit": None if filter else limit}
            # Read whole, since a saver may hold its lock for as long as its listing is open.
            for stored in [*self._inner.list(sealing.inward(config or {}), **options)]:
                metadata = sealing.open_metadata(self.serde, stored.metadata)
                if all(metadata.get(key) == value for key, value in (filter or {}).items()):
                    yield sealing.open_tuple(self.serde, stored)

        threads = self._threads_in(self._runs.of((config or {}).get("configurable", {})))
        return islice((each for thread in threads for each in matching(self._owners.sealing(thread))), limit)

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        given = config["configurable"]
        metadata = get_checkpoint_metadata(config, metadata)
        self._write(
            self._runs.of(given),
            lambda sealing: self._put(sealing, config, checkpoint, metadata, new_versions),
            more_follow=schedules_a_node(checkpoint),
        )
        place = {"checkpoint_ns": given.get("checkpoint_ns", ""), "checkpoint_id": checkpoint["id"]}
        return {"configurable": {"thread_id": given["thread_id"], **place}}

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:

        def write(sealing: Sealing) -> None:
            for pause in (each for channel, value in writes if channel == INTERRUPT for each in value):
                tell_of_what_will_be_missing(pause, sealing.destroyed_in(self.serde, pause))
            self._put_writes(sealing, config, writes, task_id, task_path)

        more_follow = not any(channel in WRITES_IDX_MAP for channel, _ in writes)
        self._write(self._runs.of(config["configurable"]), write, more_follow=more_follow)

    def delete_thread(self, thread_id: str) -> None:
        """Destroy a thread's checkpoints. `User.forget(thread=…)` also takes its journal entries and facts."""
        if thread := self._store.threads.find(str(thread_id)):
            self._store.threads.destroy(thread)
            self._owners.release(thread.id)
        elif self._may_hold_clear_threads:
            self._inner.call("delete_thread", thread_id)  # it may be from before the wrapping

    def copy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        """The copy has a key of its own, and belongs to the same user."""
        source = self._owners.for_reading(self._runs.of({"thread_id": source_thread_id}))
        if source and (subject := self._store.get(source.owner.id)):
            target = self._store.threads.create(str(target_thread_id), subject, self._kind)
            if target.owner.id != source.owner.id:
                raise InputError("The target thread belongs to another user. Copy to a new thread id.")
            self._fill(
                self._owners.sealing(target),
                _oldest_first(self.list({"configurable": {"thread_id": source_thread_id}})),
            )

    def get_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        if not (thread := self._owners.for_reading(self._runs.of(config["configurable"]))):
            return {channel: {"writes": []} for channel in channels}
        sealing, opened = self._owners.sealing(thread), {}
        stored = self._inner.call("get_delta_channel_history", config=sealing.inward(config), channels=channels)
        for channel, history in stored.items():
            opened[channel] = DeltaChannelHistory(writes=sealing.open_writes(self.serde, history["writes"], learn=True))
            if "seed" in history:
                opened[channel]["seed"] = sealing.open(self.serde, channel, history["seed"], learn=True)
        return opened

    def adopt(self, owners: Mapping[str, str] | None = None) -> int:
        """Seal threads from before the wrapping, delete their clear copies, and return how many there were.

        `owners` maps thread ids to user ids. Without it, every thread whose metadata has a `user_id` is adopted.
        """
        if owners is None:
            named = (
                (stored.config["configurable"]["thread_id"], stored.metadata.get("user_id"))
                for stored in self._inner.unadopted()
            )
            owners = {thread: str(user) for thread, user in named if user is not None}
        return sum(
            self._adopt(self._runs.of({"thread_id": thread, "user_id": user})) for thread, user in owners.items()
        )

    aget_tuple = _in_a_thread(get_tuple)
    aput = _in_a_thread(put)
    aput_writes = _in_a_thread(put_writes)
    adelete_thread = _in_a_thread(delete_thread)
    acopy_thread = _in_a_thread(copy_thread)
    aget_delta_channel_history = _in_a_thread(get_delta_channel_history)

    async def alist(self, config: RunnableConfig | None, **options: Any) -> AsyncIterator[CheckpointTuple]:
        for each in await _in_a_thread(lambda self: [*self.list(config, **options)])(self):
            yield each

    @property
    def _may_hold_clear_threads(self) -> bool:
        return self._kind == FOREIGN and not self._inner.began_wrapped

    def _has(self, thread: Thread) -> bool:
        return bool([*self._inner.list({"configurable": {"thread_id": thread.id}}, limit=1)])

    def _drop_unused_pieces(self, thread: Thread) -> None:
        # They are listed first, since a run may add more meanwhile.
        pieces, sealing, seen = self._store.checkpoints.piece_ids(thread.id), self._owners.sealing(thread), set[bytes]()
        for stored in self._inner.list(sealing.inward({})):
            deque(sealing.unseen_parts(stored, seen), maxlen=0)
        self._store.checkpoints.remove_pieces(thread.id, pieces - {each.hex() for each in seen})
        self._owners.release(thread.id)

    def _threads_in(self, run: Run) -> Iterable[Thread]:
        if run.thread is not None:
            return filter(None, [self._owners.for_reading(run)])
        subject = None if run.user is None else self._store.find(run.user)
        threads = self._store.threads.all(subject) if subject or run.user is None else []
        return (thread for thread in threads if not thread.expired)

    def _put(
        self,
        sealing: Sealing,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        changed: ChannelVersions,
    ) -> None:
        run = self._store.keyring.digest("run", str(metadata["run_id"])) if "run_id" in metadata else None
        marks = {BEGAN_WRAPPED: True} if self._kind == FOREIGN and self._inner.began_wrapped else {}
        with sealing.writing() as pieces:
            sealed = sealing.seal_checkpoint(self.serde, checkpoint, get_checkpoint_id(config), changed)
            about = {**sealing.seal_metadata(self.serde, metadata, run), **marks}
            self._inner.call("put", _to_write(sealing.inward(config), pieces), sealed, about, changed)
        sealing.remember(sealed)
        self._inner.unwritten.discard(sealing.thread.id)

    def _put_writes(
        self, sealing: Sealing, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task: str, path: str
    ) -> None:
        with sealing.writing() as pieces:
            sealed = [(channel, sealing.seal(self.serde, channel, value)) for channel, value in writes]
            self._inner.call("put_writes", _to_write(sealing.inward(config), pieces), sealed, task, path)

    def _write(self, run: Run, write: Callable[[Sealing], None], *, more_follow: bool) -> None:
        """What is written after a deletion can't be read, since its key is gone. A run's last write also removes it."""
        if not (thread := self._owners.for_writing(run)):
            return
        try:
            (sealing := self._owners.sealing(thread)).scrubber.also_destroy(run.supplied_types)
            write(sealing)
        except Exception:
            if self._owners.stands(run, thread):
                raise
        if not self._owners.stands(run, thread, may_assume=more_follow):
            self._inner.call("delete_thread", thread.id)

    def _create(self, run: Run, subject: Subject) -> Thread:
        assert run.thread is not None
        if self._may_hold_clear_threads and (clear := self._in_clear(run.thread, limit=1)):
            if run.user is None or str(clear[0].metadata.get("user_id")) != run.user:
                raise InputError(
                    "This thread is from before the saver was wrapped, and does not name this user. "
                    "Give its owner with checkpointer.adopt({thread_id: user_id})."
                )
            self._adopt(run)
        thread = self._store.threads.create(run.thread, subject, self._kind)
        self._inner.unwritten.add(thread.id)
        return thread

    def _adopt(self, run: Run) -> bool:
        assert run.thread is not None
        assert run.user is not None
        if not (clear := self._in_clear(run.thread)):
            return False
        thread = self._owners.find(run) or self._store.threads.create(
            run.thread, self._store.find_or_create(run.user), self._kind
        )
        self._fill(self._owners.sealing(thread), _oldest_first(clear))
        self._inner.call("delete_thread", run.thread)  # last, so that an adoption that is cut short can be run again
        return True

    def _in_clear(self, name: str, limit: int | None = None) -> Sequence[CheckpointTuple]:
        return [*self._inner.list({"configurable": {"thread_id": name}}, limit=limit)]

    def _fill(self, sealing: Sealing, checkpoints: Iterable[CheckpointTuple]) -> None:
        for each in checkpoints:
            if any(isinstance(value, TranscriptRef) for value in each.checkpoint["channel_values"].values()):
                raise InputError("A thread with a TranscriptChannel can't be copied or adopted. Start a new thread.")
            parent: RunnableConfig = each.parent_config or {
                "configurable": {**each.config["configurable"], "checkpoint_id": None}
            }
            self._put(sealing, parent, each.checkpoint, each.metadata, each.checkpoint["channel_versions"])
            for task, writes in groupby(each.pending_writes or [], key=lambda write: write[0]):
                self._put_writes(sealing, each.config, [write[1:] for write in writes], task, "")


def _oldest_first(checkpoints: Iterable[CheckpointTuple]) -> Sequence[CheckpointTuple]:
    return sorted(checkpoints, key=lambda each: each.checkpoint["id"])


def _to_write(config: RunnableConfig, pieces: Mapping[str, bytes]) -> RunnableConfig:
    return {"configurable": {"checkpoint_ns": "", **config["configurable"], **({PIECES: pieces} if pieces else {})}}


# LangGraph tells what a saver can do by the methods that its class overrides.
# So each of these is added only where the inner saver has it.


def _prune(self: Checkpointer, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
    threads = [thread for name in thread_ids if (thread := self._store.threads.find(str(name)))]
    if any(getattr(self._store.get(thread.owner.id), "on_hold", False) for thread in threads):
        raise OnHold
    if strategy == "keep_latest":
        self._inner.call("prune", [thread.id for thread in threads], strategy=strategy)
        for thread in threads if self._kind == EMBEDDED else ():
            self._drop_unused_pieces(thread)
    elif strategy in ("delete", "delete_all"):
        for thread in threads:
            self.delete_thread(thread.name)
    else:
        raise InputError("prune() takes the strategy 'keep_latest' or 'delete'.")


def _delete_for_runs(self: Checkpointer, run_ids: Sequence[str]) -> None:
    self._inner.call("delete_for_runs", [self._store.keyring.digest("run", str(run)) for run in run_ids])


def _get_transcript(self: Checkpointer, *, config: RunnableConfig, ref: TranscriptRef) -> Transcript:
    if not (thread := self._owners.for_reading(self._runs.of(config["configurable"]))):
        return Transcript(ref.transcript_id, [], False)
    sealing = self._owners.sealing(thread)
    return sealing.open_transcript(
        self.serde, self._inner.call("get_transcript", config=sealing.inward(config), ref=ref)
    )


_OPTIONAL: Mapping[str, Callable[..., Any]] = {
    "prune": _prune,
    "delete_for_runs": _delete_for_runs,
    "get_transcript": _get_transcript,
}


def wrap(saver: BaseCheckpointSaver[Any] | None, store: Store, redactor: Engine, runs: Runs) -> Checkpointer:
    if not isinstance(saver, BaseCheckpointSaver | None) or isinstance(saver, Checkpointer):
        raise InputError("checkpointer() takes a LangGraph saver that is not wrapped yet, such as InMemorySaver().")
    inner = InnerSaver(EmbeddedSaver(store.checkpoints) if saver is None else saver)
    offered = {name: method for name, method in _OPTIONAL.items() if inner.offers(name)}
    methods = offered | {f"a{name}": _in_a_thread(method) for name, method in offered.items()}
    wrapped: Checkpointer = type("Checkpointer", (Checkpointer,), methods)(store, redactor, runs, inner)
    if wrapped._kind == FOREIGN:
        store.purger.savers.append(inner)
    return wrapped

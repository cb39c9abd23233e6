"""From a checkpoint to what an inner saver may hold, and back. It learns channel and node names, and no more."""

import base64
import hashlib
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any, cast

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import ChannelVersions, Checkpoint, CheckpointMetadata, CheckpointTuple, PendingWrite
from langgraph.checkpoint.serde.base import SerializerProtocol

from memveil._graph.checkpoints.pieces import Pieces
from memveil._graph.internals import LAYOUT, Transcript, TranscriptEntry, TranscriptRef, TranscriptWrite
from memveil_redaction import InputError
from memveil_redaction._interface.redacting import Engine, Scrubbed, Scrubber, Unwalkable, fields_in, join, split
from memveil_retention import StoreError
from memveil_retention._interface.records import Unreadable
from memveil_retention._interface.store import CheckpointRows, Thread

SEALED_METADATA = "memveil"
_MOST_REUSED_BYTES = 2**20
_IN_PIECES = "pieces"  # the kind of a value that is a reference to its pieces
_LONGEST_WHOLE = 500  # bytes


class Sealing:
    """Serves one thread. The serializer is passed in, since each compiled graph may have its own allow list."""

    def __init__(self, thread: Thread, redactor: Engine, rows: CheckpointRows | None) -> None:
        """With `rows`, which the embedded saver has, long values are kept there in pieces."""
        self.thread = thread
        self._destroyed_in = redactor.destroyed_in
        self.pieces = Pieces(thread, rows) if rows else None
        self.scrubber = Scrubber(redactor, LAYOUT)
        self._last: tuple[str | None, Mapping[str, Any]] = None, {}  # a checkpoint's id and its sealed channels

    def inward(self, config: RunnableConfig) -> RunnableConfig:
        return _placed(config, self.thread.id)

    def outward(self, config: RunnableConfig) -> RunnableConfig:
        return _placed(config, self.thread.name)

    def writing(self) -> AbstractContextManager[dict[str, bytes]]:
        """Around each use of `seal`. It gives the new pieces, which are stored with what refers to them."""
        return self.pieces.writing() if self.pieces else nullcontext({})

    def seal(self, serde: SerializerProtocol, channel: str, value: Any) -> Any:
        if isinstance(value, TranscriptRef):
            return value
        if isinstance(value, TranscriptWrite):
            ids = (
                hashlib.sha256(f"{self.thread.id}{entry.message_id}".encode()).hexdigest() for entry in value.entries
            )
            values = (self.seal(serde, channel, (entry.message_id, entry.value)) for entry in value.entries)
            return value._replace(entries=[*map(TranscriptEntry, (e.seq for e in value.entries), ids, values)])
        kind, scrubbed = self._scrubbed(serde, channel, value)
        if self.pieces and channel and kind == "msgpack" and len(scrubbed.data) > _LONGEST_WHOLE:
            kind, scrubbed = _IN_PIECES, Scrubber.unread(self.pieces.reference(scrubbed.split()))
        return kind.encode() + b":" + self.thread.seal(scrubbed, kind)

    def open(self, serde: SerializerProtocol, channel: str, sealed: Any, *, learn: bool = False) -> Any:
        if isinstance(sealed, TranscriptRef):
            return sealed
        with self._opened(sealed) as (kind, plain):
            if self.pieces and kind == _IN_PIECES:
                kind, plain = "msgpack", join(self.pieces.parts(plain))
        if learn and kind == "msgpack":
            self.scrubber.learn(plain, channel)
        return serde.loads_typed((kind, plain))

    def destroyed_in(self, serde: SerializerProtocol, value: Any, *, as_it_is: bool = False) -> list[str]:
        """A placeholder for each value that was taken out of it, and unless `as_it_is` for each that would be."""
        kind, scrubbed = self._scrubbed(serde, "", value)
        packed = serde.dumps_typed(value)[1] if as_it_is else scrubbed.data
        fields = fields_in(packed, LAYOUT) if kind == "msgpack" else []
        return [found for each in fields for found in self._destroyed_in(str(each.value))]

    def unseen_parts(self, stored: CheckpointTuple, seen: set[bytes]) -> Iterator[tuple[str, bytes]]:
        """A checkpoint's values and writes, serialised and in parts, less those that came in an earlier call."""
        values = [*stored.checkpoint["channel_values"].values(), *(each[2] for each in stored.pending_writes or ())]
        for sealed in (each for each in values if not isinstance(each, TranscriptRef) and _is_new(each, seen)):
            with self._opened(sealed) as (kind, plain):
                if self.pieces and kind == _IN_PIECES:
                    kind, parts = "msgpack", self.pieces.parts(plain, seen)
                else:
                    parts = [each for each in (split(plain) if kind == "msgpack" else [plain]) if _is_new(each, seen)]
            yield from ((kind, part) for part in parts)

    def seal_checkpoint(
        self, serde: SerializerProtocol, checkpoint: Checkpoint, parent: str | None, changed: ChannelVersions
    ) -> Checkpoint:
        last, reusable = self._last
        if parent is None or parent != last:
            reusable = {}
        sealed = {
            channel: (channel not in changed and reusable.get(channel)) or self.seal(serde, channel, value)
            for channel, value in checkpoint["channel_values"].items()
        }
        return {**checkpoint, "channel_values": sealed}

    def remember(self, stored: Checkpoint) -> None:
        """Its sealed channels serve its child too, where that has not changed them."""
        values = stored["channel_values"].items()
        self._last = stored["id"], {n: v for n, v in values if isinstance(v, bytes) and len(v) <= _MOST_REUSED_BYTES}

    def seal_metadata(
        self, serde: SerializerProtocol, metadata: CheckpointMetadata, run: str | None
    ) -> CheckpointMetadata:
        """`run` is a digest of the run's id, which lets the inner saver delete by run."""
        sealed = base64.b64encode(self.seal(serde, "", metadata)).decode()
        # These counters tell the inner saver that a DeltaChannel needs its history.
        clear = {"run_id": run, "counters_since_delta_snapshot": metadata.get("counters_since_delta_snapshot")}
        return cast(
            CheckpointMetadata, {SEALED_METADATA: sealed} | {key: value for key, value in clear.items() if value}
        )

    def open_metadata(self, serde: SerializerProtocol, stored: Mapping[str, Any]) -> CheckpointMetadata:
        return cast(CheckpointMetadata, self.open(serde, "", base64.b64decode(stored.get(SEALED_METADATA, ""))))

    def open_tuple(
        self, serde: SerializerProtocol, stored: CheckpointTuple, *, resuming: bool = False
    ) -> CheckpointTuple:
        sealed = stored.checkpoint["channel_values"]
        values = {channel: self.open(serde, channel, value, learn=resuming) for channel, value in sealed.items()}
        if resuming:
            self.remember(stored.checkpoint)
        return CheckpointTuple(
            self.outward(stored.config),
            {**stored.checkpoint, "channel_values": values},
            self.open_metadata(serde, stored.metadata),
            stored.parent_config and self.outward(stored.parent_config),
            self.open_writes(serde, stored.pending_writes or [], learn=resuming),
        )

    def open_writes(self, serde: SerializerProtocol, writes: list[PendingWrite], *, learn: bool) -> list[PendingWrite]:
        return [(task, channel, self.open(serde, channel, value, learn=learn)) for task, channel, value in writes]

    def open_transcript(self, serde: SerializerProtocol, stored: Transcript) -> Transcript:
        entries = [TranscriptEntry(entry.seq, *self.open(serde, "messages", entry.value)) for entry in stored.entries]
        return stored._replace(entries=entries)

    @contextmanager
    def _opened(self, sealed: Any) -> Iterator[tuple[str, bytes]]:
        try:
            kind, _, data = bytes.partition(sealed, b":")
            yield kind.decode(), self.thread.open(data, kind.decode())
        except (Unreadable, TypeError, UnicodeError):  # a value in clear is not accepted either
            raise StoreError(
                f"A checkpoint of thread {self.thread.id} was altered. Restore it, or delete the thread."
            ) from None

    def _scrubbed(self, serde: SerializerProtocol, channel: str, value: Any) -> tuple[str, Scrubbed]:
        why = "is nested too deeply"
        with suppress(RecursionError):
            try:
                kind, data = serde.dumps_typed(value)
            except (TypeError, ValueError):  # not chained, since it may quote the value
                why = "is cyclic, nested too deeply, or of a type that can't be saved"
            else:
                if kind == "msgpack":
                    with suppress(Unwalkable):
                        return kind, self.scrubber.scrub(data, channel)
                    why = "the scrubber can't see into, such as an array of text"
                elif kind in ("null", "bytes", "bytearray"):
                    return kind, Scrubber.unread(data)
                else:
                    why = f"can only be saved as {kind}, so it can't be scrubbed"
        raise InputError(
            f"The channel {channel} holds a value that {why}. "
            "Use plain data, dataclasses or Pydantic models in the state."
        )


def _is_new(value: Any, seen: set[bytes]) -> bool:
    if not isinstance(value, bytes):
        return True
    is_new = (hashed := hashlib.sha256(value).digest()) not in seen
    seen.add(hashed)
    return is_new


def _placed(config: RunnableConfig, thread: str) -> RunnableConfig:
    """Only the place. A saver copies whatever else a config holds into its metadata."""
    given = config.get("configurable", {})
    place = {name: given[name] for name in ("checkpoint_ns", "checkpoint_id") if given.get(name) is not None}
    return {"configurable": {"thread_id": thread, **place}}

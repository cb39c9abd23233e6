"""The saver that keeps checkpoints in the data store. It is only ever wrapped, so all that it gets is sealed."""

import random
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    get_checkpoint_id,
)

from memveil_redaction import InputError
from memveil_retention._interface.store import CheckpointRows, Place

PIECES = "pieces"  # in the config of a write: the new pieces that it refers to
_ITSELF = -1  # the position of a checkpoint's own row, which a second put replaces


class EmbeddedSaver(BaseCheckpointSaver[str]):
    def __init__(self, rows: CheckpointRows) -> None:
        super().__init__()
        self._rows = rows

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        place = _place(config)
        checkpoint = place.checkpoint or self._rows.latest(place.thread, place.namespace)
        return self._tuple(place._replace(checkpoint=checkpoint)) if checkpoint else None

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        if config is None:  # the wrapper lists thread by thread
            return
        wanted, end = config["configurable"], get_checkpoint_id(before) if before else None
        places = (
            place
            for place in self._rows.places(wanted["thread_id"])
            if wanted.get("checkpoint_ns", place.namespace) == place.namespace
            and wanted.get("checkpoint_id", place.checkpoint) == place.checkpoint
            and (not end or place.checkpoint < end)
        )
        yield from (stored for place in islice(places, limit) if (stored := self._tuple(place)))

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        place = _place(config)._replace(checkpoint=checkpoint["id"])
        _, row = self.serde.dumps_typed([checkpoint, metadata, get_checkpoint_id(config)])
        self._rows.put(place, "", [(_ITSELF, row)], config["configurable"].get(PIECES, {}))
        return _config(place)

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        rows = [
            (WRITES_IDX_MAP.get(channel, index), self.serde.dumps_typed([task_path, channel, value])[1])
            for index, (channel, value) in enumerate(writes)
        ]
        self._rows.put(_place(config), task_id, rows, config["configurable"].get(PIECES, {}))

    def delete_thread(self, thread_id: str) -> None:
        self._rows.clear(thread_id)

    def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        for thread in thread_ids:
            places = self._rows.places(thread)
            latest = {place.namespace: place for place in reversed(places)}.values()
            if any(_needs_history(self._tuple(place)) for place in latest):
                raise InputError("This thread has a DeltaChannel, which needs its history. Delete it whole instead.")
            self._rows.remove([place for place in places if place not in latest])

    def get_next_version(self, current: str | int | None, channel: None) -> str:
        # The random part keeps the versions of two forks apart.
        return f"{int(str(current or 0).partition('.')[0]) + 1:016}.{random.getrandbits(48):012x}"

    def _tuple(self, place: Place) -> CheckpointTuple | None:
        rows = {
            (row.task, row.position): self.serde.loads_typed(("msgpack", row.sealed)) for row in self._rows.get(place)
        }
        if ("", _ITSELF) not in rows:
            return None
        checkpoint, metadata, parent = rows.pop(("", _ITSELF))
        ordered = sorted(rows, key=lambda key: (rows[key][0], *key))
        writes = [(task, *rows[task, position][1:]) for task, position in ordered]
        return CheckpointTuple(
            _config(place), checkpoint, metadata, parent and _config(place._replace(checkpoint=parent)), writes
        )


def _needs_history(stored: CheckpointTuple | None) -> bool:
    return bool(stored and stored.metadata.get("counters_since_delta_snapshot"))


def _place(config: RunnableConfig) -> Place:
    given = config["configurable"]
    return Place(given["thread_id"], given.get("checkpoint_ns", ""), given.get("checkpoint_id", ""))


def _config(place: Place) -> RunnableConfig:
    return {
        "configurable": {"thread_id": place.thread, "checkpoint_ns": place.namespace, "checkpoint_id": place.checkpoint}
    }

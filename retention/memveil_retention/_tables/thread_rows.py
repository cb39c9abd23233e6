"""What the data store keeps for threads: sealed checkpoints, and a content-free log of tool calls."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Row, bindparam, delete, func, insert, select, update

from memveil_retention._tables.database import Database, batches
from memveil_retention._tables.schema import calls, checkpoints

_COLUMNS = checkpoints.c
_AT = [_COLUMNS[name] == bindparam(f"its_{name}") for name in ("thread", "namespace", "checkpoint")]
_READ = select(checkpoints).where(*_AT)
_LATEST = select(func.max(_COLUMNS.checkpoint)).where(*_AT[:2], _COLUMNS.task == "")
_PIECE = "piece"  # the namespace and the task of a piece of a long value, whose id stands in the checkpoint's place
_ARE_PIECES = (_COLUMNS.thread == bindparam("its_thread"), _COLUMNS.namespace == _PIECE, _COLUMNS.task == _PIECE)
_CHOSEN = _COLUMNS.checkpoint.in_(bindparam("wanted", expanding=True))
_PIECES = select(_COLUMNS.checkpoint, _COLUMNS.sealed).where(*_ARE_PIECES, _CHOSEN)


class Place(NamedTuple):
    thread: str
    namespace: str
    checkpoint: str

    @property
    def parameters(self) -> dict[str, str]:
        return {f"its_{name}": value for name, value in self._asdict().items()}


class CheckpointRows:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._put = database.insert_or_replace(checkpoints, _COLUMNS.position < 0)

    def put(self, place: Place, task: str, rows: Sequence[tuple[int, bytes]], pieces: Mapping[str, bytes]) -> None:
        """A row at a position of 0 or more is written once. One below 0 replaces what was there."""
        new = [
            *((place.thread, _PIECE, id_, _PIECE, 0, sealed) for id_, sealed in pieces.items()),
            *((*place, task, position, sealed) for position, sealed in dict(rows).items()),
        ]
        if new:
            with self._database.write(place.thread) as connection:
                connection.execute(self._put, [dict(zip(_COLUMNS.keys(), each, strict=True)) for each in new])

    def pieces(self, thread: str, ids: Iterable[str]) -> dict[str, bytes]:
        with self._database.read() as connection:
            found = (connection.execute(_PIECES, {"its_thread": thread, "wanted": batch}) for batch in batches(ids))
            return {id_: sealed for rows in found for id_, sealed in rows.all()}

    def piece_ids(self, thread: str) -> set[str]:
        with self._database.read() as connection:
            return set(connection.scalars(select(_COLUMNS.checkpoint).where(*_ARE_PIECES), {"its_thread": thread}))

    def remove_pieces(self, thread: str, ids: Iterable[str]) -> None:
        with self._database.write(thread) as connection:
            for batch in batches(ids):
                connection.execute(
                    delete(checkpoints).where(*_ARE_PIECES, _CHOSEN), {"its_thread": thread, "wanted": batch}
                )

    def get(self, place: Place) -> Sequence[Row[Any]]:
        with self._database.read() as connection:
            return connection.execute(_READ, place.parameters).all()

    def latest(self, thread: str, namespace: str) -> str | None:
        with self._database.read() as connection:
            latest: str | None = connection.scalar(_LATEST, {"its_thread": thread, "its_namespace": namespace})
            return latest

    def places(self, thread: str) -> list[Place]:
        """A thread's checkpoints, the newest first."""
        wanted = select(*list(_COLUMNS)[:3]).where(_COLUMNS.thread == thread, _COLUMNS.task == "")
        with self._database.read() as connection:
            return [Place(*row) for row in connection.execute(wanted.order_by(_COLUMNS.checkpoint.desc()))]

    def clear(self, thread: str) -> None:
        with self._database.write(thread) as connection:
            connection.execute(delete(checkpoints).where(_COLUMNS.thread == thread))

    def remove(self, places: Sequence[Place]) -> None:
        if places:
            with self._database.write(None) as connection:
                connection.execute(delete(checkpoints).where(*_AT), [place.parameters for place in places])


class Call(NamedTuple):
    """A tool call, by random ids and keyed digests."""

    thread: str
    id: str
    tool: str
    run: str


class CallLog:
    """Each call is on disk before its tool runs, so that a crash can't hide that it may have had its effect."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def earlier_attempts(self, call: Call) -> int:
        """How often another run began this call. One of the same tool that never ended counts too, since the
        checkpoint that named it may have been lost with its process."""
        with self._database.read() as connection:
            return connection.scalar(select(func.sum(calls.c.attempts)).where(*self._earlier(call))) or 0

    def begin(self, call: Call, earlier: int) -> None:
        with self._database.write(call.thread) as connection:
            connection.execute(delete(calls).where(*self._earlier(call)))
            connection.execute(delete(calls).where(*self._this(call)))
            connection.execute(insert(calls), {**call._asdict(), "attempts": earlier + 1, "ended": 0})

    def end(self, call: Call) -> None:
        """The call has an outcome, even if that is a refusal."""
        with self._database.write(call.thread) as connection:
            connection.execute(update(calls).where(*self._this(call)), {"ended": 1})
            connection.execute(update(calls).where(*self._earlier(call)), {"ended": 1})

    def cancel(self, call: Call) -> None:
        """The tool paused itself, and expects to be run again."""
        with self._database.write(call.thread) as connection:
            connection.execute(delete(calls).where(*self._this(call)))

    def _this(self, call: Call) -> list[Any]:
        return [calls.c.thread == call.thread, calls.c.id == call.id]

    def _earlier(self, call: Call) -> list[Any]:
        same = (calls.c.id == call.id) | ((calls.c.tool == call.tool) & (calls.c.ended == 0))
        return [calls.c.thread == call.thread, calls.c.run != call.run, same]

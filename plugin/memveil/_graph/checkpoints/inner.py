"""The saver that is wrapped, sync or async, behind one sync face."""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator, Iterator, Sequence
from functools import cached_property
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple

from memveil._graph.checkpoints.sealing import SEALED_METADATA

BEGAN_WRAPPED = "memveil_only"
_SAMPLE = 50

log = logging.getLogger("memveil")


class InnerSaver:
    def __init__(self, saver: BaseCheckpointSaver[Any]) -> None:
        self.saver = saver
        self.loop: asyncio.AbstractEventLoop | None = getattr(saver, "loop", None)
        self.unwritten: set[str] = set()  # threads that were made for this saver, and have no checkpoint yet
        self._all_adopted = False

    @cached_property
    def began_wrapped(self) -> bool:
        """Whether it has never held a thread in clear. Then no real id need be looked up in it, and reach its log."""
        newest = [stored.metadata for stored in self.list(None, limit=_SAMPLE)]
        all_sealed = all(SEALED_METADATA in metadata for metadata in newest)
        return all_sealed and (len(newest) < _SAMPLE or any(BEGAN_WRAPPED in metadata for metadata in newest))

    def offers(self, method: str) -> bool:
        base = BaseCheckpointSaver
        return any(getattr(type(self.saver), name) is not getattr(base, name) for name in (method, f"a{method}"))

    def call(self, method: str, *args: Any, **kwargs: Any) -> Any:
        """Call the sync method, or else the async one on the loop that the app last used."""
        if self._is_sync(method) or not self.offers(method):
            return getattr(self.saver, method)(*args, **kwargs)
        return self._wait_for(getattr(self.saver, f"a{method}")(*args, **kwargs))

    def list(self, config: RunnableConfig | None, **options: Any) -> Iterator[CheckpointTuple]:
        if self._is_sync("list"):
            return self.saver.list(config, **options)
        collected: Sequence[CheckpointTuple] = self._wait_for(_collect(self.saver.alist(config, **options)))
        return iter(collected)

    def clear(self, thread: str) -> bool:
        if self._would_block_its_loop():  # a sync erase() in async code; the deletion follows a moment later
            threading.Thread(target=self.clear, args=[thread], daemon=True).start()
            return False
        config: RunnableConfig = {"configurable": {"thread_id": thread}}
        try:
            was_here = thread in self.unwritten or bool([*self.list(config, limit=1)])
            self.call("delete_thread", thread)
            return was_here and not [*self.list(config, limit=1)]
        except Exception as error:  # noqa: BLE001 - a saver may raise anything, and the receipt tells of it
            log.warning("memveil: a thread could not be deleted from its saver (%s).", type(error).__name__)
            return False

    def has_unadopted(self, user: str | None) -> bool:
        if self._all_adopted or self._would_block_its_loop() or (user is not None and not self.has_unadopted(None)):
            return False
        try:
            found = any(self.unadopted(None if user is None else {"user_id": user}))
        except Exception:  # noqa: BLE001 - a saver that can't be read is out of reach, which `clear` reports
            return False
        self._all_adopted = user is None and not found  # reading every checkpoint is slow, so it is done once
        return found

    def unadopted(self, filter_: dict[str, Any] | None = None) -> Iterator[CheckpointTuple]:
        return (stored for stored in self.list(None, filter=filter_) if SEALED_METADATA not in stored.metadata)

    def _is_sync(self, method: str) -> bool:
        if getattr(self.saver, "loop", None) is not None and getattr(self.loop, "is_closed", bool)():
            raise RuntimeError("The saver's event loop is closed.")
        return getattr(type(self.saver), method) is not getattr(BaseCheckpointSaver, method)

    def _would_block_its_loop(self) -> bool:
        needs_loop = hasattr(self.saver, "loop") or not self._is_sync("get_tuple")
        try:
            return needs_loop and asyncio.get_running_loop() is self.loop
        except RuntimeError:
            return False

    def _wait_for(self, coroutine: Any) -> Any:
        if self.loop and self.loop.is_running() and not self._would_block_its_loop():
            return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result()
        return asyncio.run(coroutine)


async def _collect(items: AsyncIterator[CheckpointTuple]) -> list[CheckpointTuple]:
    return [item async for item in items]

"""The folder that holds the embedded index, and the lock that gives it to one process at a time."""

import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from memvet.errors import IndexBusy, Unavailable
from memvet.sinks.index import Index

_PREFIX = "shard"
# What a shard leaves when it stands in the folder itself. Nothing says how its last writer ended.
_UNMARKED = ("ready", "edge_config.json", "segments", "wal")


class EdgeStore:
    is_shared = False
    url: str | None = None

    def __init__(self, folder: Path, place: str) -> None:
        self.place = place
        self._folder = folder
        self._lock = FileLock(folder.with_suffix(".lock"), thread_local=False)

    @contextmanager
    def held(self, wait: float) -> Iterator[None]:
        try:
            self._lock.acquire(timeout=wait)
        except Timeout:
            raise IndexBusy(
                "Another process holds the embedded index. Stop it, or give both a Qdrant server with --qdrant. "
                "To recall beside a worker, run `memvet serve --kafka …` in its place."
            ) from None
        try:
            yield
        finally:
            self._lock.release()

    def has(self, generation: str) -> bool:
        return self._path(generation).exists()

    def open(self, generation: str) -> Index | None:
        from memvet.sinks.edge import EdgeIndex

        return EdgeIndex.open(self._path(generation))

    def create(self, generation: str, size: int) -> Index:
        from memvet.sinks.edge import EdgeIndex

        return EdgeIndex(self._path(generation), size)

    def others(self, generations: Collection[str]) -> list[str]:
        kept = {_PREFIX + generation for generation in generations}
        names = [path.name for path in self._folder.iterdir()] if self._folder.is_dir() else []
        return [
            name for name in names if (name.startswith(_PREFIX) or name in _UNMARKED) and name not in kept
        ]

    def drop(self, name: str) -> None:
        from memvet.sinks.edge import shard_lock

        path = self._folder / name
        try:
            if name.startswith(_PREFIX):
                shard_lock(path).release()
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        except OSError as error:
            raise Unavailable(f"Cannot delete the old index in {path}: {error.strerror}.") from error

    def close(self) -> None:
        """Nothing stays open between calls."""

    def _path(self, generation: str) -> Path:
        return self._folder / (_PREFIX + generation)

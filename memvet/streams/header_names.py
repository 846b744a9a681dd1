"""aiokafka fails on a header name that is not UTF-8, so one such record would stop its partition for good."""

from typing import Any

from aiokafka.consumer import fetcher
from aiokafka.record.default_records import _DefaultRecordBatchPy
from aiokafka.record.memory_records import MemoryRecords, _MemoryRecordsPy


def tolerate_any_header_name() -> None:
    """It has no setting for this. A fetch that holds such a name goes through its slow, Python parser."""
    fetcher.MemoryRecords = _records


def _records(fetched: bytes) -> Any:
    trial = MemoryRecords(fetched)
    try:
        while trial.has_next():
            list(trial.next_batch())
    except UnicodeDecodeError:
        return _LenientRecords(fetched)
    return MemoryRecords(fetched)


class _LenientBytes(bytearray):
    def __getitem__(self, where: Any) -> Any:
        part = super().__getitem__(where)
        return _LenientBytes(part) if isinstance(where, slice) else part

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


class _LenientBatch(_DefaultRecordBatchPy):  # type: ignore[misc]
    _buffer: bytearray

    def __iter__(self) -> Any:
        super().__iter__()
        self._buffer = _LenientBytes(self._buffer)
        return self


class _LenientRecords(_MemoryRecordsPy):  # type: ignore[misc]
    def next_batch(self) -> _LenientBatch:
        batch = _LenientBatch(self._next_slice)
        self._cache_next()
        return batch

"""Logs as JSON lines on standard error."""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime

from memvet.errors import MemvetError

_QUIET_SECONDS = 10
_STANDARD = frozenset({*vars(logging.makeLogRecord({})), "message", "data", "color_message"})


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        error = record.exc_info[1] if record.exc_info else None
        # Only our own errors are known to quote no content. Libraries put others' into their messages.
        foreign = error is not None and not isinstance(error, MemvetError)
        line = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": str(record.msg) if foreign else record.getMessage(),
        } | {name: value for name, value in vars(record).items() if name not in _STANDARD}
        if error is not None:
            line["error"] = type(error).__name__ if foreign else str(error)
        if error is not None and foreign:
            line["frames"] = [
                f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)
            ]
        return json.dumps(line, default=str)


class _OncePerWhile(logging.Filter):
    """A library that cannot reach its server says so many times a second."""

    def __init__(self) -> None:
        super().__init__()
        self._last_at: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        place = (record.pathname, record.lineno)
        if record.name.startswith("memvet"):
            return True
        if record.created - self._last_at.get(place, 0) < _QUIET_SECONDS:
            return False
        self._last_at[place] = record.created
        return True


def log_as_json(level: int = logging.INFO) -> None:
    """Ours from this level up, and the libraries' warnings."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_JsonLines())
    handler.addFilter(_OncePerWhile())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)  # Or they would stand between the lines as plain text.
    logging.getLogger("memvet").setLevel(level)

"""Structured logs: one JSON object a line, on standard output."""

import logging
import os
import time
import traceback

from pydantic_core import to_json


def log(event: str, level: str = "info", **fields: object) -> None:
    # One direct write: `logging` would cost about as much as the rest of an admission.
    line = to_json({"time": time.time_ns() // 1_000_000 / 1000, "level": level, "event": event, **fields})
    try:
        os.write(1, line + b"\n")
    except OSError:
        return  # a lost log line must not cost a worker its waiter


def log_fault(event: str, fault: BaseException) -> None:
    """Log where a fault arose, without its message, which may quote a pod's env or a key."""
    frames = [f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(fault.__traceback__)]
    log(event, "error", fault=type(fault).__name__, at=frames[-5:])


class LibraryHandler(logging.Handler):
    """Gives the log records of libraries the same form."""

    def emit(self, record: logging.LogRecord) -> None:
        log(record.name, record.levelname.lower(), message=record.getMessage())
        if record.exc_info and record.exc_info[1]:
            log_fault(record.name, record.exc_info[1])

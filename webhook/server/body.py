"""Reads a request's body within limits of size and memory. uvicorn has none of its own."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.requests import Request

MAX_BYTES = 7 * 2**20  # the API server takes objects of 3 MiB; a review holds two, and 1 MiB more
MAX_VALUES = 200_000  # parsed, a small value takes a hundred times its size
MAX_BUFFERED_BYTES = 4 * MAX_BYTES  # for the bodies of all unanswered requests together

_SMALL = 64 * 2**10  # a usual review is never turned away for the sake of large ones
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


class Refusal(Exception):
    """A request that cannot be answered with a review. Under `failurePolicy: Ignore` its pod is admitted."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class BodyReader:
    """Keeps count of what unanswered requests hold."""

    def __init__(self) -> None:
        self._buffered = 0

    @asynccontextmanager
    async def read(self, request: Request) -> AsyncIterator[bytes]:
        _check_size(int(request.headers.get("content-length", 0)))
        chunks, size, has_more = [], 0, True
        try:
            while has_more:
                message = await request.receive()
                chunk, has_more = message.get("body", b""), message.get("more_body", False)
                chunks.append(chunk)
                size += len(chunk)
                self._buffered += len(chunk)
                _check_size(size)
                if size > _SMALL and self._buffered > MAX_BUFFERED_BYTES:
                    raise Refusal(429, "too many large requests at once")
            body = b"".join(chunks)
            chunks.clear()
            if size > MAX_VALUES and _has_too_many_values(body):
                raise Refusal(413, f"the body holds more than {MAX_VALUES} JSON values")
            yield body
        finally:
            self._buffered -= size


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Refusal(413, f"the body is larger than {MAX_BYTES // 2**20} MiB")


def _has_too_many_values(body: bytes) -> bool:
    structure, strings = _STRING.subn(b"", body, count=2 * MAX_VALUES)
    return strings == 2 * MAX_VALUES or sum(map(structure.count, (b",", b"[", b"{"))) > MAX_VALUES

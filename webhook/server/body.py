"""Reads a request's body within limits of size and memory. uvicorn has none of its own."""

import re

from starlette.types import Receive, Scope

MAX_BYTES = 7 * 2**20  # the API server takes objects of 3 MiB; a review holds two, and 1 MiB more
MAX_VALUES = 200_000  # parsed, a small value takes a hundred times its size
MAX_BUFFERED_BYTES = 4 * MAX_BYTES  # for all unfinished bodies together

_SMALL = 64 * 2**10  # a usual review is never turned away for the sake of large ones
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


class Refusal(Exception):
    """A request that cannot be answered with a review. Under `failurePolicy: Ignore` its pod is admitted."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class BodyReader:
    """Keeps count of what unfinished requests hold."""

    def __init__(self) -> None:
        self._buffered = 0

    async def read(self, scope: Scope, receive: Receive) -> bytes:
        for name, value in scope["headers"]:
            if name == b"content-length":
                _check_size(int(value))
        body = await self._collect(receive)
        if len(body) > MAX_VALUES and _has_too_many_values(body):
            raise Refusal(413, f"the body holds more than {MAX_VALUES} JSON values")
        return body

    async def _collect(self, receive: Receive) -> bytes:
        body = bytearray()
        try:
            while True:
                message = await receive()
                chunk = message.get("body", b"")
                body += chunk
                self._buffered += len(chunk)
                _check_size(len(body))
                if not message.get("more_body"):
                    return bytes(body)
                if len(body) > _SMALL and self._buffered > MAX_BUFFERED_BYTES:
                    raise Refusal(429, "too many large requests at once")
        finally:
            self._buffered -= len(body)


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Refusal(413, f"the body is larger than {MAX_BYTES // 2**20} MiB")


def _has_too_many_values(body: bytes) -> bool:
    structure, strings = _STRING.subn(b"", body, count=2 * MAX_VALUES)
    return strings == 2 * MAX_VALUES or sum(map(structure.count, (b",", b"[", b"{"))) > MAX_VALUES

"""uvicorn's HTTP/1.1, with the limits that it lacks: on the size of headers, and on the time to send a request."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from webhook.server.body import MAX_BYTES

READ_SECONDS = 10  # for a whole request; the API server gives up sooner
MAX_HEAD_BYTES = 64 * 2**10
_MAX_MESSAGE_BYTES = 4 * MAX_BYTES  # a refused body is read and dropped up to here, so that its sender sees why


class BoundedProtocol(HttpToolsProtocol):
    """Counts the bytes of each request."""

    _counted: object = None  # the scope of the request that `_received` is for
    _received = 0
    _due = 0.0

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._counted is not self.scope:
            self._counted, self._received, self._due = self.scope, 0, self.loop.time() + READ_SECONDS
        self._received += len(data)
        is_in_head = self.cycle is None or self.cycle.scope is not self.scope
        if self._received > (MAX_HEAD_BYTES if is_in_head else _MAX_MESSAGE_BYTES) and not self.transport.is_closing():
            self.send_400_response("The request is too large.")
        elif is_in_head or self.cycle.more_body:  # uvicorn cancels this timer when more arrives
            self.timeout_keep_alive_task = self.loop.call_at(self._due, self.timeout_keep_alive_handler)

"""The routes: one set for waiters, and one for probes and metrics, which name tenants."""

import asyncio

from fastapi import FastAPI, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import ValidationError
from starlette.types import Receive, Scope, Send

from webhook.log import log_fault
from webhook.server.body import BodyReader, Refusal
from webhook.watcher.asker import Asker, Question
from webhook.watcher.hub import Hub
from webhook.watcher.limits import MAX_NAMES, Refused

_REFUSALS = {
    Refused.CONNECTIONS: (503, "too many waiters at once"),
    Refused.NAMES: (503, "too many names are waited for at once"),
    Refused.RATE: (429, "too many requests from this address were not a waiting pod's"),
}


class _Answers(Response):
    """A JSON object a line, until the caller leaves or its wait is over."""

    def __init__(self, hub: Hub, asker: Asker) -> None:
        super().__init__()
        self._hub, self._asker = hub, asker

    async def __call__(self, _: Scope, receive: Receive, send: Send) -> None:
        self._hub.enter(self._asker)
        tasks = [asyncio.create_task(self._talk(send)), asyncio.create_task(self._take_on())]
        try:
            while (await receive())["type"] != "http.disconnect":  # which also comes once the answer has ended
                pass
        finally:
            for task in tasks:
                task.cancel()
            self._hub.leave(self._asker)

    async def _take_on(self) -> None:
        try:
            await self._hub.take_on(self._asker)
        except Exception as fault:  # noqa: BLE001 - the acknowledgement must not be left to hold the pod
            log_fault("caller-fault", fault)
            self._asker.cannot_tell()
            self._asker.end()

    async def _talk(self, send: Send) -> None:
        asker, sent = self._asker, b""
        await send({"type": "http.response.start", "status": 200, "headers": [(b"content-type", b"application/jsonl")]})
        await send({"type": "http.response.body", "body": b'{"ack":true}\n', "more_body": True})
        has_more = True
        while has_more:
            await asker.wake.wait()
            asker.wake.clear()
            line, sent, has_more = b"\n" if asker.answer == sent else asker.answer, asker.answer, not asker.is_over
            await send({"type": "http.response.body", "body": line, "more_body": has_more})


def for_waiters(hub: Hub, *, any_address: bool) -> FastAPI:
    app, reader = _with_probes(hub), BodyReader()

    def refuse(reason: Refused, status: int, message: str) -> Response:
        hub.metrics.refusals.labels(reason).inc()
        return PlainTextResponse(f"{message}\n", status)

    @app.post("/wait")
    async def wait(request: Request) -> Response:
        try:
            async with reader.read(request) as body:
                question = Question.model_validate_json(body)
        except Refusal as refusal:
            return refuse(Refused.TOO_LARGE, refusal.status, str(refusal))
        except ValidationError as error:
            first = error.errors()[0]
            if first["type"] == "too_long":
                return refuse(Refused.TOO_LARGE, 413, f"there are more than {MAX_NAMES} names")
            return refuse(Refused.MALFORMED, 400, f"{(*first['loc'], 'the body')[0]}: {first['msg']}")
        source = request.client.host.removeprefix("::ffff:") if request.client else ""
        asker = Asker(question, source, any_address=any_address)
        reason = hub.objection(asker)
        return refuse(reason, *_REFUSALS[reason]) if reason else _Answers(hub, asker)

    return app


def for_metrics(hub: Hub) -> FastAPI:
    app = _with_probes(hub)

    @app.get("/metrics")
    async def export_metrics() -> Response:
        return Response(generate_latest(hub.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return app


def _with_probes(hub: Hub) -> FastAPI:
    app = FastAPI(openapi_url=None, telemetry={"tracing": False, "metrics": False, "logs": False})

    @app.get("/healthz")
    async def healthz() -> Response:
        return PlainTextResponse("ok\n")

    @app.get("/readyz")
    async def readyz() -> Response:
        return PlainTextResponse(f"{hub.problem or 'ok'}\n", 503 if hub.problem else 200)

    return app

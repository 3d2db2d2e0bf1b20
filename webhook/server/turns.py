"""Shares the one thread among jobs, so that a burst of costly reviews delays only its own kind."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass

from webhook.server.body import Refusal

Accounts = tuple[Hashable, ...]  # whom a review's time is charged to

_COSTLY_SECONDS = 0.005  # of CPU, so that a busy node makes no review look costly
_IDLE_SECONDS = 0.002  # a pause this long with next to no work in it shows that the sockets are dealt with
_HALF_LIFE_SECONDS = 1  # old use fades, or a job that has queued for long would starve behind a newcomer


@dataclass(eq=False)
class _Ticket:
    accounts: Accounts
    size: int
    turn: asyncio.Event


class Turns:
    """Reviews are answered as they come until one proves costly. Then they queue, until the queue is empty.

    The next turn goes to the review whose accounts have used the least time, and among those to the smallest.
    """

    def __init__(self, accounts_of: Callable[[bytes], Accounts]) -> None:
        self._accounts_of = accounts_of
        self._is_crowded = False
        self._resting: asyncio.Task[None] | None = None  # the loop keeps no reference of its own
        self._queue: list[_Ticket] = []
        self._used: dict[Hashable, float] = {}

    async def answer(
        self, body: bytes, handle: Callable[[bytes], bytes], hang_up: Callable[[], Awaitable[object]]
    ) -> bytes:
        """`handle(body)` in its turn. `hang_up()` is to return when the caller has gone."""
        accounts = await self._wait(body, hang_up) if self._is_crowded else None
        started = time.thread_time()
        try:
            return handle(body)
        finally:
            cost = time.thread_time() - started
            if accounts is not None or cost > _COSTLY_SECONDS:
                self._is_crowded = True
                self._resting = asyncio.create_task(self._rest_and_call_next(cost))
                self._charge(self._accounts_of(body) if accounts is None else accounts, cost)

    async def _wait(self, body: bytes, hang_up: Callable[[], Awaitable[object]]) -> Accounts:
        ticket = _Ticket(self._accounts_of(body), len(body), asyncio.Event())
        self._queue.append(ticket)
        gone = asyncio.ensure_future(hang_up())
        gone.add_done_callback(lambda _: ticket.turn.set())
        await ticket.turn.wait()
        if gone.cancel():  # it had not ended
            return ticket.accounts
        if ticket in self._queue:
            self._queue.remove(ticket)
        else:
            self._call_next()  # its turn had just come
        raise Refusal(408, "the caller left before its turn")

    def _charge(self, accounts: Accounts, seconds: float) -> None:
        fading = 0.5 ** (seconds / _HALF_LIFE_SECONDS)
        self._used = {account: used * fading for account, used in self._used.items()}
        for account in accounts:
            self._used[account] = self._used.get(account, 0) + seconds

    async def _rest_and_call_next(self, cost: float) -> None:
        """Others cannot join the queue until their handshakes and reads are done, so those may take as long again."""
        end, is_busy = time.thread_time() + cost, cost > _COSTLY_SECONDS
        while is_busy and time.thread_time() < end:
            before = time.thread_time()
            await asyncio.sleep(_IDLE_SECONDS)
            is_busy = time.thread_time() - before > _IDLE_SECONDS / 10
        self._call_next()

    def _call_next(self) -> None:
        used = {account: self._used.get(account, 0) for ticket in self._queue for account in ticket.accounts}
        self._used, self._is_crowded = used, bool(self._queue)  # only those who wait are remembered
        if self._queue:
            ticket = min(self._queue, key=lambda each: (sum(map(used.__getitem__, each.accounts)), each.size))
            self._queue.remove(ticket)
            ticket.turn.set()

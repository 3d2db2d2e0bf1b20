"""Parses a text once, since all pods of a job carry the same script."""

from threading import Lock

from webhook.evidence.shell.grammar import Parser
from webhook.evidence.shell.syntax import Block
from webhook.evidence.shell.words import Unreadable
from webhook.model.env import Budget, TooLarge

# A tree's memory goes with the cost of parsing it, so the costs that are kept have a limit.
CAPACITY = 2 * Budget.LIMIT
_MAX_ENTRIES = 128

_parsed: dict[str, tuple[Block | None, int]] = {}  # the least recently used first
_lock = Lock()


class _Meter(Budget):
    spent = 0

    def spend(self, characters: int = 0, steps: int = 1) -> None:
        self.spent += characters + steps * self.STEP
        if self.spent > self.LIMIT:
            raise TooLarge


def parse(text: str, budget: Budget) -> Block:
    """Costs the same whether or not the text is cached, so that no verdict depends on it."""
    budget.spend(len(text))
    with _lock:
        if entry := _parsed.pop(text, None):
            _parsed[text] = entry
    tree, cost = entry or _parse_and_keep(text)
    budget.spend(cost - len(text))
    if tree is None:
        raise Unreadable
    return tree


def _parse_and_keep(text: str) -> tuple[Block | None, int]:
    meter = _Meter()
    try:
        tree = Parser(text, meter).block("")
    except (Unreadable, TooLarge):
        tree = None
    with _lock:
        _parsed[text] = tree, meter.spent
        kept = sum(cost for _, cost in _parsed.values())
        while kept > CAPACITY or len(_parsed) > _MAX_ENTRIES:
            kept -= _parsed.pop(next(iter(_parsed)))[1]
    return tree, meter.spent

"""`$((...))`: whole numbers, the four operations and comparisons."""

import operator
import re
from collections.abc import Callable

from webhook.evidence.shell.variables import NAME, State
from webhook.model.env import UNKNOWN

_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})|10#[0-9]{1,18}")  # a leading zero means octal
_TOKEN = re.compile(r"[\w#]+|[<>=!]=|&&|\|\||\S")
_ASSIGNED = re.compile(
    r"""(?:\+\+|--) \s*+ (?P<after>[\w\0]++)
      | (?<![\w\0\]]) (?P<before>[\w\0\]]++) \s*+ (?: \+\+ | -- | (?:[-+*/%&|^]|<<|>>)?=(?!=) )""",
    re.VERBOSE,
)


def _divide(left: int, right: int) -> int:
    return abs(left) // abs(right) * (-1 if (left < 0) != (right < 0) else 1)


_LEVELS: list[dict[str, Callable[[int, int], int]]] = [
    {"||": lambda left, right: bool(left or right)},
    {"&&": lambda left, right: bool(left and right)},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": _divide, "%": lambda left, right: left - right * _divide(left, right)},
]
_BINARY = {symbol: (level, apply) for level, table in enumerate(_LEVELS) for symbol, apply in table.items()}


def as_text(number: int | None) -> str:
    return UNKNOWN if number is None else str(number)


def calculate(expression: str, state: State) -> int | None:
    """The result, or None. Whatever it assigns becomes unknown."""
    state.budget.spend(15 * len(expression))
    values = [state.text(name) for name in NAME.findall(expression)]
    state.budget.spend(sum(map(len, values)))
    if any(NAME.fullmatch(value) or _ASSIGNED.search(value) for value in values):
        state.forget_all()  # bash evaluates a variable's text in turn
    if assigned := [after or before for after, before in _ASSIGNED.findall(expression)]:
        for name in assigned:
            state.forget(name)
        return None
    tokens = _TOKEN.findall(expression)[::-1]
    try:
        result = _binary(tokens, state, 0) if len(tokens) < 40 else None
    except (ValueError, IndexError, ZeroDivisionError):
        return None
    return None if tokens else result


def _binary(tokens: list[str], state: State, lowest: int) -> int:
    left = _operand(tokens, state)
    while tokens and tokens[-1] in _BINARY and _BINARY[tokens[-1]][0] >= lowest:
        level, apply = _BINARY[tokens.pop()]
        left = int(apply(left, _binary(tokens, state, level + 1)))
        if abs(left) >= 2**63:
            raise ValueError
    return left


def _operand(tokens: list[str], state: State) -> int:
    token = tokens.pop()
    if token in ("-", "+", "!"):
        value = _operand(tokens, state)
        return {"-": -value, "+": value, "!": int(not value)}[token]
    if token == "(":
        value = _binary(tokens, state, 0)
        if tokens.pop() != ")":
            raise ValueError
        return value
    text = (state.text(token) or "0") if NAME.fullmatch(token) else token
    if not _NUMBER.fullmatch(text):
        raise ValueError
    return int(text.removeprefix("10#"))

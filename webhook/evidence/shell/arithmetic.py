"""`$((...))`: whole numbers, the four operations, comparisons, and one assignment."""

import operator
import re
from collections.abc import Callable

from webhook.evidence.shell.variables import NAME, State
from webhook.model.env import UNKNOWN

_LONGEST = 200
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})|10#[0-9]{1,18}")  # a leading zero means octal
_TOKEN = re.compile(r"[\w#]+|[<>=!]=|&&|\|\||\S")
_ASSIGNS = re.compile(r"(?<![=!<>])=(?!=)|<<=|>>=|\+\+|--")
_ASSIGNS_TO_UNKNOWN = re.compile(r"\0\w*+\s*+(?:[-+*/%&|^<>]{0,2}=(?!=)|\+\+|--)|(?:\+\+|--)\s*+\w*+\0")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)\s*([-+*/%]?)=(?!=)(.*)", re.DOTALL | re.ASCII)
_STEP = re.compile(r"(\+\+|--)?([A-Za-z_]\w*)(?(1)|(\+\+|--))", re.ASCII)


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


def calculate(expression: str, state: State, *, is_bash: bool) -> int | None:
    """The result, or None. What it may assign in a way that is not modelled becomes unknown."""
    state.budget.spend(15 * len(expression))
    expression = expression.strip()
    if is_bash and (step := _STEP.fullmatch(expression)):
        before, after = _evaluate(step[2], state), _evaluate(f"{step[2]} {(step[1] or step[3])[0]} 1", state)
        state.assign(step[2], as_text(after))
        return after if step[1] else before
    if (assignment := _ASSIGNMENT.fullmatch(expression)) and not _ASSIGNS.search(assignment[3]):
        name, symbol, right = assignment.groups()
        result = _evaluate(f"{name} {symbol} ({right})" if symbol else right, state)
        state.assign(name, as_text(result))
        return result
    return _evaluate(expression, state)


def as_text(number: int | None) -> str:
    return UNKNOWN if number is None else str(number)


def _evaluate(expression: str, state: State) -> int | None:
    names = NAME.findall(expression)
    if _ASSIGNS.search(expression):
        if len(expression) > _LONGEST or _ASSIGNS_TO_UNKNOWN.search(expression):
            state.forget_all()
        for name in names:
            state.forget(name)
        return None
    values = [state.text(name) for name in names]
    state.budget.spend(sum(map(len, values)))
    if any(NAME.fullmatch(value) or _ASSIGNS.search(value) for value in values):
        state.forget_all()  # bash evaluates a variable's text in turn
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

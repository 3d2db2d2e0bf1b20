"""`[ ... ]` and `[[ ... ]]`. An answer is True, False, or None where only running the script would tell."""

import operator
import re

from webhook.evidence.shell import patterns
from webhook.evidence.shell.expansion import Expander
from webhook.evidence.shell.syntax import Pipeline, Simple, Word
from webhook.evidence.shell.variables import ANY_WORDS, are_counted
from webhook.model.env import UNKNOWN

_ORDERS = {f"-{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_INTEGER = re.compile(r"-?[0-9]{1,18}")


def negated(answer: bool | None) -> bool | None:  # noqa: FBT001 - a value, not a switch
    return None if answer is None else not answer


def test(args: list[str], *, is_bash: bool) -> bool | None:
    """`[ "$RANK" = 0 ]` and its kin, without the brackets."""
    match args:
        case _ if not are_counted(args):
            return None
        case [value] | ["-n", value]:
            return True if value.strip(UNKNOWN) else None if value else False
        case ["-z" | "!", value]:
            return negated(test([value], is_bash=is_bash))
        case _ if any(UNKNOWN in arg for arg in args):
            return None
        case [left, "=" | "!=" as sign, right]:
            return (left == right) == (sign == "=")
        case [left, "==", right] if is_bash:  # an error to dash
            return left == right
        case [left, order, right] if order in _ORDERS and _INTEGER.fullmatch(left) and _INTEGER.fullmatch(right):
            return bool(_ORDERS[order](int(left), int(right)))
        case ["!", "-n" | "-z", value] if value not in ("-a", "-o"):
            return negated(test(args[1:], is_bash=is_bash))
        case ["!", _, "=" | "!=", _]:
            return negated(test(args[1:], is_bash=is_bash))
    return None


def is_display(pipeline: Pipeline) -> bool:
    """`env | grep NCCL` shows something, whereas `grep -q` and `hostname | grep 0$` ask something."""
    match pipeline.nodes:
        case [Simple(words=[source, *_]), *_, Simple(words=["grep", *args], redirects=())]:
            is_quiet = any(isinstance(arg, str) and arg.startswith("-") and "q" in arg for arg in args)
            return not is_quiet and source not in ("echo", "printf", "cat", "hostname", "uname")
    return False


def compare(words: tuple[Word, ...], shell: Expander) -> bool | None:
    """One test of `[[ ... ]]`."""
    budget = shell.state.budget
    match words:
        case [left, "=" | "==" | "!=" as sign, right]:
            answer = patterns.matches(shell.text(left), shell.pattern(right), budget)
            return negated(answer) if sign == "!=" else answer
        case [left, "=~", right]:
            value = shell.text(left)
            regex = patterns.plain_regex(shell.pattern(right, special=".*+[]()^$\\"), value, budget)
            found = regex.search(value) if regex else None
            shell.state.assign("BASH_REMATCH", (found[0], *found.groups()) if found else ANY_WORDS)
            return bool(found) if regex else None
        case [left, str(order), right] if order in _ORDERS:
            numbers = [shell.calculate(left), shell.calculate(right)]
            return None if None in numbers else bool(_ORDERS[order](*numbers))
    texts = [shell.text(word) for word in words]
    return test(texts, is_bash=True) if len(words) == 1 or words[:1] in (("-n",), ("-z",)) else None

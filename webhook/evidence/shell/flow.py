"""Which parts of a script run. Each answer is True, False, or None where only running it would tell."""

import operator
from dataclasses import dataclass

from webhook.evidence.shell.variables import Variables
from webhook.model.env import UNKNOWN

_OPENERS = {"if": True, "{": True, "while": None, "until": None, "for": None, "select": None, "case": None}
KEYWORDS = frozenset({*_OPENERS, "then", "do", "!", "else", "elif", "fi", "done", "esac", "}"})
_COMPARISONS = {f"-{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


def evaluate_test(args: list[str]) -> bool | None:
    """`[ "$RANK" = 0 ]` and its kin, without the brackets."""
    match args:
        case _ if any(UNKNOWN in arg for arg in args):
            return None
        case ["-z" | "-n" as test, value]:
            return bool(value) == (test == "-n")
        case [left, "=" | "==" | "!=" as test, right] if set(right).isdisjoint("*?[("):
            return (left == right) == (test != "!=")
        case [left, test, right] if test in _COMPARISONS and all(n.isdecimal() and len(n) < 19 for n in (left, right)):
            return bool(_COMPARISONS[test](int(left), int(right)))
    return None


def _negated(answer: bool | None) -> bool | None:  # noqa: FBT001 - a value, not a switch
    return None if answer is None else not answer


@dataclass(slots=True)
class _Block:
    opener: str
    runs: bool | None
    is_open_for_else: bool | None = True  # of an `if`: whether no earlier branch has run


class Flow:
    """Follows keywords and operators, and tells the variables when an assignment may not happen."""

    def __init__(self, variables: Variables) -> None:
        self._variables = variables
        self._blocks: list[_Block] = []
        self._counts: dict[bool | None, int] = {True: 0, False: 0, None: 0}  # of open blocks, by `runs`
        self._succeeded: bool | None = None
        self._is_inverted = self._has_ended = False
        self.is_certain = True  # until a test that cannot be decided may have sent this pod another way

    @property
    def is_skipping(self) -> bool:
        return self._has_ended or self._counts[False] > 0

    def ran(self, *, succeeded: bool | None) -> None:
        is_after_doubt = self._innermost in ("&&", "||") and self._blocks[-1].runs is None
        self._succeeded = None if is_after_doubt else _negated(succeeded) if self._is_inverted else succeeded
        self._is_inverted = False

    def leave(self, *, is_sure: bool) -> None:
        """After `exec`, `exit` or `return`, what follows may not run."""
        self._has_ended = is_sure and not self._counts[None]
        self.is_certain &= self._innermost == "||"  # `download || exit` is no fork between roles

    def keyword(self, keyword: str) -> None:
        if keyword in _OPENERS:
            self.is_certain &= keyword != "case"
            self._open(_Block(keyword, _OPENERS[keyword]))
        elif keyword == "!":
            self._is_inverted = not self.is_skipping
        elif keyword in ("then", "elif", "else") and self._innermost == "if":
            is_open = self._close().is_open_for_else
            if keyword != "then" or is_open is False:
                self._open(_Block("if", is_open, is_open))
            else:
                passed = self._succeeded
                self.is_certain &= passed is not None or self.is_skipping
                self._open(_Block("if", passed and is_open, _negated(passed) and is_open))
        elif keyword != "do" and self._blocks:
            self._close()
            self._succeeded = None

    def operator(self, symbol: str) -> None:
        if symbol == "&&" == self._innermost and self._blocks[-1].runs is None:
            return  # what was assigned so far holds for the rest of the chain
        if self._innermost in ("&&", "||") and symbol not in ("|", "("):
            self._close()
        if symbol in ("&&", "||"):
            self._open(_Block(symbol, self._succeeded if symbol == "&&" else _negated(self._succeeded)))
        elif symbol == "(":
            self._open(_Block(symbol, None))
        elif (symbol, self._innermost) == (")", "("):
            self._close()
        elif symbol in (";;", ";;&", ";&") and self._innermost == "case":
            self._open(self._close())

    @property
    def _innermost(self) -> str:
        return self._blocks[-1].opener if self._blocks else ""

    def _open(self, block: _Block) -> None:
        self._blocks.append(block)
        self._counts[block.runs] += 1
        if block.runs is None:
            self._variables.enter_branch()

    def _close(self) -> _Block:
        block = self._blocks.pop()
        self._counts[block.runs] -= 1
        if block.runs is None:
            self._variables.leave_branch()
        return block

"""Turns words into the strings and arguments that a command gets."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import TypeVar

from webhook.evidence.shell import patterns
from webhook.evidence.shell.arithmetic import as_text, calculate
from webhook.evidence.shell.fields import Kind, Piece, split_word
from webhook.evidence.shell.syntax import Arithmetic, Parameter, Substitution, Text, Unsplit, Word
from webhook.evidence.shell.variables import ANY_WORDS, NAME, Loose, State, Value, are_counted, item, merge
from webhook.evidence.shell.words import Unreadable
from webhook.model.env import UNKNOWN

T = TypeVar("T")

MAX_DEPTH = 64  # of commands and words inside each other, through functions and `eval` too

_HOME = re.compile("^~[^/]*")
_SLICE = re.compile(r" ?(-?(?:0|[1-9]\d{0,5}))(?::(0|[1-9]\d{0,5}))?", re.ASCII)
_ALL = ((Text("@", quoted=True),), (Text("*", quoted=True),))


class Expander(ABC):
    """The part of a shell that expands words. That can assign variables, and run commands."""

    state: State
    is_bash: bool
    own_name = UNKNOWN  # `$0`
    depth = 0

    @abstractmethod
    def substitute(self, substitution: Substitution) -> str: ...

    def perhaps(self, action: Callable[[], T]) -> T:
        """Do what the shell may or may not do."""
        before = self.state.copy()
        result = action()
        self.state = merge(before, self.state) or before
        return result

    def calculate(self, word: Word) -> int | None:
        return calculate(self.text(word), self.state)

    def text(self, word: Word) -> str:
        return word if isinstance(word, str) else "".join([text for text, _ in self.pieces(word)])

    def pattern(self, word: Word, special: str = "*?[]") -> str:
        """A word as a pattern, which is unknown if it quotes a special character."""
        pieces = self.pieces(word)
        is_quoted = any(kind is Kind.QUOTED and not set(special).isdisjoint(text) for text, kind in pieces)
        return UNKNOWN if is_quoted else "".join(text for text, _ in pieces)

    def fields(self, words: Iterable[Word]) -> list[str]:
        fields: list[str] = []
        for word in words:
            self.state.budget.spend(5, steps=0)
            fields += [word] if isinstance(word, str) else split_word(self.pieces(word), self.state)
        return fields

    def pieces(self, word: Word) -> list[Piece]:
        if isinstance(word, str):
            return [(word, Kind.WRITTEN)]
        if self.depth > MAX_DEPTH:
            raise Unreadable
        self.depth += 1
        pieces: list[Piece] = []
        for part in word:
            kind = Kind.QUOTED if part.quoted else Kind.EXPANDED
            if isinstance(part, Text):
                text = part.text if part.quoted or pieces else _HOME.sub(UNKNOWN, part.text)
                new = [(text, kind if part.quoted else Kind.WRITTEN)]
            elif isinstance(part, Unsplit):
                new = [(self.text(part.value), kind)]
            elif isinstance(part, Parameter):
                new = self._parameter(part, kind)
            elif isinstance(part, Arithmetic):
                new = [(as_text(self.calculate(part.expression)), kind)]
            else:
                new = [(self.substitute(part), kind)]
            self.state.budget.spend(sum([len(text) + 25 for text, _ in new]), steps=0)
            pieces += new
        self.depth -= 1
        return pieces

    def _parameter(self, part: Parameter, kind: Kind) -> list[Piece]:
        value = self._value(part)
        operator, is_plain = part.operator, not part.prefix and part.subscript is None
        if operator.endswith(("-", "=", "+")):
            if is_plain and NAME.fullmatch(part.name) and self.state.is_absent(part.name):
                value = None  # a script that gives a default does not count on the image
            return self._default(part, value, kind)
        if operator.endswith("?") or not (operator or part.operand):
            return self._spread(part, value, kind)
        if isinstance(value, tuple):
            return self._spread(part, self._slice(part, value), kind)
        return [(self._edit(value or "", operator, part.operand), kind)]

    def _value(self, part: Parameter) -> Value:
        """A tuple for `$@` and `${NAME[@]}`."""
        state, name = self.state, part.name
        value: Value = UNKNOWN
        if name in ("@", "*", "#") or name.isdecimal():
            words = ANY_WORDS if state.is_lost else state.arguments
            state.budget.spend(len(words), steps=0)
            if name == "#":
                value = as_text(len(words) if are_counted(words) else None)
            elif not name.strip("0"):
                value = self.own_name
            elif len(name) < 4:
                value = item(words, int(name) - 1) if name.isdecimal() else words
        elif isinstance(value := state.get(name), tuple) or part.subscript is not None:
            value = self._items(value, part.subscript)
        if part.prefix == "#":
            is_known = are_counted(value) if isinstance(value, tuple) else _is_plain(value or "")
            return as_text(len(value or "") if is_known else None)
        if part.prefix == "!":
            if isinstance(value, str) and NAME.fullmatch(value) and (part.operator or not part.operand):
                return self._value(Parameter(value, part.quoted))
            return ANY_WORDS
        return value

    def _items(self, value: Value, subscript: Word | None) -> Value:
        words = value if isinstance(value, tuple) else ANY_WORDS
        self.state.budget.spend(len(words), steps=0)
        if subscript in _ALL:
            return words
        index = 0 if subscript is None else self.calculate(subscript)
        if index is None or not self.is_bash or (index < 0 and (not are_counted(words) or -index > len(words))):
            return UNKNOWN
        return words[index] if index < 0 else item(words, index)

    def _spread(self, part: Parameter, value: Value, kind: Kind) -> list[Piece]:
        if not isinstance(value, tuple):
            return [(value or "", kind)]
        if self.state.separators()[:1] != " " and (part.name == "*" or part.subscript == _ALL[1]):
            return [(UNKNOWN, kind)]
        if kind is Kind.QUOTED and (part.name == "*" or part.subscript == _ALL[1]):
            return [(" ".join(value) if are_counted(value) else UNKNOWN, kind)]
        pieces = [(word, Kind.EXPANDED if isinstance(word, Loose) else kind) for word in value]
        gap = " " if are_counted(value) and self.state.separators()[:1] == " " else UNKNOWN
        return [each for piece in pieces for each in ((gap, Kind.GAP), piece)][1:]

    def _default(self, part: Parameter, value: Value, kind: Kind) -> list[Piece]:
        """`${NAME:-default}`, `${NAME:=default}` and `${NAME:+other}`, with or without the colon."""
        operator, text = part.operator, " ".join(value) if isinstance(value, tuple) else value
        if operator.endswith("=") and (part.prefix or part.subscript is not None):
            self.state.forget_all()
            text = UNKNOWN
        if (text and not text.strip(UNKNOWN + " ") and UNKNOWN in text) or (isinstance(value, tuple) and not text):
            self.perhaps(lambda: self.text(part.operand))
            if operator.endswith("="):
                self.state.assign(part.name, UNKNOWN)
            is_list = isinstance(value, tuple) or any(type(each) is Parameter for each in part.operand)
            return [(UNKNOWN, Kind.EXPANDED if is_list else kind)]
        is_set = bool(text) if operator[0] == ":" else text is not None
        if is_set != operator.endswith("+"):
            return self._spread(part, value, kind) if is_set else [("", kind)]
        pieces = [(text, kind if each is Kind.WRITTEN else each) for text, each in self.pieces(part.operand)]
        if operator.endswith("="):
            self.state.assign(part.name, "".join(text for text, _ in pieces))
            return [(self.state.text(part.name), kind)]
        return [("", kind), *pieces]

    def _slice(self, part: Parameter, words: tuple[str, ...]) -> tuple[str, ...]:
        """`${@:2}`. Any other change to a list is unknown."""
        match part:
            case Parameter("@", _, "", None, ":", (Text(start),)) if len(start) == 1 and start in "0123456789":
                words = (self.own_name, *words)
                return words[int(start) :] if are_counted(words[: int(start)]) else ANY_WORDS
        self._edit(UNKNOWN, part.operator, part.operand)
        return ANY_WORDS

    def _edit(self, value: str, operator: str, operand: Word) -> str:
        budget = self.state.budget
        budget.spend(len(value))
        if operator.startswith(("#", "%")):
            return patterns.trim(value, operator, self.pattern(operand), budget)
        if operator.startswith("/"):
            pieces = self.pieces(operand)
            old, _, new = "".join(text for text, _ in pieces).partition("/")
            has_slash = any("/" in text for text, kind in pieces if kind is not Kind.WRITTEN)
            if has_slash or not set("*?[(#%&\\~").isdisjoint(old + new):
                return UNKNOWN
            return patterns.replace(value, old, new, budget, everywhere=operator == "//")
        bounds = self.text(operand)
        if operator == ":" and (cut := _SLICE.fullmatch(bounds)):
            is_known = _is_plain(value) and -int(cut[1]) <= len(value)
            return value[int(cut[1]) :][: int(cut[2]) if cut[2] else None] if is_known else UNKNOWN
        if operator == ":":
            self.perhaps(lambda: self.calculate(f"{UNKNOWN} + {bounds}"))
        return UNKNOWN


def _is_plain(text: str) -> bool:
    return text.isascii() and UNKNOWN not in text

"""Reads the words of a script: quotes, variables and substitutions."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from webhook.evidence.shell.syntax import Arithmetic, Block, Parameter, Part, Substitution, Text, Word
from webhook.model.env import UNKNOWN, Budget

MAX_NESTING = 24

_PLAIN = re.compile(r"""(?:[^ \t\n;&|()<>'"`$\\*?\[{~\0]++|\[\[?|\{)(?=[ \t\n;&|)]|\Z)""")
_EXPANSIONS = (
    r"|(?P<name>\$(?:[A-Za-z_]\w*+|[0-9@*#?$!-]))|(?P<open>\$\(\(|\$[({\[])|`(?P<backticks>(?:[^`\\]|\\.)*+)`"
    r"|(?P<lone>[$\\])"
)
_QUOTES = r"""|\\(?P<escaped>.)|'(?P<single>[^']*+)'|\$'(?P<ansi>(?:[^'\\]|\\.)*+)'|(?P<double>\$?")"""


def _pieces(own: str) -> re.Pattern[str]:
    return re.compile(own + _EXPANSIONS, re.DOTALL | re.ASCII)


# What a word is made of depends on where it stands. A `nest` is a bracket, which ends the word if it has no partner.
BARE = _pieces(r"""(?P<text>[^ \t\n;&|()<>'"`$\\]+)|(?P<process>[<>]\()""" + _QUOTES)
PATTERN = _pieces(r"""(?P<text>[^ \t\n;&()'"`$\\]+)|(?P<nest>[()])""" + _QUOTES)
SUM = _pieces(r"""(?P<text>[^()\[\]"`$\\]+)|(?P<nest>[()\[\]])|(?P<double>")""")
DOCUMENT = _pieces(r"(?P<text>[^`$\\]+)|\\(?P<escaped>[`$\\\n])")
_QUOTED = _pieces(r"""(?P<text>[^"`$\\]+)|\\(?P<escaped>["`$\\\n])""")
_OPERAND = _pieces(r"""(?P<text>[^}'"`$\\]+)""" + _QUOTES)
_QUOTED_OPERAND = _pieces(r"""(?P<text>[^}"`$\\]+)|\\(?P<escaped>["`$\\\n}])|(?P<double>")""")

_PARAMETER = re.compile(r"([#!](?=[\w@*]))?(\w+|[@*#?$!-]|)", re.ASCII)
_OPERATOR = re.compile(r":?[-=?+]|##?|%%?|//?|:|")
_BRACKETS = re.compile(r"""\\.|'[^']*+'|"(?:[^"\\]|\\.)*+"|[()'"]""", re.DOTALL)


class Unreadable(Exception):
    """The script has an open quote or bracket, or nests too deep."""


class WordReader(ABC):
    """A position in a script's text."""

    def __init__(self, text: str, budget: Budget, depth: int = 0) -> None:
        budget.spend(len(text))
        self.text, self.at, self.budget, self.depth = text, 0, budget, depth

    @abstractmethod
    def block(self, closer: str) -> Block:
        """The commands up to and with `closer`, which is empty for the end of the text."""

    @contextmanager
    def nested(self) -> Iterator[None]:
        if self.depth >= MAX_NESTING:
            raise Unreadable
        self.depth += 1
        try:
            yield
        finally:
            self.depth -= 1

    def skip(self, text: str) -> None:
        if not self.text.startswith(text, self.at):
            raise Unreadable
        self.at += len(text)

    def word(self) -> Word:
        if plain := _PLAIN.match(self.text, self.at):
            self.budget.spend(15, steps=0)
            self.at = plain.end()
            return plain[0]
        start, parts = self.at, self.parts(BARE)
        if self.at == start:
            raise Unreadable
        return parts

    def parts(self, pieces: re.Pattern[str], *, quoted: bool = False) -> tuple[Part, ...]:
        parts: list[Part] = []
        brackets = 0
        while match := pieces.match(self.text, self.at):
            self.budget.spend(25, steps=0)
            kind = match.lastgroup or ""
            if kind == "nest" and (brackets := brackets + (1 if match[0] in "([" else -1)) < 0:
                break
            self.at = match.end()
            if kind == "double":
                parts += self.parts(_QUOTED, quoted=True) or [Text("", quoted=True)]
                self.skip('"')
            elif kind == "name":
                parts.append(Parameter(match[0][1:], quoted))
            elif kind in ("open", "process", "backticks"):
                with self.nested():
                    parts.append(self._expansion(match, quoted=quoted))
            elif kind == "ansi":
                text = match[kind].replace("\\n", "\n").replace("\\t", "\t")
                parts.append(Substitution(Block(()), quoted=True) if "\\" in text else Text(text, quoted=True))
            elif match[0] != "\\\n":
                parts.append(Text(match[kind], quoted or kind in ("single", "escaped")))
        return tuple(parts)

    def arithmetic(self) -> Word | None:
        """What follows `((`. None, and nothing is read, if it opens two subshells."""
        start, expression = self.at, self.parts(SUM, quoted=True)
        is_closed = self.text.startswith("))", self.at)
        self.at = self.at + 2 if is_closed else start
        return expression if is_closed else None

    def subscript(self) -> tuple[Part, ...]:
        expression = self.parts(SUM, quoted=True)
        self.skip("]")
        return expression

    def _expansion(self, match: re.Match[str], *, quoted: bool) -> Part:
        if match[0] == "${":
            return self._parameter(quoted=quoted)
        if match[0] == "$[":  # bash adds it up, dash does not
            return Arithmetic((Text(UNKNOWN + " ", quoted=True), *self.subscript()), quoted)
        if match[0] == "$((":
            if (expression := self.arithmetic()) is not None:
                return Arithmetic(expression, quoted)
            self.at -= 1
        start, text = self.at, match["backticks"]
        try:
            if text is None:
                body = self.block(")")
            else:
                text = re.sub(r'\\([`$\\"])' if quoted else r"\\([`$\\])", r"\1", text)
                body = type(self)(text, self.budget, self.depth).block("")
        except Unreadable:
            body, self.at = Block(()), self._closing(start) if text is None else start
        return Substitution(body, quoted, is_file=match.lastgroup == "process")

    def _parameter(self, *, quoted: bool) -> Parameter:
        prefix, name = self._take(_PARAMETER).groups("")
        subscript = None
        if self.text.startswith("[", self.at):
            self.at += 1
            subscript = self.subscript()
        operator = self._take(_OPERATOR)[0]
        is_quoted = quoted and operator.endswith(("-", "=", "?", "+"))  # a pattern is not quoted by the quotes outside
        operand = self.parts(_QUOTED_OPERAND if is_quoted else _OPERAND, quoted=is_quoted)
        self.skip("}")
        return Parameter(name, quoted, prefix, subscript, operator, operand)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str]:
        if not (match := pattern.match(self.text, self.at)):
            raise Unreadable
        self.at = match.end()
        return match

    def _closing(self, start: int) -> int:
        depth = 1
        for match in _BRACKETS.finditer(self.text, start):
            self.budget.spend(len(match[0]))
            if match[0] in ("'", '"'):
                break
            depth += (match[0] == "(") - (match[0] == ")")
            if not depth:
                return match.end()
        raise Unreadable

"""Reads a simple command: its assignments, words and redirections, here-documents included."""

import re
from abc import ABC

from webhook.evidence.shell.syntax import (
    Assignment,
    Block,
    Node,
    Parameter,
    Part,
    Redirect,
    Simple,
    Text,
    Unsplit,
    Word,
)
from webhook.evidence.shell.words import BARE, DOCUMENT, Unreadable, WordReader
from webhook.model.env import UNKNOWN, Budget

DECLARATIONS = frozenset({"export", "declare", "typeset", "readonly", "local"})

_NEXT = re.compile(
    r"""(?:[ \t]++|\\\n|\#[^\n]*+)*+
    (?: (?P<redirect>(?P<descriptor>\d{0,3}|\{\w{1,99}\})(?P<operator><<<|<<-?|>>|<>|[<>]&|>\||[<>](?!\()|&>>?))
      | (?P<symbol>&&|\|\||;;&?|;&|\|&|[;&|()\n]|\Z)
      | (?P<assignment>[A-Za-z_]\w*+(?:\+?=|\[(?=[^\]\n]{1,99}\]\+?=)))
      | (?P<word>(?:[a-z]{2,8}|[{}!]|\[\[|\]\])(?=[ \t\n;&|()<>]|\Z)|))""",
    re.VERBOSE | re.ASCII,
)
_EQUALS = re.compile(r"\+?=")
_QUOTING = re.compile(r"""['"\\]""")


class CommandReader(WordReader, ABC):
    """`peek` tells what comes next: a symbol, what may be a keyword, or nothing for any other word."""

    def __init__(self, text: str, budget: Budget, depth: int = 0) -> None:
        super().__init__(text, budget, depth)
        self._documents: list[tuple[Redirect, str]] = []
        self._next: re.Match[str] | None = None
        self._next_at = -1

    def upcoming(self) -> re.Match[str]:
        if self._next is None or self._next_at != self.at:
            self._next = self._take(_NEXT)
            self._next_at = self.at = self._next.start(self._next.lastgroup or 0)
        return self._next

    def peek(self) -> str:
        upcoming = self.upcoming()
        return upcoming["symbol"] or upcoming["word"] or ""

    def accept(self, *tokens: str) -> str:
        if (token := self.peek()) not in tokens:
            return ""
        self.budget.spend(15, steps=0)
        self.at += len(token)
        if token == "\n":
            self._read_documents()
        return token

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise Unreadable

    def skip_newlines(self) -> None:
        while self.accept("\n"):
            pass

    def words(self) -> tuple[Word, ...]:
        words = []
        while self.upcoming().lastgroup != "symbol":
            words.append(self.word())
        return tuple(words)

    def redirects(self) -> tuple[Redirect, ...]:
        redirects = []
        while (match := self.upcoming()).lastgroup == "redirect":
            self.budget.spend()
            self.at = match.end()
            self.upcoming()
            start = self.at
            redirects.append(Redirect(match["descriptor"], match["operator"], [self.word()]))
            if match["operator"] in ("<<", "<<-"):
                self._documents.append((redirects[-1], self.text[start : self.at]))
        return tuple(redirects)

    def simple(self) -> Node:
        start = self.at
        assignments: list[Assignment] = []
        arrays: list[Assignment] = []
        words: list[Word] = []
        redirects: list[Redirect] = []
        while (kind := (match := self.upcoming()).lastgroup) != "symbol":
            if kind == "redirect":
                redirects += self.redirects()
            elif kind == "assignment" and not words:
                assignments.append(self._assignment(match))
            elif kind == "assignment" and isinstance(words[0], str) and words[0] in DECLARATIONS:
                words.append(self._declared(match, arrays))
            else:
                words.append(self.word())
        if self.at == start:
            raise Unreadable
        source = self.text[start : self.at] if words and words[0] in ("eval", "source", ".") else ""
        command = Simple(tuple(assignments), tuple(words), tuple(redirects), source)
        if not arrays:
            return command
        # `local A=(x)` is read as `local A; A=(x)`, which holds if no other name is declared with it.
        if sum(not (isinstance(word, str) and word.startswith("-")) for word in words) > 2:
            arrays = [array._replace(items=((Text(UNKNOWN, quoted=False),),)) for array in arrays]
        return Block((command, Simple(tuple(arrays), ())))

    def _declared(self, match: re.Match[str], arrays: list[Assignment]) -> Word:
        """An argument of `export` and its kin, whose value is not split."""
        start = self.at
        assignment = self._assignment(match)
        if assignment.items is not None or assignment.subscript is not None:
            arrays.append(assignment)
            return assignment.name
        parts = assignment.value
        if _holds(assignment.value, "{"):  # `export A={a,b}` assigns twice
            parts = _unknown(parts)
        return (Text(self.text[start : match.end()], quoted=True), Unsplit(parts))

    def _assignment(self, match: re.Match[str]) -> Assignment:
        self.budget.spend()
        self.at, head = match.end(), match["assignment"]
        subscript = self.subscript() if head.endswith("[") else None
        name, appends = head.rstrip("+=["), "+" in (head if subscript is None else self._take(_EQUALS)[0])
        if not self.text.startswith("(", self.at):
            parts = self.parts(BARE)
            return Assignment(name, appends, subscript, _unknown(parts) if _holds(parts, "~") else parts)
        self.at += 1
        items = list(self.words())
        while self.accept("\n"):
            items += self.words()
        self.expect(")")
        return Assignment(name, appends, subscript, (), tuple(items))

    def _read_documents(self) -> None:
        documents, self._documents = self._documents, []
        for redirect, written in documents:
            delimiter, lines = _QUOTING.sub("", written), []
            while self.at < len(self.text):
                self.budget.spend(10, steps=0)
                end = self.text.find("\n", self.at) + 1 or len(self.text)
                line, self.at = self.text[self.at : end], end
                line = line.lstrip("\t") if redirect.operator == "<<-" else line
                if line.removesuffix("\n") == delimiter:
                    break
                lines.append(line)
            redirect.target[0] = self._document("".join(lines)) if delimiter == written else "".join(lines)

    def _document(self, text: str) -> Word:
        reader = type(self)(text, self.budget, self.depth)
        try:
            parts = reader.parts(DOCUMENT, quoted=True)
        except Unreadable:
            return UNKNOWN
        return parts if reader.at == len(text) else UNKNOWN


def _holds(parts: tuple[Part, ...], special: str) -> bool:
    return any(type(part) is Text and not part.quoted and special in part.text for part in parts)


def _unknown(parts: tuple[Part, ...]) -> tuple[Part, ...]:
    """A value that is not modelled. Its parts are still expanded, for what they run or assign."""
    return (Parameter("", quoted=True, operand=parts),)

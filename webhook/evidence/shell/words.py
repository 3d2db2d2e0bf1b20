"""Splits a script into words and operators."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from webhook.model.env import UNKNOWN, Budget


class Unreadable(Exception):
    """The script has an open quote or bracket, or nests too deep."""


class Part(NamedTuple):
    """A piece of a word: plain text, or what stands inside `${...}` or `$((...))`."""

    kind: Literal["text", "parameter", "arithmetic"]
    text: str
    quoted: bool


class Word(NamedTuple):
    """A word as it is written, and its pieces."""

    raw: str
    parts: list[Part]


Token = Word | str  # a str is an operator

_BETWEEN_WORDS = re.compile(
    r"""(?:[ \t]+|\\\n|\#[^\n]*)
      | (?P<redirect>\d{0,2}(?:<<<|<<-?|>>|[<>]&|>\||[<>])(?!\()|&>>?)
      | (?P<arithmetic>\(\()
      | (?P<operator>\([ \t]{0,9}\)|&&|\|\||;;&?|;&|\|&|[;&|()\n])""",
    re.VERBOSE,
)
_SUBSTITUTION = r"(?P<name>\$(?:[A-Za-z_]\w*+|[0-9@*#?$!-]))|(?P<open>\$[({])|(?P<command>`(?:[^`\\]|\\.)*+`)"
_UNQUOTED = re.compile(
    r"""(?P<text>[^ \t\n;&|()<>'"`$\\]+)|\\(?P<escaped>.)|\$?'(?P<single>[^']*+)'|(?P<quote>")|(?P<process>[<>]\()|"""
    + _SUBSTITUTION
    + r"|(?P<lone>[$\\])",
    re.DOTALL | re.ASCII,
)
_QUOTED = re.compile(
    r"""(?P<text>[^"`$\\]+)|\\(?P<escaped>["`$\\\n])|(?P<quote>")|""" + _SUBSTITUTION + r"|(?P<lone>[$\\])",
    re.DOTALL | re.ASCII,
)
_BRACKETS = re.compile(r"""\\.|'[^']*+'|"(?:[^"\\]|\\.)*+"|[(){}'"]""", re.DOTALL)


def tokenize(script: str, budget: Budget) -> Iterator[Token]:
    """Words and operators, without comments, redirections and here-documents."""
    budget.spend(len(script))
    position, redirect = 0, ""
    here_documents: list[str] = []
    while position < len(script):
        if between := _BETWEEN_WORDS.match(script, position):
            budget.spend(steps=bool(between.lastgroup))
            position, redirect = between.end(), between["redirect"] or redirect
            if between["operator"] == "\n":
                position = _skip_here_documents(script, position, here_documents, budget)
            if between["operator"]:
                yield "()" if between[0][0] + between[0][-1] == "()" else between[0]
            elif between["arithmetic"]:
                position = _closing(script, between.start() + 1, "()", budget)
                yield Word("((", [Part("text", "((", quoted=True)])
            budget.spend(10, steps=0)
            continue
        parts, end = read_word(script, position, budget)
        if redirect.endswith(("<<", "<<-")) and redirect != "<<<":
            here_documents.append("".join(part.text for part in parts))
        elif not redirect:
            yield Word(script[position:end], parts)
        position, redirect = end, ""


def read_word(script: str, start: int, budget: Budget) -> tuple[list[Part], int]:
    """The pieces of the word that begins at `start`, and where it ends."""
    parts: list[Part] = []
    position, quoted = start, False
    while match := (_QUOTED if quoted else _UNQUOTED).match(script, position):
        budget.spend()
        kind, position = match.lastgroup or "", match.end()
        if kind == "quote":
            quoted = not quoted
            parts.append(Part("text", "", quoted=True))
        elif kind == "name":
            parts.append(Part("parameter", match[0][1:], quoted))
        elif match[0] == "${":
            position = _closing(script, position, "{}", budget)
            parts.append(Part("parameter", script[match.end() : position - 1], quoted))
        elif match[0] == "$(" and script.startswith("(", position):
            position = _closing(script, position, "()", budget)
            parts.append(Part("arithmetic", script[match.end() + 1 : position - 2], quoted))
        elif kind in ("open", "process", "command"):
            position = position if kind == "command" else _closing(script, position, "()", budget)
            parts.append(Part("text", UNKNOWN, quoted))
        elif match[0] != "\\\n":
            parts.append(Part("text", match[kind], quoted or kind in ("single", "escaped")))
    if quoted or position == start or script.startswith(("'", "`"), position):
        raise Unreadable
    return parts, position


def _closing(script: str, position: int, brackets: str, budget: Budget) -> int:
    depth = 1
    for match in _BRACKETS.finditer(script, position):
        budget.spend()
        if match[0] in ("'", '"'):
            break
        depth += (match[0] == brackets[0]) - (match[0] == brackets[1])
        if not depth:
            return match.end()
    raise Unreadable


def _skip_here_documents(script: str, position: int, delimiters: list[str], budget: Budget) -> int:
    while delimiters and position < len(script):
        budget.spend()
        end = script.find("\n", position) + 1 or len(script)
        if script[position:end].strip("\t\n") == delimiters[0]:
            del delimiters[0]
        position = end
    return position

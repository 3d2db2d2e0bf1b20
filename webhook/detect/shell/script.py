"""Follows a script from top to bottom, and yields each command that it may run."""

import re
from collections import ChainMap
from collections.abc import Iterable, Iterator
from itertools import chain, takewhile
from typing import NamedTuple

from webhook.detect.env import UNKNOWN, Budget, Env
from webhook.detect.shell.variables import Variables
from webhook.detect.shell.words import Token, Unreadable, Word, tokenize

MAX_DEPTH = 8  # of functions, `eval` and shells inside shells

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*+)(\+?)=", re.ASCII)
_OPENERS = frozenset({"if", "while", "until", "for", "select", "case", "{"})
_KEYWORDS = _OPENERS | {"then", "do", "!", "else", "elif", "fi", "done", "esac", "}"}
_TESTS = frozenset({"if", "case", "[", "[[", "test"})
# Sourcing these sets up an interpreter or a toolkit, and leaves a job's addresses alone.
_TOOL_SETUP = re.compile(r"activate|conda|mamba|bashrc|profile|set_?env\.sh|setvars\.sh")


class Command(NamedTuple):
    """A program about to run. `env` is a live view: read it before asking for the next command."""

    argv: list[str]
    env: Env
    is_certain: bool = True  # False once a test may have sent this pod another way


class Script:
    """One shell process."""

    def __init__(self, variables: Variables, budget: Budget) -> None:
        self._variables = variables
        self._budget = budget
        self._functions: dict[str, list[Token]] = {}
        self._blocks: list[str] = []
        self._has_tested = False
        self._may_have_failed = False

    def run(self, text: str, depth: int) -> Iterator[Command]:
        return self._follow(tokenize(text, self._budget), depth)

    def _follow(self, source: Iterable[Token], depth: int) -> Iterator[Command]:
        if depth > MAX_DEPTH:
            raise Unreadable
        words: list[Word] = []
        tokens = chain(source, [";"])
        for token in tokens:
            if isinstance(token, Word):
                if token.raw == "{" and len(words) == 2 and words[0].raw == "function":
                    self._define(words[1].raw, chain([token], tokens))
                    words = []
                elif not words and token.raw in _KEYWORDS and self._keyword(token.raw):
                    continue
                else:
                    words.append(token)
            elif token == "(" and words and words[-1].raw.endswith("="):
                self._assign_array(words.pop(), tokens)
            elif token == "(" and words and (len(words) == 1 or words[0].raw == "function") and words[0].raw != "for":
                self._define(words[-1].raw, tokens)
                words = []
            else:
                yield from self._command(words, depth)
                self._operator(token, ends_command=bool(words))
                words = []

    def _keyword(self, keyword: str) -> bool:
        """Open or close a block. True if a command may follow directly."""
        self._has_tested |= keyword in _TESTS
        if keyword in _OPENERS:
            self._open(keyword)
        elif keyword not in ("then", "do", "!") and self._blocks:
            self._close()
            if keyword in ("else", "elif"):
                self._open("if")
        return keyword not in ("for", "select", "case")

    def _operator(self, operator: str, *, ends_command: bool) -> None:
        if operator == "\n" and not ends_command:
            return
        if self._blocks[-1:] == ["&&"] and operator not in ("&&", "|", "("):
            self._close()
        innermost = self._blocks[-1] if self._blocks else ""
        if operator == "(":
            self._open("(")
        elif operator == "||" or (operator == "&&" and innermost != "&&" and self._may_have_failed):
            self._open("&&")
        elif (operator, innermost) == (")", "("):
            self._close()
        elif operator in (";;", ";;&", ";&") and innermost == "case":
            self._close()
            self._open("case")

    def _open(self, block: str) -> None:
        self._blocks.append(block)
        self._variables.enter_branch()

    def _close(self) -> None:
        self._blocks.pop()
        self._variables.leave_branch()

    def _define(self, name: str, tokens: Iterator[Token]) -> None:
        body: list[Token] = []
        depth = 0
        for token in tokens:
            brace = token.raw if isinstance(token, Word) else ""
            depth += (brace == "{") - (brace == "}")
            if brace == "}" and depth <= 0:
                self._functions[name] = body[1:]
                return
            if depth:
                body.append(token)
        raise Unreadable

    def _assign_array(self, word: Word, tokens: Iterator[Token]) -> None:
        items = takewhile(lambda token: token != ")", tokens)
        value = " ".join(self._variables.text(item.parts) for item in items if isinstance(item, Word))
        self._variables.assign(word.raw.rstrip("+="), UNKNOWN if word.raw.endswith("+=") else value)

    def _assignment(self, word: Word) -> tuple[str, str] | None:
        if match := _ASSIGNMENT.match(word.raw):
            return match[1], UNKNOWN if match[2] else self._variables.text(word.parts)[match.end() :]
        return None

    def _command(self, words: list[Word], depth: int) -> Iterator[Command]:
        self._budget.spend(steps=len(words))
        prefix = list(takewhile(lambda word: _ASSIGNMENT.match(word.raw), words))
        words = words[len(prefix) :]
        assignments = filter(None, map(self._assignment, prefix))
        self._may_have_failed = False
        if not words:
            for name, value in assignments:
                self._variables.assign(name, value)
        elif words[0].raw in ("export", "declare", "typeset", "readonly", "local"):
            self._declare(words)
        elif argv := [field for word in words for field in self._variables.fields(word.parts)]:
            self._has_tested |= argv[0] in _TESTS
            if argv[0] in self._functions:
                self._budget.spend(steps=len(self._functions[argv[0]]))
                yield from self._follow(self._functions[argv[0]], depth + 1)
            elif argv[0] == "eval" and UNKNOWN not in argv:
                yield from self.run(" ".join(argv[1:]), depth + 1)
            elif not self._builtin(argv, words):
                self._may_have_failed = argv[0] not in ("cd", "echo")
                yield Command(argv, ChainMap(dict(assignments), self._variables.exported), not self._has_tested)

    def _declare(self, words: list[Word]) -> None:
        exports = words[0].raw == "export" or any(word.raw == "-x" for word in words)
        for word in words[1:]:
            name, equals, value = self._variables.text(word.parts).partition("=")
            if UNKNOWN in name:
                self._variables.forget_all()
            elif equals:
                self._variables.assign(name.rstrip("+"), UNKNOWN if "+" in name else value, export=exports)
            elif exports:
                self._variables.export(name)

    def _builtin(self, argv: list[str], words: list[Word]) -> bool:
        """Apply a command that changes variables. False if it is not one."""
        program, *args = argv
        if program == "unset":
            for name in args:
                self._variables.unset(name)
        elif program in ("read", "for", "select"):
            for name in args if program == "read" else args[:1]:
                self._variables.assign(name, UNKNOWN)
        elif program == "set":
            self._variables.exports_all |= any(arg == "allexport" or (arg[:1] == "-" and "a" in arg) for arg in args)
        elif program in ("source", ".", "eval"):
            if not any(_TOOL_SETUP.search(word.raw) for word in words):
                self._variables.forget_all()
        else:
            return program == "case"
        return True

"""Follows a script from top to bottom, and yields each command that it may run."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, takewhile
from typing import NamedTuple

from webhook.evidence.shell.flow import KEYWORDS, Flow, evaluate_test
from webhook.evidence.shell.variables import Variables
from webhook.evidence.shell.words import Part, Token, Unreadable, Word, tokenize
from webhook.model.env import UNKNOWN, Budget, Env

MAX_DEPTH = 8  # of functions, `eval` and shells inside shells

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*+\+?=", re.ASCII)
# Sourcing these sets up an interpreter or a toolkit, and leaves a job's addresses alone.
_TOOL_SETUP = re.compile(r"activate|conda|mamba|bashrc|profile|set_?env\.sh|setvars\.sh|(bin|cargo)/env\b")


class Command(NamedTuple):
    """A program about to run. `env` is a live view: read it before asking for the next command."""

    argv: list[str]
    env: Env
    is_certain: bool = True  # see `Flow.is_certain`


class Script:
    """One shell process."""

    def __init__(self, variables: Variables, budget: Budget) -> None:
        self._variables = variables
        self._budget = budget
        self._flow = Flow(variables)
        self._functions: dict[str, list[Token]] = {}

    def run(self, text: str, depth: int) -> Iterator[Command]:
        return self._follow(tokenize(text, self._budget), depth)

    def _follow(self, source: Iterable[Token], depth: int) -> Iterator[Command]:
        if depth > MAX_DEPTH:
            raise Unreadable
        words: list[Word] = []
        tokens = chain(source, [";"])
        for token in tokens:
            if not isinstance(token, Word):
                if words and token == "()" and not words[-1].raw.endswith("="):
                    self._define(words[-1].raw, tokens)
                elif words and token in ("(", "()") and words[-1].raw.endswith("="):
                    words[-1] = _array(words[-1], tokens if token == "(" else iter(()))
                    continue
                elif words and words[0].raw == "[[" and words[-1].raw != "]]":
                    words.append(Word(token, [Part("text", UNKNOWN, quoted=True)]))
                    continue
                elif words or token != "\n":
                    if words and not self._flow.is_skipping:
                        yield from self._command(words, depth)
                    self._flow.operator(token)
                words = []
            elif token.raw == "{" and len(words) == 2 and words[0].raw == "function":
                self._define(words[1].raw, chain([token], tokens))
                words = []
            elif not words and token.raw in KEYWORDS:
                self._flow.keyword(token.raw)
                words = [token] if token.raw in ("for", "select", "case") else []
            else:
                words.append(token)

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

    def _command(self, words: list[Word], depth: int) -> Iterator[Command]:
        variables, flow = self._variables, self._flow
        self._budget.spend(steps=len(words))
        prefix = list(takewhile(lambda word: _ASSIGNMENT.match(word.raw), words))
        words = words[len(prefix) :]
        if not words or words[0].raw in ("export", "declare", "typeset", "readonly", "local"):
            exports = bool(words) and (words[0].raw == "export" or any(word.raw == "-x" for word in words))
            for word in words[1:] if words else prefix:
                variables.declare(variables.text(word.parts), export=exports)
            flow.ran(succeeded=None if any("$(" in word.raw or "`" in word.raw for word in prefix) else True)
            return
        program, *args = argv = [field for word in words for field in variables.fields(word.parts)] or [":"]
        if program in self._functions:
            self._budget.spend(steps=len(self._functions[program]))
            with variables.arguments(args):
                yield from self._follow(self._functions[program], depth + 1)
            flow.ran(succeeded=None)
        elif program == "eval" and UNKNOWN not in args:
            yield from self.run(" ".join(args), depth + 1)
        elif program in ("[", "[[", "test", "(("):
            passed = evaluate_test(args if program == "test" else args[:-1])
            flow.is_certain &= passed is not None
            flow.ran(succeeded=passed)
        elif self._builtin(program, args, words):
            flow.ran(succeeded=None if program in ("read", "source", ".") else True)
        else:
            env = dict(variables.text(word.parts).partition("=")[::2] for word in prefix)
            yield Command(argv, variables.exported | env if env else variables.exported, flow.is_certain)
            flow.is_certain &= program != "grep"
            flow.ran(succeeded=None)
        if program in ("exit", "return") or (program == "exec" and args):
            flow.leave(is_sure=program != "return")

    def _builtin(self, program: str, args: list[str], words: list[Word]) -> bool:
        """Apply a command that runs no program of interest. False if it is not one."""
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
            return program in ("case", "cd", "echo", "exit", "return", ":")
        return True


def _array(assignment: Word, tokens: Iterator[Token]) -> Word:
    """`NAME=(a b)` as `NAME=" a b"`, which is enough for the flags that scripts keep in arrays."""
    parts = list(assignment.parts)
    for item in takewhile(lambda token: token != ")", tokens):
        if isinstance(item, Word):
            parts += [Part("text", " ", quoted=True), *item.parts]
    return Word(assignment.raw + "()", parts)

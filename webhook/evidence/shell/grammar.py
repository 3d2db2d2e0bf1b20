"""Reads the structure of a script: lists, pipelines, branches, loops and functions."""

import re

from webhook.evidence.shell import syntax
from webhook.evidence.shell.commands import CommandReader
from webhook.evidence.shell.syntax import Arithmetic, Block, Chain, Node, Not, Parameter, Text, Word
from webhook.evidence.shell.words import PATTERN, Unreadable
from webhook.model.env import UNKNOWN

_CLOSERS = frozenset({"then", "elif", "else", "fi", "do", "done", "esac", "}", ")", ";;", ";&", ";;&"})
_OPENERS = frozenset({"(", "{", "[[", "if", "while", "until", "for", "select", "case", "function", "coproc"})
_DEFINITION = re.compile(r"([\w.:-]++)[ \t]*+\([ \t]*+\)")
_FUNCTION_NAME = re.compile(r"[ \t]*+([\w.:-]++)(?:[ \t]*+\([ \t]*+\))?")
_TIME_OPTION = re.compile(r"(?:[ \t]++-p\b)?")
_ANYTHING = (Text(UNKNOWN, quoted=False),)


class Parser(CommandReader):
    """Bash's grammar, of which dash's is a part."""

    def block(self, closer: str) -> Block:
        block = self._list()
        if closer:
            self.expect(closer)
        elif self.at < len(self.text):
            raise Unreadable
        return block

    def _list(self) -> Block:
        nodes: list[Node] = []
        self.skip_newlines()
        while self.peek() not in _CLOSERS and self.at < len(self.text):
            node = self._chain()
            separator = self.accept(";", "&", "\n")
            nodes.append(syntax.Subshell(node) if separator == "&" else node)
            if not separator:
                break
            self.skip_newlines()
        return Block(tuple(nodes))

    def _chain(self) -> Node:
        links = [("&&", self._pipeline())]
        while operator := self.accept("&&", "||"):
            self.skip_newlines()
            links.append((operator, self._pipeline()))
        return Chain(tuple(links)) if links[1:] else links[0][1]

    def _pipeline(self) -> Node:
        is_negated = False
        while keyword := self.accept("!", "time"):
            is_negated ^= keyword == "!"
            self._take(_TIME_OPTION)
        nodes = [self._command()]
        while self.accept("|", "|&"):
            self.skip_newlines()
            nodes.append(self._command())
        node = syntax.Pipeline(tuple(nodes)) if nodes[1:] else nodes[0]
        return Not(node) if is_negated else node

    def _command(self) -> Node:
        self.budget.spend()
        if (keyword := self.peek()) not in _OPENERS and not _DEFINITION.match(self.text, self.at):
            return self.simple()
        with self.nested():
            if keyword == "function" or keyword not in _OPENERS:
                self.accept("function")
                name = self._take(_FUNCTION_NAME)[1]
                self.skip_newlines()
                return syntax.Function(name, self._command())
            self.expect(keyword)
            node = self._compound(keyword)
        return syntax.Redirected(node, redirects) if (redirects := self.redirects()) else node

    def _compound(self, keyword: str) -> Node:
        match keyword:
            case "(":
                if self.text.startswith("(", self.at):
                    self.at += 1
                    if (expression := self.arithmetic()) is not None:
                        return Arithmetic(expression)
                    self.at -= 1
                return syntax.Subshell(self.block(")"))
            case "{":
                return self.block("}")
            case "[[":
                return self._tests("]]")
            case "if":
                return self._if()
            case "while" | "until":
                condition = self.block("do")
                return syntax.While(condition if keyword == "while" else Not(condition), self.block("done"))
            case "for" | "select":
                return self._counting_for() if self.accept("(") else self._for(is_menu=keyword == "select")
            case "case":
                return self._case()
        raise Unreadable

    def _if(self) -> Node:
        clauses = [(self.block("then"), self._list())]
        while self.accept("elif"):
            clauses.append((self.block("then"), self._list()))
        self.accept("else")
        return syntax.If(tuple(clauses), self.block("fi"))

    def _for(self, *, is_menu: bool) -> Node:
        if not isinstance(name := self.word(), str):
            raise Unreadable
        self.skip_newlines()
        words = self.words() if self.accept("in") else ((Parameter("@", quoted=True),),)
        return syntax.For(name, (_ANYTHING,) if is_menu else words, self._loop_body())

    def _counting_for(self) -> Node:
        """The three clauses are read as one sum, whose result and counter are unknown."""
        self.skip("(")
        if (clauses := self.arithmetic()) is None:
            raise Unreadable
        return syntax.While(Arithmetic(clauses), self._loop_body())

    def _loop_body(self) -> Node:
        self.accept(";")
        self.skip_newlines()
        self.expect("do")
        return self.block("done")

    def _case(self) -> Node:
        self.upcoming()
        subject, arms = self.word(), []
        self.skip_newlines()
        self.expect("in")
        self.skip_newlines()
        while not self.accept("esac"):
            self.accept("(")
            patterns = list(self.words())
            while self.accept("|"):
                patterns += self.words()
            self.expect(")")
            arms.append((tuple(patterns), self._list(), self.accept(";;", ";&", ";;&") or ";;"))
            self.skip_newlines()
        return syntax.Case(subject, tuple(arms))

    def _tests(self, closer: str) -> Node:
        """The inside of `[[ ... ]]`, where `&&` binds tighter than `||`."""
        alternatives = [[self._test()]]
        while operator := self.accept("&&", "||"):
            alternatives += [[]] if operator == "||" else []
            alternatives[-1].append(self._test())
        self.skip_newlines()
        self.expect(closer)
        first, *rest = (Chain(tuple(("&&", test) for test in tests)) for tests in alternatives)
        return Chain((("&&", first), *(("||", chain) for chain in rest)))

    def _test(self) -> Node:
        self.budget.spend()
        self.skip_newlines()
        if opener := self.accept("!", "("):
            with self.nested():
                return Not(self._test()) if opener == "!" else self._tests(")")
        words: list[Word] = []
        while self.peek() != "]]":
            match = self.upcoming()
            if len(words) == 2 and words[1] in ("=~", "==", "=", "!="):
                words.append(self.parts(PATTERN))
            elif match.lastgroup == "symbol":
                break
            elif match.lastgroup == "redirect" or self.text.startswith("=~", self.at):
                words.append(match["redirect"] or "=~")
                self.skip(match["redirect"] or "=~")
            else:
                words.append(self.word())
        return syntax.Comparison(tuple(words))

"""Follows branches and loops. Where it cannot tell which way a script goes, it goes both ways."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce

from webhook.evidence.shell import syntax
from webhook.evidence.shell.builtins import Status
from webhook.evidence.shell.conditions import compare
from webhook.evidence.shell.expansion import MAX_DEPTH, Expander
from webhook.evidence.shell.outcomes import Command, Jump, Outcome
from webhook.evidence.shell.patterns import matches
from webhook.evidence.shell.syntax import Node
from webhook.evidence.shell.variables import State, are_counted, merge
from webhook.evidence.shell.words import Unreadable
from webhook.model.env import UNKNOWN

_MAX_UNROLLED = 8
_NO_WORK = ("true", "false")


class Flow(Expander):
    """The part of a shell that follows compound commands."""

    commands: list[Command]
    jumps: list[Jump]
    loops = 0
    is_certain = True  # until a test that cannot be decided may have sent this pod another way
    is_undecided = False  # the last status is such a test's, and not that of a command which may merely fail

    @abstractmethod
    def run_leaf(self, node: syntax.Simple | syntax.Pipeline | syntax.Redirected | syntax.Function) -> Outcome: ...

    @abstractmethod
    def report(self, argv: list[str]) -> None: ...

    def ended(self, status: Status, *, is_test: bool = False) -> Outcome:
        self.is_undecided = is_test and status is None
        return Outcome(None if status is False else self.state, None if status else self.state)

    def tested(self, status: Status) -> Outcome:
        return self.ended(status, is_test=True)

    @contextmanager
    def branch(self, *, is_fork: bool, idle: tuple[str, ...] = _NO_WORK) -> Iterator[None]:
        """A fork may part the roles of a job, unless it starts nothing, as in `[ -d /data ] || exit`."""
        was_certain, commands, jumps = self.is_certain, len(self.commands), len(self.jumps)
        self.is_certain &= not is_fork
        yield
        self.is_undecided |= is_fork
        if len(self.jumps) == jumps and all(each.argv[0] in idle for each in self.commands[commands:]):
            self.is_certain = was_certain

    def run(self, node: Node, state: State | None) -> Outcome:
        if state is None:
            return Outcome()
        if self.depth > MAX_DEPTH:
            raise Unreadable
        state.budget.spend()
        self.state = state.copy()
        self.depth += 1
        outcome = self._run(node)
        self.depth -= 1
        return outcome

    def run_apart(self, node: Node, state: State) -> None:
        """In a subshell, which leaves `state` as it was."""
        jumps, loops = self.jumps, self.loops
        self.jumps, self.loops = [], 0
        try:
            self.run(node, state)
        finally:
            self.state, self.jumps, self.loops = state, jumps, loops

    def landed(self, kind: str, level: int, since: int) -> Outcome:
        """Take the jumps that end here."""
        recent = self.jumps[since:]
        self.state.budget.spend(10 * len(recent))
        self.jumps[since:] = [jump for jump in recent if jump[:2] != (kind, level)]
        return reduce(Outcome.__or__, (jump.outcome for jump in recent if jump[:2] == (kind, level)), Outcome())

    def call(self, body: Node, args: list[str]) -> Outcome:
        state, since, loops = self.state, len(self.jumps), self.loops
        arguments, level = state.arguments, len(state.frames) + 1
        state.arguments, state.frames, self.loops = tuple(args), (*state.frames, {}), 0
        outcome = self.run(body, state)
        outcome |= self.landed("return", level, since)
        self.loops = loops

        def returned(state: State) -> State:
            state = state.copy()
            frame, state.frames, state.arguments = state.frames[-1], state.frames[:-1], arguments
            for name, variable in frame.items():
                state.put(name, variable)
            return state

        return Outcome(*(state and returned(state) for state in outcome))

    def _run(self, node: Node) -> Outcome:
        match node:
            case syntax.Simple() | syntax.Pipeline() | syntax.Redirected() | syntax.Function():
                return self.run_leaf(node)
            case syntax.Block():
                return self._block(node)
            case syntax.Chain():
                return self._chain(node)
            case syntax.If():
                return self._if(node)
            case syntax.Not():
                passed, failed = self.run(node.body, self.state)
                return Outcome(failed, passed)
            case syntax.Subshell():
                self.run_apart(node.body, self.state)
                return self.ended(None, is_test=self.is_undecided)
            case syntax.Case():
                return self._case(node)
            case syntax.For():
                return self._for(node)
            case syntax.While():
                return self._loop(lambda state: self.run(node.condition, state), node.body)
            case _:
                return self._test(node)

    def _test(self, node: syntax.Arithmetic | syntax.Comparison) -> Outcome:
        before = self.state.copy()
        if isinstance(node, syntax.Comparison):
            status = compare(node.words, self)
        else:
            number = self.calculate(node.expression)
            status = None if number is None else bool(number)
        if self.is_bash:
            return self.tested(status)
        self.state = merge(before, self.state) or before  # dash has neither, and carries on
        return self.tested(None)

    def _block(self, node: syntax.Block) -> Outcome:
        outcome = self.ended(status=True)
        for inner in node.nodes:
            if (state := outcome.either()) is None:
                break
            outcome = self.run(inner, state)
        return outcome

    def _chain(self, node: syntax.Chain) -> Outcome:
        outcome = self.ended(status=True)
        for operator, inner in node.links:
            (passed, failed), commands, jumps = outcome, len(self.commands), len(self.jumps)
            with self.branch(is_fork=all(outcome) and self.is_undecided):
                taken = self.run(inner, passed if operator == "&&" else failed)
            # Any command forks if it leaves for good: `./is-head && exec ./head.sh` does, `download || exit` does not.
            has_returned = operator == "&&" and any(jump.kind == "return" for jump in self.jumps[jumps:])
            if all(outcome) and not any(taken) and (has_returned or len(self.commands) > commands):
                self.is_certain = False
            outcome = taken | (Outcome(None, failed) if operator == "&&" else Outcome(passed, None))
        return outcome

    def _if(self, node: syntax.If) -> Outcome:
        outcome, is_fork = Outcome(), False
        rest: State | None = self.state
        for condition, body in node.clauses:
            with self.branch(is_fork=is_fork):
                passed, rest = self.run(condition, rest)
            is_fork |= bool(passed and rest)
            with self.branch(is_fork=is_fork):
                outcome |= self.run(body, passed)
        with self.branch(is_fork=is_fork):
            return outcome | self.run(node.otherwise, rest)

    def _case(self, node: syntax.Case) -> Outcome:
        subject, outcome, is_fork = self.text(node.subject), Outcome(), False
        rest: State | None = self.state
        falling: State | None = None
        for words, body, terminator in node.arms:
            for word in words:
                if rest:
                    self.state = rest.copy()
                    passed, rest = self.tested(matches(subject, self.pattern(word), rest.budget))
                    falling, is_fork = merge(falling, passed), is_fork or self.is_undecided
            with self.branch(is_fork=is_fork):
                after = self.run(body, falling).either()
            falling = after if terminator == ";&" else None
            if terminator == ";;&":
                rest = merge(rest, after)
            elif terminator == ";;":
                outcome |= Outcome(after, after)
        rest = merge(rest, falling)
        return outcome | Outcome(rest, rest)

    def _for(self, node: syntax.For) -> Outcome:
        words = self.fields(node.words)
        self.report(["for", *words])

        def enter(state: State, word: str) -> State:
            state = state.copy()
            state.assign(node.name, word)
            return state

        if self.loops or len(words) > _MAX_UNROLLED or not are_counted(words):
            return self._loop(lambda state: Outcome(enter(state, UNKNOWN), state), node.body)
        since = len(self.jumps)
        state: State | None = self.state
        for word in words:
            state = state and self._round(node.body, enter(state, word))
        state = merge(state, self.landed("break", self.loops + 1, since).either())
        return Outcome(state, state)

    def _round(self, body: Node, state: State | None) -> State | None:
        since = len(self.jumps)
        self.loops += 1
        after = self.run(body, state).either()
        self.loops -= 1
        return merge(after, self.landed("continue", self.loops + 1, since).either())

    def _loop(self, condition: Callable[[State], Outcome], body: Node) -> Outcome:
        """Go round until the state at the top holds for every round. Only that last pass counts."""
        top, commands, jumps = self.state, len(self.commands), len(self.jumps)
        while True:
            loops, self.loops = self.loops, 0  # a `break` in the condition is not modelled
            self.is_undecided = False
            inside, after = condition(top)
            self.loops = loops
            with self.branch(is_fork=self.is_undecided, idle=(*_NO_WORK, "sleep")):  # a loop that only waits
                wider = merge(top, self._round(body, inside)) or top
            if wider.is_same(top):
                after = merge(after, self.landed("break", self.loops + 1, jumps).either())
                return Outcome(after, after)
            top = wider
            del self.commands[commands:], self.jumps[jumps:]

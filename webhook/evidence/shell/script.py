"""Follows a script from top to bottom, and lists each command that it may run."""

from webhook.evidence.shell import filters, syntax
from webhook.evidence.shell.assignments import assign, restored
from webhook.evidence.shell.builtins import BUILTINS, NOT_IN_DASH, set_options
from webhook.evidence.shell.cache import parse
from webhook.evidence.shell.commands import DECLARATIONS
from webhook.evidence.shell.conditions import is_display, test
from webhook.evidence.shell.flow import Flow
from webhook.evidence.shell.indirect import allow_for_trap, evaluate, run_unseen, source
from webhook.evidence.shell.outcomes import Command, Jump, Outcome
from webhook.evidence.shell.redirections import Streams, redirect
from webhook.evidence.shell.syntax import Node, Parameter, Redirect, Simple, Substitution
from webhook.evidence.shell.variables import ANY_WORDS, BLANKS, State, Variable, are_counted
from webhook.evidence.shell.words import Unreadable
from webhook.model.env import UNKNOWN, Budget

__all__ = ["Command", "Script"]

_CONTROL = frozenset({"[", "test", "eval", "source", ".", "trap", "exit", "return", "break", "continue"})
# In a POSIX shell, an assignment before one of these outlasts it.
_SPECIAL = _CONTROL - {"[", "test"} | {":", "exec", "export", "readonly", "local", "set", "shift", "unset", "times"}


class Script(Flow):
    """One shell process."""

    def __init__(self, command: Command, shell: str, hostname: str, budget: Budget, *, has_hidden: bool) -> None:
        budget.spend(10 * len(command.env))
        variables = {"HOSTNAME": Variable(hostname)}
        variables |= {name: Variable(value, is_exported=True) for name, value in command.env.items()}
        variables["IFS"] = Variable("" if shell == "zsh" else BLANKS)  # zsh does not split variables
        is_after_source = command.is_after_source or "BASH_ENV" in command.env
        self.state = State(budget, variables, has_hidden, is_after_source=is_after_source)
        self.is_bash, self.is_certain = shell == "bash", command.is_certain
        self.commands, self.jumps = [], []
        self._shell, self._hostname, self._budget = shell, hostname, budget
        self._is_substituted = command.is_substituted
        self._piped = UNKNOWN  # the input of the next simple command, and then its output
        self._substitutions = 0
        self._written: list[str] = []
        self._traps: list[Node] = []
        self._definitions: dict[int, syntax.Function] = {}  # on any path, by identity

    def follow(self, text: str, options: list[str], arguments: list[str]) -> list[Command]:
        """`arguments` begin with `$0`."""
        self.own_name = arguments[0] if arguments else UNKNOWN
        set_options(self, ["set", *options, "--", *(arguments[1:] if are_counted(arguments[:1]) else ANY_WORDS)])
        self.run(parse(text, self._budget), self.state)
        return self.commands

    def report(self, argv: list[str], streams: Streams = Streams()) -> None:  # noqa: B008 - it is immutable
        state, text = self.state, "" if streams.text in (None, UNKNOWN) else streams.text or ""
        is_certain = self.is_certain and not state.is_after_source
        context = self._is_substituted, state.is_after_source, streams.inputs, text, state.has_hidden or state.is_lost
        self.commands.append(Command(argv, state.env(), is_certain, *context))

    def substitute(self, substitution: Substitution) -> str:
        before = self._is_substituted, self.is_certain, self.depth, self._piped
        nodes = substitution.body.nodes
        self._is_substituted, self._piped = True, UNKNOWN
        self._substitutions += 1
        try:
            self.run_apart(substitution.body, self.state)
            is_idiom = len(nodes) == 1 and isinstance(nodes[0], Simple | syntax.Pipeline)
            printed = self._piped if is_idiom else UNKNOWN
        except Unreadable:
            printed = UNKNOWN
        self._is_substituted, self.is_certain, self.depth, self._piped = before
        text = printed.rstrip("\n" + UNKNOWN)
        return f"/dev/fd/{UNKNOWN}" if substitution.is_file else text + UNKNOWN * (UNKNOWN in printed[len(text) :])

    def run_leaf(self, node: Simple | syntax.Pipeline | syntax.Redirected | syntax.Function) -> Outcome:
        self._piped = UNKNOWN
        if isinstance(node, Simple):
            return self._simple(node, UNKNOWN, is_read=self._is_substituted)
        if isinstance(node, syntax.Pipeline):
            return self._pipeline(node)
        if isinstance(node, syntax.Function):
            self._budget.spend(len(self.state.functions))
            self.state.functions = {**self.state.functions, node.name: node.body}
            self._definitions[id(node)] = node
            self._allow_for_traps()
            return self.ended(status=True)
        streams = self._redirect(node.redirects)
        if streams.inputs or streams.text not in (None, UNKNOWN):
            self.report([":"], streams)
        failure = Outcome(None, self.state if streams.may_fail else None)
        return self.run(node.body, self.state) | failure

    def _pipeline(self, node: syntax.Pipeline) -> Outcome:
        state, jumps, loops, piped = self.state, self.jumps, self.loops, UNKNOWN
        last = Outcome()
        for inner in node.nodes:
            self.state, self.jumps, self.loops = state.copy(), [], 0
            self._budget.spend()
            last = self._simple(inner, piped, is_read=True) if isinstance(inner, Simple) else self.run(inner, state)
            piped = self._piped if isinstance(inner, Simple) else UNKNOWN
        self.state, self.jumps, self.loops, self._piped = state, jumps, loops, piped
        outcome = self.ended(None, is_test=self.is_undecided and not is_display(node))
        return outcome | last if self._shell == "zsh" else outcome  # zsh runs the last one itself

    def _redirect(self, redirects: tuple[Redirect, ...]) -> Streams:
        streams = redirect(self, redirects)
        self._written += streams.outputs
        return streams

    def _allow_for_traps(self) -> None:
        traps, self._traps = self._traps, []
        for handler in traps:
            allow_for_trap(self, handler)
        self._traps = traps

    def _simple(self, node: Simple, piped: str, *, is_read: bool) -> Outcome:
        """`is_read` says that something reads its output."""
        substitutions = self._substitutions
        argv = self.fields(node.words)
        streams = self._redirect(node.redirects) if node.redirects else Streams(text=piped)
        streams = streams if streams.text is not None else streams._replace(text=piped)
        failure = Outcome(None, self.state.copy() if streams.may_fail else None)
        hidden = {each.name: self.state.variables.get(each.name) for each in node.assignments}
        may_stay = False
        for assignment in node.assignments:
            may_stay |= assign(self, assignment)
            if argv:
                self.state.mark(assignment.name, is_exported=True)
        if not argv:
            if streams.inputs:  # `$(< file)`
                self.report([":"], streams)
            self._piped = UNKNOWN
            return self.ended(True if substitutions == self._substitutions else None) | failure
        given = {name: self.state.variables[name] for name in hidden}
        is_function = argv[0] in self.state.functions
        outcome = self._dispatch(argv, node, streams)
        self._piped = UNKNOWN
        if is_read and not (is_function or streams.is_diverted or self.state.is_lost):
            self._budget.spend(len(streams.text or ""), steps=0)
            self._piped = filters.output(argv, streams.text or "", self._hostname, self._budget)
        if hidden:
            # An unknown command may be no command at all, which makes these plain assignments.
            may_stay |= not argv[0].strip(UNKNOWN) or (not self.is_bash and (is_function or argv[0] in _SPECIAL))
            outcome = Outcome(*(state and restored(state, hidden, {} if may_stay else given) for state in outcome))
        return outcome | failure if streams.may_fail else outcome

    def _dispatch(self, argv: list[str], node: Simple, streams: Streams) -> Outcome:
        state = self.state
        if body := state.functions.get(argv[0]):
            return self.call(body, argv[1:])
        if argv[0] in state.functions:
            return self._call_any(argv, streams)
        if "/" not in argv[0] and UNKNOWN in argv[0]:
            self.report(argv, streams)
            if not self._is_program_of_the_image(node.words[0], argv):
                run_unseen(self.state)
            return self.ended(None)
        if argv[0] in ("command", "builtin") and argv[1:] and argv[1] not in ("-v", "-V"):
            if argv[1].startswith(("-", UNKNOWN, "command", "builtin")) or (argv[0] == "builtin" and not self.is_bash):
                run_unseen(self.state)
            argv = argv[1:]
        return self._run_known(argv, node, streams)

    def _call_any(self, argv: list[str], streams: Streams) -> Outcome:
        """A name that is a function on some paths only, or not the same one on all."""
        self.report(argv, streams)
        run_unseen(self.state)
        state, outcome = self.state, self.ended(None)
        self._budget.spend(len(self._definitions))
        for function in [each for each in self._definitions.values() if each.name == argv[0]]:
            self.state = state.copy()
            outcome |= self.call(function.body, argv[1:])
        return outcome

    def _run_known(self, argv: list[str], node: Simple, streams: Streams) -> Outcome:
        """A builtin, or a program that is known by name."""
        program = argv[0]
        if program in _CONTROL:
            return self._control(argv, node)
        is_printed = self._is_substituted and program in ("echo", "printf")
        if program not in BUILTINS or program in ("true", "false") or streams.inputs or is_printed:
            if argv != ["exec"] or streams.inputs:
                self.report(argv, streams)
        elif program == "read" and streams.text != UNKNOWN:
            self.report(argv, streams)
        if program in DECLARATIONS and node.words[0] != program:  # shells differ on how they split its arguments
            run_unseen(self.state)
        elif program in NOT_IN_DASH and not self.is_bash:
            self.perhaps(lambda: BUILTINS[program](self, argv, UNKNOWN))
        elif program in BUILTINS:
            self._budget.spend(steps=(len(argv) - 1) * (program != "echo"))
            return self.ended(BUILTINS[program](self, argv, streams.text or ""))
        if program == "exec" and "".join(argv[1:]).strip(UNKNOWN):
            return Outcome()
        return self.ended(None, is_test=program == "grep")

    def _is_program_of_the_image(self, word: syntax.Word, argv: list[str]) -> bool:
        """`$PYTHON t.py`, where the script has not set PYTHON, unless an empty `$SUDO` would uncover a builtin."""
        state, following = self.state, "".join(argv[1:2])
        if following in BUILTINS or following in _CONTROL or following in state.functions:
            return False
        return (
            following == "-m"
            or argv[0].startswith(("python", "pip"))
            or all(
                isinstance(part, Parameter) and part.name.isidentifier() and part.name not in state.variables
                for part in word
            )
        )

    def _control(self, argv: list[str], node: Simple) -> Outcome:
        state = self.state
        match argv:
            case ["test", *args] | ["[", *args, "]"]:
                return self.tested(test(args, is_bash=self.is_bash))
            case ["exit", *_]:
                return Outcome()
            case ["return", *args] if state.frames:
                status = args == ["0"] if args in (["0"], ["1"]) else None
                self.jumps.append(Jump("return", len(state.frames), self.ended(status)))
                return Outcome()
            case ["break" | "continue" as kind, *args]:
                count = {"": 1, "1": 1, "2": 2, "3": 3}.get(" ".join(args))
                if count and count <= self.loops:
                    self.jumps.append(Jump(kind, self.loops + 1 - count, self.ended(status=True)))
                    return Outcome()
                state.is_lost = True
            case ["eval", *args]:
                return evaluate(self, " ".join(args), node.source)
            case ["source" | ".", _, *_]:
                source(self, argv[1:], node.source, self._written)
            case ["trap", *args] if len(args) > 1 and not {"EXIT", "0"}.issuperset(args[1 + (args[0] == "--") :]):
                self._traps.append(parse(args[args[0] == "--"], self._budget))
                self._allow_for_traps()
        return self.ended(None, is_test=argv[0] == "[")

"""Code that is not written where it runs: `eval`, `source` and `trap`."""

import re

from webhook.evidence.shell.cache import parse
from webhook.evidence.shell.flow import Flow
from webhook.evidence.shell.outcomes import Outcome
from webhook.evidence.shell.syntax import Node
from webhook.evidence.shell.variables import ANY_WORDS, BLANKS, State, Variable
from webhook.model.env import UNKNOWN

# Sourcing these sets up an interpreter or a toolkit, and leaves a job's addresses alone.
_TOOL_SETUP = re.compile(r"activate|conda|mamba|bashrc|profile|set_?env\.sh|setvars\.sh|(bin|cargo)/env\b")
_WITNESS = ""  # no script can name this variable, so it changes only when all are forgotten


def run_unseen(state: State) -> None:
    """Allow for code that the script makes up as it runs."""
    state.forget_all()
    state.arguments, state.is_after_source = ANY_WORDS, True


def evaluate(shell: Flow, text: str, written: str) -> Outcome:
    before = shell.state
    if UNKNOWN not in text:
        return shell.run(parse(text, before.budget), before)
    if text.strip(UNKNOWN + BLANKS):
        shell.state = (shell.run(parse(text, before.budget), before).either() or before).copy()
    elif _TOOL_SETUP.search(written):
        return shell.ended(None)
    run_unseen(shell.state)
    return shell.ended(None)


def source(shell: Flow, args: list[str], written: str, outputs: list[str]) -> None:
    """A file that the script has had no hand in is likely to leave its values alone, but that is not sure."""
    state, path = shell.state, args[0]
    name = path.rpartition("/")[2]

    def is_among(texts: list[str]) -> bool:
        state.budget.spend(sum(map(len, texts)) // 8 + 3 * len(texts))
        return any(name in text for text in texts)

    is_made_here = path.startswith(("/dev/", "/proc/")) or is_among(outputs)
    if not is_made_here and _TOOL_SETUP.search(f"{written} {path}"):
        return
    state.budget.spend(10 * len(shell.commands))
    earlier = [each for each in shell.commands if each.argv[0] not in ("source", "for")]
    is_mentioned = is_among([text for each in earlier for text in (*each.argv, each.text)])
    shell.report(["source", *args])
    state.is_after_source = True
    if is_made_here or is_mentioned or UNKNOWN in name:
        run_unseen(state)


def allow_for_trap(shell: Flow, handler: Node) -> None:
    """A handler may run at any time, so whatever it can set stays unknown."""
    state, before = shell.state, (shell.commands, shell.jumps, shell.loops, shell.is_certain)
    shell.commands, shell.jumps, shell.loops = [], [], 0
    variables = {"IFS": Variable(BLANKS), _WITNESS: Variable("")}
    blank = State(state.budget, variables, has_hidden=True, arguments=(UNKNOWN,), functions=state.functions)
    try:
        after = shell.run(handler, blank).either() or blank
    finally:
        shell.state, (shell.commands, shell.jumps, shell.loops, shell.is_certain) = state, before
    state.is_lost |= after.is_lost or after.is_after_source or after.arguments != blank.arguments
    state.is_lost |= after.variables[_WITNESS] != variables[_WITNESS]
    for name, variable in after.variables.items():
        if variable is not variables.get(name):
            state.forget(name)
            state.mark(name, is_guarded=True, is_exported=None)

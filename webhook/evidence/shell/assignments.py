"""`NAME=value`, alone or before a command."""

from webhook.evidence.shell.expansion import Expander
from webhook.evidence.shell.syntax import Assignment
from webhook.evidence.shell.variables import ANY_WORDS, State, Variable
from webhook.model.env import UNKNOWN


def assign(shell: Expander, assignment: Assignment) -> bool:
    """Returns whether expanding the value has set a variable too, as `${NAME:=x}` does."""
    before = shell.state.variables
    name, appends, subscript, word, items = assignment
    value = shell.text(word) if items is None else tuple(shell.fields(items))
    if subscript is not None:
        shell.calculate(subscript)
        value = ANY_WORDS
    elif appends and isinstance(value, str):
        value = shell.state.appended(name, value) if shell.is_bash else UNKNOWN  # dash takes it for a command
    elif appends:
        old = () if shell.state.is_absent(name) else shell.state.get(name)
        value = (*(old if isinstance(old, tuple) else ANY_WORDS), *value)
    shell.state.budget.spend(len(value), steps=0)
    has_set_more = shell.state.variables is not before
    shell.state.assign(name, value)
    return has_set_more


def restored(state: State, hidden: dict[str, Variable | None], given: dict[str, Variable]) -> State:
    """Undo `NAME=value command`. Shells differ on what is left if the command has set NAME too."""
    state = state.copy()
    for name, variable in hidden.items():
        is_untouched = state.variables.get(name) is given.get(name)
        if is_untouched:
            state.put(name, variable)
        else:
            state.forget(name)
            state.mark(name, is_exported=bool(variable and variable.is_exported) or None)
    return state

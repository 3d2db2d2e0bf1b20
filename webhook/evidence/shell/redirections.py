"""What a command reads and writes."""

from functools import partial
from typing import NamedTuple

from webhook.evidence.shell.expansion import Expander
from webhook.evidence.shell.syntax import Redirect
from webhook.model.env import UNKNOWN


class Streams(NamedTuple):
    """What a command's redirections do."""

    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    text: str | None = None  # its standard input
    may_fail: bool = False
    is_diverted: bool = False  # its output is not simply its standard output


def redirect(shell: Expander, redirects: tuple[Redirect, ...]) -> Streams:
    streams = Streams()
    for descriptor, operator, [word] in redirects:
        # For a program, a shell may expand this in the child process, where an assignment is lost.
        target, is_input = shell.perhaps(partial(shell.text, word)), descriptor in ("", "0")
        shell.state.budget.spend(len(target) // 8 + len(redirects))
        if descriptor.startswith("{"):
            shell.state.forget(descriptor[1:-1])
        if operator.startswith("<<"):
            streams = streams._replace(text=target + "\n" * (operator == "<<<") if is_input else streams.text)
            continue
        if operator.startswith("<"):
            inputs = (*streams.inputs, target) if operator != "<&" else streams.inputs
            streams = streams._replace(inputs=inputs, text=UNKNOWN)
        else:
            streams = streams._replace(outputs=(*streams.outputs, target))
        is_safe = target == "/dev/null" or (operator.endswith("&") and target in ("1", "2"))
        streams = streams._replace(
            may_fail=streams.may_fail or not is_safe or (operator[0] == "&" and not shell.is_bash),
            is_diverted=streams.is_diverted or (">" in operator and descriptor != "2"),
        )
    return streams

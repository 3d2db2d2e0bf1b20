"""What following a command gives: the programs that it runs, and the states that it leads to."""

from typing import NamedTuple

from webhook.evidence.shell.variables import State, merge
from webhook.model.env import Env


class Command(NamedTuple):
    """A program about to run. `Program` explains most of its fields."""

    argv: list[str]
    env: Env
    is_certain: bool = True
    is_substituted: bool = False
    is_after_source: bool = False
    inputs: tuple[str, ...] = ()
    text: str = ""
    has_hidden: bool = False  # it may get variables that `env` does not list


class Outcome(NamedTuple):
    """The state if a command succeeds, and if it fails: None if it cannot. Both may be the same object."""

    passed: State | None = None
    failed: State | None = None

    def either(self) -> State | None:
        return self.passed if self.passed is self.failed else merge(self.passed, self.failed)

    def __or__(self, other: "Outcome") -> "Outcome":
        return Outcome(merge(self.passed, other.passed), merge(self.failed, other.failed))


class Jump(NamedTuple):
    """A `return`, `break` or `continue` on its way to the function or loop at this level."""

    kind: str
    level: int
    outcome: Outcome

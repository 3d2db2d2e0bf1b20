"""What a shell knows at one point of a script, and what is left of it where two paths meet."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import NamedTuple, Self

from webhook.evidence.shell.syntax import Node
from webhook.model.env import UNKNOWN, Budget, Env


class Loose(str):
    """A word with an unknown part, which may really be no word or several."""

    __slots__ = ()


ANY_WORDS = (Loose(UNKNOWN),)
BLANKS = " \t\n"
NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_SET_BY_THE_SHELL = re.compile(
    r"_|S?RANDOM|SECONDS|EPOCH\w+|LINENO|(OLD)?PWD|E?UID|PPID|GROUPS|SHLVL|SHELLOPTS|OPT(ARG|IND)|REPLY|MAPFILE"
    r"|PIPESTATUS|FUNCNAME|DIRSTACK|HISTCMD|BASH(?!_REMATCH)\w*"
)

Value = str | tuple[str, ...] | None  # a string, an array, or unset


class Variable(NamedTuple):
    """`is_exported` is None where it may be either. A guarded variable does not simply take what it is given."""

    value: Value
    is_exported: bool | None = False
    is_guarded: bool = False

    def forgotten(self) -> "Variable":
        return Variable(ANY_WORDS if isinstance(self.value, tuple) else UNKNOWN, self.is_exported, self.is_guarded)


Variables = Mapping[str, Variable]
Frame = Mapping[str, Variable | None]  # what a function's local variables hide


@dataclass(slots=True)
class State:
    """Its mappings are replaced, never changed, so that a copy is cheap."""

    budget: Budget
    variables: Variables
    has_hidden: bool  # envFrom, or code that cannot be seen, may have set any variable that is not listed
    arguments: tuple[str, ...] = ANY_WORDS
    functions: Mapping[str, Node | None] = field(default_factory=dict)  # None where it is not sure which
    frames: tuple[Frame, ...] = ()
    exports_all: bool | None = False
    is_after_source: bool = False
    is_lost: bool = False  # the shell no longer works as it is modelled, so nothing is known from here on
    _env: Env | None = field(default=None, compare=False)

    def copy(self) -> Self:
        return type(self)(*_FIELDS(self))

    def is_same(self, other: Self) -> bool:
        self.budget.spend(2 * len(self.variables))
        return self == other and _are_same(self.arguments, other.arguments)

    def get(self, name: str) -> Value:
        """A variable that nobody has set is unknown: the image may define it."""
        if self.is_lost or name not in self.variables or _SET_BY_THE_SHELL.fullmatch(name):
            return UNKNOWN
        return self.variables[name].value

    def is_absent(self, name: str) -> bool:
        """Whether only the image could define it."""
        return not (name in self.variables or self.has_hidden or self.is_lost or _SET_BY_THE_SHELL.fullmatch(name))

    def is_guarded(self, name: str) -> bool:
        return name in self.variables and self.variables[name].is_guarded

    def text(self, name: str) -> str:
        value = self.get(name)
        return (item(value, 0) if isinstance(value, tuple) else value) or ""

    def appended(self, name: str, more: str) -> str:
        return more if self.is_absent(name) else self.text(name) + more

    def separators(self) -> str:
        text = BLANKS if self.get("IFS") is None else self.text("IFS")
        return text if len(text) < 10 else UNKNOWN

    def env(self) -> Env:
        if self._env is None:
            self.budget.spend(3 * len(self.variables))
            self._env = {
                name: value if is_exported and isinstance(value, str) else UNKNOWN
                for name, (value, is_exported, _) in self.variables.items()
                if is_exported is not False and value is not None
            }
        if self.is_lost:
            self.budget.spend(3 * len(self.variables))
            return dict.fromkeys(self.variables, UNKNOWN)
        return self._env

    def put(self, name: str, variable: Variable | None) -> None:
        self.budget.spend(len(self.variables) // 8)
        old, variables = self.variables.get(name), dict(self.variables)
        if (old and old.is_exported is not False) or (variable and variable.is_exported is not False):
            self._env = None
        if variable:
            variables[name] = variable
        elif old:
            del variables[name]
        self.variables = variables

    def assign(self, name: str, value: str | tuple[str, ...], *, export: bool = False) -> None:
        old = self.variables.get(name, Variable(None))
        if isinstance(old.value, tuple) and isinstance(value, str):  # this sets an array's first item
            self.budget.spend(len(old.value))
            value = (value, *(ANY_WORDS if item(old.value, 0) == UNKNOWN else old.value[1:]))
        is_exported = export or old.is_exported or (old.is_exported if self.exports_all is False else self.exports_all)
        new = Variable(value, is_exported, old.is_guarded)
        self.put(name, new.forgotten() if old.is_guarded else new)

    def mark(self, name: str, **attributes: bool | None) -> None:
        old = self.variables.get(name, Variable(UNKNOWN))
        if any(getattr(old, key) != value for key, value in attributes.items()):
            self.put(name, old._replace(**attributes))  # type: ignore[arg-type]

    def make_local(self, name: str) -> None:
        old = self.variables.get(name)
        if name not in self.frames[-1]:
            self.budget.spend(len(self.frames[-1]))
            self.frames = (*self.frames[:-1], {**self.frames[-1], name: old})
            self.put(name, (old or Variable(None))._replace(value=UNKNOWN))

    def is_local(self, name: str) -> bool:
        return any(name in frame for frame in self.frames)

    def forget(self, name: str) -> None:
        """Make a variable unknown in every scope. What is no plain name may stand for any variable."""
        if not NAME.fullmatch(name):
            self.forget_all()
            return
        unknown = _either(self.variables.get(name), Variable(ANY_WORDS))
        if self.exports_all is not False:
            unknown = unknown._replace(is_exported=None)
        self.budget.spend(sum(map(len, self.frames)))
        self.frames = tuple({**frame, name: unknown} if name in frame else frame for frame in self.frames)
        self.put(name, unknown)

    def forget_all(self) -> None:
        self.budget.spend(50 * (len(self.variables) + sum(map(len, self.frames))))
        self.variables = {
            name: each if name == "IFS" else each.forgotten()._replace(is_exported=each.is_exported or None)
            for name, each in self.variables.items()
        }
        self.frames = tuple({name: each and each.forgotten() for name, each in frame.items()} for frame in self.frames)
        self.has_hidden, self._env = True, None


_FIELDS = attrgetter(*(each.name for each in fields(State)))


def item(words: tuple[str, ...], index: int) -> str | None:
    if any(isinstance(word, Loose) for word in words[: index + 1]):
        return UNKNOWN
    return words[index] if index < len(words) else None


def are_counted(words: tuple[str, ...] | list[str]) -> bool:
    return Loose not in map(type, words)


def merge(one: State | None, other: State | None) -> State | None:
    """What holds on both paths. None is a path that is never taken."""
    if one is None or other is None or one is other:
        return one or other
    both = one.copy()
    both.budget.spend(len(one.arguments))
    if one.variables is not other.variables:
        both.budget.spend(4 * (len(one.variables) + len(other.variables)))
        both.variables, both._env = _merged(one.variables, other.variables), None  # noqa: SLF001
    if one.functions is not other.functions:
        both.budget.spend(4 * (len(one.functions) + len(other.functions)))
        ours, theirs = one.functions, other.functions
        both.functions = {
            name: body if ours.get(name) is theirs.get(name) else None for name, body in {**ours, **theirs}.items()
        }
    if one.frames is not other.frames:
        both.budget.spend(10 * sum(map(len, one.frames + other.frames)))
        both.frames = tuple(map(_merged_frame, one.frames, other.frames))
    both.arguments = one.arguments if _are_same(one.arguments, other.arguments) else ANY_WORDS
    both.exports_all = one.exports_all if one.exports_all == other.exports_all else None
    both.has_hidden |= other.has_hidden
    both.is_after_source |= other.is_after_source
    both.is_lost |= other.is_lost
    return both


def _merged(one: Variables, other: Variables) -> Variables:
    return {
        name: each if one.get(name) is other.get(name) else _either(one.get(name), other.get(name))
        for name, each in {**one, **other}.items()
    }


def _merged_frame(one: Frame, other: Frame) -> Frame:
    """A variable that is local on one path only may keep what the function gave it."""
    return {
        name: each
        if name in one and name in other and one[name] == other[name]
        else _either(each, Variable(UNKNOWN, None))
        for name, each in {**one, **other}.items()
    }


def _either(one: Variable | None, other: Variable | None) -> Variable:
    one, other = one or Variable(UNKNOWN), other or Variable(UNKNOWN)
    is_array = isinstance(one.value, tuple) or isinstance(other.value, tuple)
    return Variable(
        one.value if _are_same(one.value, other.value) else ANY_WORDS if is_array else UNKNOWN,
        one.is_exported if one.is_exported == other.is_exported else None,
        one.is_guarded or other.is_guarded,
    )


def _are_same(one: Value, other: Value) -> bool:
    if isinstance(one, tuple) and isinstance(other, tuple):
        return one == other and list(map(type, one)) == list(map(type, other))
    return one == other

"""A script's variables, and the expansion of words with them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase

from webhook.evidence.shell.words import Part, read_word
from webhook.model.env import UNKNOWN, Budget, Env

_PARAMETER = re.compile(r"(\w+|[@*])(\[[@*]\])?(?:(:?[-=?+]|##?|%%?)(.*))?", re.DOTALL | re.ASCII)
_NUMBER = re.compile(r"0|[1-9][0-9]{0,9}")
_BLANKS = re.compile(r"[ \t\n]+")
_LONGEST_OPERAND = 200  # of `${NAME:-operand}`; this also bounds their nesting


class Variables:
    """Tracks which values are certain. An assignment that may not have happened leaves its variable unknown."""

    def __init__(self, env: Env, budget: Budget, *, has_hidden: bool) -> None:
        budget.spend(len(env))
        self.exported = dict(env)
        self.exports_all = False
        self._values = dict(env)
        self._budget = budget
        self._has_hidden = has_hidden  # envFrom may hold any variable that is not listed
        self._branches: list[dict[str, str | None]] = []

    def assign(self, name: str, value: str, *, export: bool = False) -> None:
        if self._branches:
            self._branches[-1].setdefault(name, self._values.get(name))
        self._values[name] = value
        if export or self.exports_all or name in self.exported:
            self.exported[name] = value

    def declare(self, assignment: str, *, export: bool) -> None:
        """`NAME=value`, `NAME+=more` or, to export it, `NAME`."""
        name, equals, value = assignment.partition("=")
        if UNKNOWN in name:
            self.forget_all()
        elif name.endswith("+"):
            self.assign(name[:-1], self._parameter(name[:-1] + "-") + value, export=export)
        elif equals or (export and name in self._values):
            self.assign(name, value if equals else self._values[name], export=export)

    @contextmanager
    def arguments(self, args: list[str]) -> Iterator[None]:
        """Set `$@` and `$1` to `$9`, for a script or a function."""
        given = {"@": " ".join(args)} | dict(zip("123456789", args + [""] * 9, strict=False))
        outer = {name: self._values.get(name, UNKNOWN) for name in given}
        self._values |= given
        yield
        self._values |= outer

    def unset(self, name: str) -> None:
        self.assign(name, "")
        if not self._branches:
            self.exported.pop(name, None)

    def forget_all(self) -> None:
        self._budget.spend(10 * len(self._values))
        self._has_hidden = True
        for name in self._values:
            self.assign(name, UNKNOWN)

    def enter_branch(self) -> None:
        self._branches.append({})

    def leave_branch(self) -> None:
        for name, before in self._branches.pop().items():
            self._budget.spend()
            if self._values[name] != before:
                self.assign(name, UNKNOWN)

    def text(self, parts: list[Part]) -> str:
        """A word as one string, as in an assignment."""
        return "".join(map(self._value, parts))

    def fields(self, parts: list[Part]) -> list[str]:
        """A word as arguments: unquoted variables, and arrays, split at blanks."""
        fields: list[list[str]] = [[]]
        for part in parts:
            value = self._value(part)
            if part.kind == "text" or (part.quoted and not part.text.endswith(("@", "[@]"))):
                fields[-1].append(value)
                continue
            first, *rest = _BLANKS.split(value)
            self._budget.spend(steps=len(rest))
            fields[-1] += filter(None, [first])
            fields += ([piece] if piece else [] for piece in rest)
        is_array = any(part.kind == "parameter" and part.text.endswith(("@", "[@]")) for part in parts)
        return ["".join(field) for field in fields if (any(field) if is_array else field)]

    def _value(self, part: Part) -> str:
        if part.kind == "text":
            return part.text
        return self._parameter(part.text) if part.kind == "parameter" else self._sum(part.text)

    def _sum(self, expression: str) -> str:
        """`$((INDEX + 1))`. Other arithmetic is unknown."""
        if len(expression) > _LONGEST_OPERAND:
            return UNKNOWN
        terms = [term.strip() for term in self._quoted(expression).split("+", 3)]
        terms = [self._parameter(term) if term.isidentifier() else term for term in terms]
        return str(sum(map(int, terms))) if all(map(_NUMBER.fullmatch, terms)) else UNKNOWN

    def _quoted(self, text: str) -> str:
        return self.text(read_word(f'"{text}"', 0, self._budget)[0])

    def _parameter(self, expression: str) -> str:
        match = _PARAMETER.fullmatch(expression)
        if not match or len(match[4] or "") > _LONGEST_OPERAND:
            return UNKNOWN
        name, operator = match[1], match[3]
        value = self._values.get(name, UNKNOWN if self._has_hidden else None)
        self._budget.spend(len(value or ""))
        if not operator or operator.endswith("?") or value == UNKNOWN:
            return UNKNOWN if value is None else value  # the image may define what the pod does not
        operand = self._quoted(match[4])
        if operator[0] in "#%":
            return self._trim(value, operator, operand)
        is_set = bool(value) if operator[0] == ":" else value is not None
        if operator.endswith("+"):
            return operand if is_set else ""
        if operator.endswith("=") and not is_set:
            self.assign(name, operand)
        return value or "" if is_set else operand

    def _trim(self, value: str | None, operator: str, pattern: str) -> str:
        """`${HOSTNAME%-*}` and its kin."""
        if value is None or UNKNOWN in value + pattern or len(value) > 253 or len(pattern) > 20:
            return UNKNOWN
        self._budget.spend(steps=len(value) + 50)  # compiling a pattern is slow
        cuts = [(value[:at], value[at:]) for at in range(len(value) + 1)]
        if operator[0] == "%":
            cuts = [(tail, head) for head, tail in reversed(cuts)]
        kept = [rest for removed, rest in cuts if fnmatchcase(removed, pattern)] or [value]
        return kept[0] if len(operator) == 1 else kept[-1]

"""The tree of a parsed script. It is immutable, because admissions share it."""

from typing import NamedTuple


class Text(NamedTuple):
    """Characters that stand for themselves."""

    text: str
    quoted: bool


class Parameter(NamedTuple):
    """`$name`, or `${<prefix>name[subscript]<operator>operand}`."""

    name: str
    quoted: bool
    prefix: str = ""
    subscript: "Word | None" = None
    operator: str = ""
    operand: "Word" = ()


class Arithmetic(NamedTuple):
    """`$((...))` in a word, or `((...))` as a command."""

    expression: "Word"
    quoted: bool = False


class Substitution(NamedTuple):
    """`$(...)`, backticks or, with `is_file`, `<(...)`. The body is empty if it cannot be read."""

    body: "Block"
    quoted: bool
    is_file: bool = False


class Unsplit(NamedTuple):
    """The value in `export name=value`, which stays one word."""

    value: "Word"
    quoted: bool = True


Part = Text | Parameter | Arithmetic | Substitution | Unsplit
Word = str | tuple[Part, ...]  # a str needs no expansion


class Assignment(NamedTuple):
    """`name=value`, `name+=value`, `name[subscript]=value` or `name=(items)`."""

    name: str
    appends: bool
    subscript: Word | None
    value: tuple[Part, ...]
    items: tuple[Word, ...] | None = None


class Redirect(NamedTuple):
    """The target is a list of one, because a here-document's text is read after its command."""

    descriptor: str
    operator: str
    target: list[Word]


class Simple(NamedTuple):
    """A program, builtin or function with its arguments. `source` is the written text of `eval` and `source`."""

    assignments: tuple[Assignment, ...]
    words: tuple[Word, ...]
    redirects: tuple[Redirect, ...] = ()
    source: str = ""


class Block(NamedTuple):
    """Commands that run one after the other."""

    nodes: tuple["Node", ...]


class Pipeline(NamedTuple):
    """`a | b`."""

    nodes: tuple["Node", ...]


class Chain(NamedTuple):
    """`a && b || c`, each link with the operator before it."""

    links: tuple[tuple[str, "Node"], ...]


class Not(NamedTuple):
    """`! body`."""

    body: "Node"


class Subshell(NamedTuple):
    """`(body)` or `body &`."""

    body: "Node"


class Redirected(NamedTuple):
    """A compound command with redirections."""

    body: "Node"
    redirects: tuple[Redirect, ...]


class If(NamedTuple):
    """Pairs of a condition and its body."""

    clauses: tuple[tuple["Node", "Node"], ...]
    otherwise: "Node"


class While(NamedTuple):
    """Also `until` and `for ((...))`."""

    condition: "Node"
    body: "Node"


class For(NamedTuple):
    """`for name in words`."""

    name: str
    words: tuple[Word, ...]
    body: "Node"


class Case(NamedTuple):
    """Each arm has its patterns, its body and its terminator, such as `;;`."""

    subject: Word
    arms: tuple[tuple[tuple[Word, ...], "Node", str], ...]


class Comparison(NamedTuple):
    """One test of `[[ ... ]]`."""

    words: tuple[Word, ...]


class Function(NamedTuple):
    """A function's definition."""

    name: str
    body: "Node"


Compound = Block | Pipeline | Chain | Not | Subshell | Redirected | If | While | For | Case
Node = Simple | Arithmetic | Comparison | Function | Compound

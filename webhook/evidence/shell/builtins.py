"""The builtins that set variables or options. A form that is not modelled makes unknown what it may touch."""

import re
from collections.abc import Callable
from itertools import takewhile

from webhook.evidence.shell.expansion import Expander
from webhook.evidence.shell.variables import ANY_WORDS, NAME, Loose, Variable, are_counted
from webhook.model.env import UNKNOWN

_DECLARED = re.compile(r"([A-Za-z_]\w*)(?:(\+?=)(.*))?", re.DOTALL | re.ASCII)
_HARMLESS_FLAGS = frozenset("euxvEfmbhCHT")
_HARMLESS_OPTIONS = frozenset(
    {"errexit", "nounset", "xtrace", "verbose", "pipefail", "errtrace", "noglob", "monitor", "noclobber", "functrace"}
    | {"-s", "-u", "-q", "nullglob", "globstar", "dotglob", "extglob", "failglob", "inherit_errexit", "history"}
)

Status = bool | None


def _declare(shell: Expander, argv: list[str], _given: str) -> Status:
    state, program = shell.state, argv[0]
    options = list(takewhile(lambda word: word.startswith(("-", "+")), argv[1:]))
    flags = set("".join(options)) - {"-"}
    if flags & {"f", "F"}:
        return None
    if UNKNOWN in flags or ("n" in flags and program != "export"):  # a reference can write to any variable
        state.is_lost = True
    is_local = bool(state.frames) and program in ("local", "declare", "typeset") and "g" not in flags
    is_modelled = flags <= set("n" if program == "export" else "xrag") and (is_local or program != "local")
    flags |= {"export": {"x"}, "readonly": {"r"}}.get(program, set())
    status: Status = True
    for word in argv[1 + len(options) :]:
        if isinstance(word, Loose) or not (declared := _DECLARED.fullmatch(word)):
            state.forget_all()
            status = None
            continue
        name, sign, value = declared.groups()
        if not is_modelled or ("g" in flags and state.is_local(name)) or (value or "").startswith("("):
            state.forget(name)
            state.mark(name, is_guarded=True, is_exported=None)
        elif is_local:
            state.make_local(name)
        if state.is_guarded(name):
            status = None
        if sign:
            state.assign(name, value if sign == "=" else state.appended(name, value), export="x" in flags)
        _mark(shell, name, flags)
    return status if argv[1:] else None


def _mark(shell: Expander, name: str, flags: set[str]) -> None:
    state = shell.state
    if "a" in flags and not isinstance(state.get(name), tuple):
        state.assign(name, ANY_WORDS)
    if "x" in flags:
        state.mark(name, is_exported="n" not in flags)
    if "r" in flags:
        state.mark(name, is_guarded=True)


def _unset(shell: Expander, argv: list[str], _given: str) -> Status:
    state = shell.state
    options = list(takewhile(lambda word: word.startswith("-"), argv[1:]))
    for name in argv[1 + len(options) :]:
        if name in state.functions:
            state.budget.spend(len(state.functions))
            state.functions = {**state.functions, name: None}
        if options == ["-f"]:
            continue
        if NAME.fullmatch(name) and options in ([], ["-v"]) and not (state.is_guarded(name) or state.is_local(name)):
            state.put(name, Variable(None))
        else:
            _forget_named(shell, ["unset", name], "")
            if NAME.fullmatch(name):
                state.mark(name, is_guarded=True, is_exported=None)
    return None


def _forget_named(shell: Expander, argv: list[str], _given: str) -> Status:
    """For builtins that are given the names of the variables that they set."""
    for word in argv[1:]:
        if UNKNOWN in word:
            shell.state.forget_all()
        # A name may be joined to its option, as in `-vNAME`.
        for name in [word[at:] for at in range(2, min(len(word), 6))] if word[:1] == "-" else NAME.findall(word):
            shell.state.budget.spend()
            if NAME.fullmatch(name):
                shell.state.forget(name)
    return None


def _read(shell: Expander, argv: list[str], given: str) -> Status:
    """`IFS=, read -r first rest <<< "$HOSTS"`, or `read -ra`. Whatever else is read is unknown."""
    state, options = shell.state, list(takewhile(lambda word: word in ("-r", "-a", "-ra"), argv[1:]))
    names, separator = argv[1 + len(options) :], state.separators()
    if not names or not all(map(NAME.fullmatch, names)) or any(map(state.is_guarded, names)):
        return _forget_named(shell, argv, given)
    line = given.partition("\n")[0]
    state.budget.spend(10 * len(line))
    words: list[str] = list(ANY_WORDS)
    if "\\" not in line and separator in (",", ":", ".", "-", " ", " \t\n"):
        separator = separator[0]
        if "\t" not in line and all(line.split(separator)):
            words = line.split(separator)
    known = list(takewhile(lambda word: UNKNOWN not in word, words))
    if "a" in "".join(options):
        if names[1:] or "a" not in options[-1]:
            return _forget_named(shell, argv, given)
        state.assign(names[0], (*known, *(ANY_WORDS if known != words else ())))
        return None
    for index, name in enumerate(names):
        taken = words[index:] if index == len(names) - 1 else words[index : index + 1]
        state.assign(name, separator.join(taken) if known == words or index < len(known) else UNKNOWN)
    return None


def _printf(shell: Expander, argv: list[str], given: str) -> Status:
    match argv:
        case [_, "-v", name, "%s", value] if NAME.fullmatch(name) and are_counted(argv):
            shell.state.assign(name, value if shell.is_bash else UNKNOWN)
        case [_, "-v", name, *_] if NAME.fullmatch(name):
            shell.state.assign(name, UNKNOWN)
        case [_, option, *_] if option.startswith("-v"):
            _forget_named(shell, argv[:3], given)
    return None


def _wait(shell: Expander, argv: list[str], given: str) -> Status:
    return _forget_named(shell, argv, given) if any(word[:1] == "-" and "p" in word for word in argv) else None


def _let(shell: Expander, argv: list[str], _given: str) -> Status:
    shell.calculate(", ".join(argv[1:]))
    return None if are_counted(argv) else _forget_named(shell, argv, "")


def _shift(shell: Expander, argv: list[str], _given: str) -> Status:
    state, count = shell.state, " ".join(argv[1:]) or "1"
    state.budget.spend(len(state.arguments))
    if not re.fullmatch("[0-9]{1,2}", count) or not are_counted(state.arguments[: int(count)]):
        state.arguments = ANY_WORDS
        return None
    if int(count) > len(state.arguments):
        return False
    state.arguments = state.arguments[int(count) :]
    return True


def set_options(shell: Expander, argv: list[str], _given: str = "") -> Status:
    state, words = shell.state, argv[:0:-1]
    while words and words[-1].startswith(("-", "+")) and words[-1] != "--":
        word = words.pop()
        option = words.pop() if "o" in word and words else "errexit"
        if "a" in word or option == "allexport":
            state.exports_all = word[0] == "-"
        if not (word[1:] and set(word[1:]) - {"a", "o"} <= _HARMLESS_FLAGS):
            state.is_lost = True
        state.is_lost |= option != "allexport" and option not in _HARMLESS_OPTIONS
    if words:
        state.arguments = ANY_WORDS if words[-1].startswith(UNKNOWN) else tuple(words[::-1][words[-1] == "--" :])
    return True


def _reconfigure(shell: Expander, argv: list[str], _given: str) -> Status:
    if not (argv[0] == "alias" and shell.is_bash):  # bash needs `shopt` to use an alias in a script
        shell.state.is_lost |= not _HARMLESS_OPTIONS.issuperset(argv[1:])
    return None


BUILTINS: dict[str, Callable[[Expander, list[str], str], Status]] = {
    **dict.fromkeys(("export", "declare", "typeset", "readonly", "local"), _declare),
    **dict.fromkeys(("mapfile", "readarray"), _forget_named),
    **dict.fromkeys(("shopt", "alias", "enable", "setopt", "emulate"), _reconfigure),
    **dict.fromkeys((":", "true", "echo"), lambda *_: True),
    **dict.fromkeys(("cd", "pushd", "popd"), lambda *_: None),
    "false": lambda *_: False,
    "getopts": lambda shell, argv, given: _forget_named(shell, argv[1:3], given),
    "let": _let,
    "printf": _printf,
    "read": _read,
    "set": set_options,
    "shift": _shift,
    "unset": _unset,
    "wait": _wait,
}
NOT_IN_DASH = frozenset({"declare", "typeset"})

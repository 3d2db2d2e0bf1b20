"""The programs that a container runs, found behind shells, wrappers such as `env`, and `python -m`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from webhook.evidence.launchers import LAUNCHERS
from webhook.evidence.shell.script import Command, Script
from webhook.evidence.shell.words import Unreadable
from webhook.model.env import UNKNOWN, Budget, Env

__all__ = ["PYTHON", "SHELLS", "Command", "Program", "Unreadable", "base_name", "programs"]

SHELLS = frozenset({"sh", "bash", "dash", "ash"})
PYTHON = re.compile(r"python(\d(\.\d+)?)?")
_MAX_SHELLS = 8  # inside each other
_PACKAGE_MANAGERS = frozenset({"uv", "poetry", "pipenv", "pixi", "conda", "mamba", "micromamba"})
# Each of these runs a command that stands later on its own command line.
_WRAPPERS = _PACKAGE_MANAGERS.union(
    {"exec", "env", "sudo", "time", "timeout", "nohup", "nice", "ionice", "stdbuf", "setsid", "taskset"}
    | {"numactl", "tini", "dumb-init", "catatonit", "gosu", "nsys", "nvidia_entrypoint.sh"}
)


class Program(NamedTuple):
    """A program by its file name or, under `python -m`, by its module."""

    name: str
    args: list[str]
    env: Env
    is_certain: bool
    is_python: bool = False
    is_substituted: bool = False  # it runs inside `$(...)`, backticks or `<(...)`
    is_after_source: bool = False  # a file that cannot be seen may have changed any value
    inputs: tuple[str, ...] = ()  # the files of `< file`
    text: str = ""  # the code of `python -c`, a here-document or a here-string


def base_name(path: str) -> str:
    return path.rpartition("/")[2]


def programs(command: Command, hostname: str, budget: Budget, *, has_hidden: bool, depth: int = 0) -> Iterator[Program]:
    argv, env = _unwrap(command.argv, command.env, budget)
    name, args, text = base_name(argv[0]) if argv else "", argv[1:], command.text
    if (name in SHELLS or name == "zsh") and (script := _script(args, text)):
        if depth > _MAX_SHELLS:
            raise Unreadable
        shell = Script(command._replace(env=env), name, hostname, budget, has_hidden=has_hidden)
        try:
            for inner in shell.follow(*script):
                is_hidden = has_hidden or inner.has_hidden
                yield from programs(inner, hostname, budget, has_hidden=is_hidden, depth=depth + 1)
        except Unreadable:
            if not command.is_substituted:
                raise
        return
    if is_python := bool(PYTHON.fullmatch(name)) or (name == UNKNOWN and args[:1] == ["-m"]):  # `$PYTHON -m`
        name, args, code = _python_program(args)
        text = code or text
    is_substituted, is_after_source = command.is_substituted, command.is_after_source
    yield Program(name, args, env, command.is_certain, is_python, is_substituted, is_after_source, command.inputs, text)


def _unwrap(argv: list[str], env: Env, budget: Budget) -> tuple[list[str], Env]:
    """Skip wrappers and their options, up to the first program of interest."""
    if not argv or base_name(argv[0]) not in _WRAPPERS:
        return argv, env
    budget.spend(len(env))
    changed = dict(env)
    wrapper = ""
    for index, word in enumerate(argv):
        budget.spend()
        name = base_name(word)
        variable, equals, value = word.partition("=")
        previous = argv[index - 1] if index else ""
        if equals and variable.isidentifier():
            changed[variable] = value
        elif name in _PACKAGE_MANAGERS and "run" not in argv[index + 1 : index + 4]:
            break  # `uv pip install deepspeed` launches nothing
        elif previous in ("-n", "--name", "--with", "--extra", "--group") and wrapper in _PACKAGE_MANAGERS:
            continue  # an environment or package that is named like a launcher
        elif name in LAUNCHERS or name in SHELLS or name == "sshd" or PYTHON.fullmatch(name):
            return argv[index:], changed
        elif name in _WRAPPERS:
            wrapper = name
        elif wrapper in ("env", "exec") and previous not in ("-C", "--chdir", "-a"):
            budget.spend(len(changed))
            if not _apply_option(wrapper, word, previous, changed):
                wrapper = ""  # the options that follow are the program's
    return argv, changed


def _apply_option(wrapper: str, word: str, previous: str, env: dict[str, str]) -> bool:
    """Change `env` as a word after `env` or `exec` does. False if the word is the program to run."""
    if previous in ("-u", "--unset"):
        env.pop(word, None)
    elif word in ("-", "-i", "--ignore-environment") or (wrapper, word) == ("exec", "-c"):
        env.clear()
    elif word.startswith(("-u", "--unset")):
        env.pop(word.removeprefix("--unset=").removeprefix("-u"), None)
    elif word in ("--", "-C", "--chdir", "-a", "-l"):
        pass
    elif word.startswith("-") or (wrapper == "env" and UNKNOWN in word and "/" not in word):  # `env $(cat .env)`
        env.update(dict.fromkeys(env, UNKNOWN))
    else:
        return False
    return True


def _script(args: list[str], given: str) -> tuple[str, list[str], list[str]] | None:
    """A shell's script, its options as `set` takes them, and its arguments from `$0` on. None if it runs a file."""
    options: list[str] = []
    flags, index = "", 0
    while index < len(args) and args[index].startswith(("-", "+")):
        option, index = args[index], index + 1
        if not option.startswith("--"):
            flags += option
            options += [option[0] + kept] if (kept := re.sub("[clis]", "", option[1:]).replace("O", "o")) else []
            if option.endswith(("o", "O")):
                options += args[index : index + 1]
                index += 1
    rest = args[index:]
    if "c" in flags:
        return (rest[0], options, rest[1:]) if rest else None
    return (given, options, [UNKNOWN, *rest]) if given and ("s" in flags or not rest) else None


def _python_program(args: list[str]) -> tuple[str, list[str], str]:
    """Its name, its arguments, and the code of `-c`."""
    words = iter(args)
    for word in words:
        if not word.startswith("-"):
            return base_name(word), list(words), ""
        if option := re.fullmatch(r"-[A-Za-z]*?([cmWX])(.*)", word, re.DOTALL):
            value = option[2] or next(words, "")
            if option[1] in "cm":
                return (value, list(words), "") if option[1] == "m" else ("", list(words), value)
    return "", [], ""

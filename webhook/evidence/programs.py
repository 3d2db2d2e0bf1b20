"""The programs that a container runs, found behind shells, wrappers such as `env`, and `python -m`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from webhook.evidence.launchers import LAUNCHERS
from webhook.evidence.shell.script import Command, Script
from webhook.evidence.shell.variables import Variables
from webhook.evidence.shell.words import Unreadable
from webhook.model.env import UNKNOWN, Budget, Env

__all__ = ["PYTHON", "SHELLS", "Command", "Program", "Unreadable", "base_name", "programs"]

SHELLS = frozenset({"sh", "bash", "dash", "ash"})
PYTHON = re.compile(r"python(\d(\.\d+)?)?")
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
    name = base_name(argv[0]) if argv else ""
    if (name in SHELLS or name == "zsh") and (script := _script_and_arguments(argv[1:])):
        variables = Variables(env, budget, has_hidden=has_hidden)
        if "HOSTNAME" not in env:
            variables.assign("HOSTNAME", hostname)
        with variables.arguments(script[2:]):
            for inner in Script(variables, budget).run(script[0], depth):
                certain = inner._replace(is_certain=inner.is_certain and command.is_certain)
                yield from programs(certain, hostname, budget, has_hidden=has_hidden, depth=depth + 1)
    elif PYTHON.fullmatch(name) or (name == UNKNOWN and argv[1:2] == ["-m"]):  # `$(which python) -m`
        yield Program(*_python_program(argv[1:]), env, command.is_certain, is_python=True)
    else:
        yield Program(name, argv[1:], env, command.is_certain)


def _unwrap(argv: list[str], env: Env, budget: Budget) -> tuple[list[str], Env]:
    """Skip wrappers and their options, up to the first program of interest."""
    if not argv or base_name(argv[0]) not in _WRAPPERS:
        return argv, env
    assigned: dict[str, str] = {}
    for index, word in enumerate(argv):
        budget.spend()
        name = base_name(word)
        variable, equals, value = word.partition("=")
        if equals and variable.isidentifier():
            assigned[variable] = value
        elif name in _PACKAGE_MANAGERS and "run" not in argv[index + 1 : index + 4]:
            break  # `uv pip install deepspeed` launches nothing
        elif argv[index - 1] in ("-n", "--name", "--with", "--extra", "--group") and index:
            continue  # an environment or package that is named like a launcher
        elif argv[index - 1] in ("-u", "--unset") and index:
            assigned[word] = ""
        elif name in LAUNCHERS or name in SHELLS or name == "sshd" or PYTHON.fullmatch(name):
            return argv[index:], {**env, **assigned}
    return argv, {**env, **assigned}


def _script_and_arguments(args: list[str]) -> list[str]:
    """What follows the options of `sh -c`; nothing for a shell that runs a file."""
    has_script, index = False, 0
    while index < len(args) and args[index].startswith(("-", "+")):
        option = args[index]
        is_short = not option.startswith("--")
        has_script |= is_short and "c" in option
        index += 2 if is_short and option.endswith(("o", "O")) else 1
    return args[index:] if has_script else []


def _python_program(args: list[str]) -> tuple[str, list[str]]:
    words = iter(args)
    for word in words:
        if not word.startswith("-"):
            return base_name(word), list(words)
        if option := re.fullmatch(r"-[A-Za-z]*?([cmWX])(.*)", word, re.DOTALL):
            value = option[2] or next(words, "")
            if option[1] in "cm":
                return value if option[1] == "m" else "", list(words)
    return "", []

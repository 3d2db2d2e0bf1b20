"""Which image the waiter runs in, and what starts it there.

The kubelet pulls the training image only after the init containers end. A waiter in that image makes the pull
overlap the wait, so it is preferred wherever the pod shows that the image can run one.
"""

import re
from enum import Enum, auto
from typing import NamedTuple

from webhook.detect.launchers import LAUNCHERS
from webhook.detect.pod import Container
from webhook.detect.programs import PYTHON, SHELLS
from webhook.detect.waiters import WAITER_NAME
from webhook.inject.program import ENTRY_SCRIPT, PYTHON_SOURCE

_TOO_OLD = re.compile(r"python(2.*|3\.[0-5])")
# pip puts scripts here for a Python that is elsewhere, as in NVIDIA's images.
_SCRIPTS_ONLY = ("/usr/local/bin", "/.local/bin")


class Origin(Enum):
    """Whose image it is."""

    POD = auto()
    STARTGATE = auto()
    CONFIGURED = auto()


class Runner(NamedTuple):
    """An image, and the command that starts the waiter in it."""

    origin: Origin
    image: str
    command: list[str]


def choose_runner(training: Container, setting: str, own_image: str) -> Runner:
    if setting in ("auto", "pod") and training.image:
        command = _command_in(training)
        if command or setting == "pod":
            return Runner(Origin.POD, training.image, command or _by_shell("sh"))
    if setting in ("auto", "pod", own_image):
        return Runner(Origin.STARTGATE, own_image, ["startgate", "wait"])
    return Runner(Origin.CONFIGURED, setting, _by_shell("sh"))


def _by_shell(shell: str) -> list[str]:
    return [shell, "-c", ENTRY_SCRIPT, WAITER_NAME, PYTHON_SOURCE]


def _by_python(python: str) -> list[str]:
    return [python, "-I", "-S", "-c", PYTHON_SOURCE]


def _command_in(training: Container) -> list[str] | None:
    if not training.command or not _is_in_image(training.command[0], training):
        return None
    program = training.command[0]
    folder, slash, name = program.rpartition("/")
    if name in LAUNCHERS:
        return _by_python("python3" if folder.endswith(_SCRIPTS_ONLY) else f"{folder}{slash}python3")
    if PYTHON.fullmatch(name) and not _TOO_OLD.fullmatch(name):
        return _by_python(program)
    return _by_shell(program) if name in SHELLS else None


def _is_in_image(program: str, training: Container) -> bool:
    """Whether the waiter, with none of the container's volumes and variables, will find the same program."""
    if "$" in program or "/." in program.replace("/.local/", "/").replace("/.venv/", "/") or "//" in program:
        return False
    mounts = [mount["mountPath"].rstrip("/") + "/" for mount in training.volume_mounts]
    if "/" in program:
        return program.startswith("/") and not (program + "/").startswith(tuple(mounts))
    sets_path = any(variable["name"] == "PATH" for variable in training.env)
    may_set_path = any(not source.get("prefix") for source in training.env_from)
    # The image's own PATH may lead into a volume that holds an environment.
    mounts_programs = any(re.search(r"(conda\d?|env|/bin|^/usr|^/usr/local|^/opt)/$", mount) for mount in mounts)
    return not (sets_path or may_set_path or (mounts_programs and program not in SHELLS))

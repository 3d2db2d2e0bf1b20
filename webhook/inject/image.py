"""Which image the waiter runs in, and what starts it there.

The kubelet pulls the training image only after the init containers end. A waiter in that image makes the pull
overlap the wait, so it is preferred wherever the pod shows that the image can run one.
"""

import posixpath
import re
from enum import Enum, auto
from operator import itemgetter
from typing import NamedTuple

from webhook.evidence.launchers import LAUNCHERS
from webhook.evidence.programs import PYTHON, SHELLS
from webhook.inject.program import ENTRY_SCRIPT, PYTHON_SOURCE
from webhook.model.names import WAITER_NAME
from webhook.model.pod import Container, Pod

_NAME = itemgetter("name")
_TOO_OLD = re.compile(r"python(2.*|3\.[0-5])")
# pip puts scripts here for a Python that is elsewhere, as in NVIDIA's images.
_SCRIPTS_ONLY = ("/usr/local/bin", "/.local/bin")
# The image's own PATH may lead into a volume that is mounted at one of these.
_HOLDS_PROGRAMS = re.compile(r"(conda\d?|env|/bin|^/usr|^/usr/local|^/opt)/$")
# `python` may be Python 2, which has no -I and cannot read the waiter, but must still let the pod go.
_IF_PYTHON_3 = """import sys
del sys.path[0]
if sys.version_info >= (3, 6): exec(sys.argv.pop(1))
else: sys.stderr.write("startgate: letting the pod go: this image's Python is too old\\n")"""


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


def choose_runner(pod: Pod, training: Container, setting: str, own_image: str) -> Runner:
    if setting in ("auto", "pod") and training.image:
        command = _command_in(pod, training)
        if command or setting == "pod":
            return Runner(Origin.POD, training.image, command or _by_shell("sh"))
    if setting in ("auto", "pod", own_image):
        return Runner(Origin.STARTGATE, own_image, ["startgate", "wait"])
    return Runner(Origin.CONFIGURED, setting, _by_shell("sh"))


def _by_shell(shell: str) -> list[str]:
    return [shell, "-c", ENTRY_SCRIPT, WAITER_NAME, PYTHON_SOURCE]


def _by_python(python: str) -> list[str]:
    if python.endswith("python"):
        return [python, "-E", "-s", "-S", "-c", _IF_PYTHON_3, PYTHON_SOURCE]
    return [python, "-I", "-S", "-c", PYTHON_SOURCE]


def _command_in(pod: Pod, training: Container) -> list[str] | None:
    if not training.command or not _is_within_reach(training.command[0], pod, training):
        return None
    program = training.command[0]
    folder, slash, name = program.rpartition("/")
    if name in LAUNCHERS:
        return _by_python("python3" if folder.endswith(_SCRIPTS_ONLY) else f"{folder}{slash}python3")
    if PYTHON.fullmatch(name) and not _TOO_OLD.fullmatch(name):
        return _by_python(program)
    return _by_shell(program) if name in SHELLS else None


def _is_within_reach(program: str, pod: Pod, training: Container) -> bool:
    """Whether the waiter, with none of the container's volumes, variables and capabilities, can start it too."""
    uid = pod.security_of(training).get("runAsUser")
    mounts = [mount["mountPath"].rstrip("/") + "/" for mount in training.volume_mounts]
    # Without its capabilities, root cannot enter another user's home.
    if "/" in program:
        is_plain = program.startswith("/") and "$" not in program and posixpath.normpath(program) == program
        return is_plain and not (program + "/").startswith((*mounts, *([] if uid else ["/home/"])))
    if "PATH" in map(_NAME, training.env) or any(not source.get("prefix") for source in training.env_from):
        return False
    return program in SHELLS or not (uid == 0 or any(map(_HOLDS_PROGRAMS.search, mounts)))

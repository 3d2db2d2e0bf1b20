"""The waiter as a pod carries it: each source is an annotation, which a volume turns into a file.

Each is one line that starts with a notice, since that is all of an annotation that `kubectl describe` shows.
"""

import ast
import shlex
import zlib
from base64 import b64encode
from importlib.resources import files
from typing import Any

from webhook.model.names import WAITER_SCRIPT, WAITER_SOURCE
from webhook.waiter import CARRIED

VOLUME = "startgate-waiter"
FOLDER = "/.startgate"
PYTHON_FILE = f"{FOLDER}/sitecustomize.py"  # a name that Python imports as it starts, ahead of a launcher's script
SHELL_FILE = f"{FOLDER}/entry.sh"

_NOTICE = (
    "Written by startgate. The rest of this line is the program of the init container await-master, "
    "which holds this pod until its master is there."
)

# Any Python can read this, also one that cannot read the waiter, and whatever goes wrong the pod goes on.
_START = """
import os, sys
def arguments():
    if __name__ == "__main__":
        return sys.argv[1:]
    # Older Pythons have no sys.argv yet. A Python that a wrapper runs for some other purpose gets no arguments.
    with open("/proc/self/cmdline", "rb") as file:
        return os.fsdecode(file.read()).partition("\\0--help\\0--\\0")[2].split("\\0")[:-1]
try:
    argv = arguments()
    if argv:
        # The job's PYTHONPATH may hold a socket.py of its own.
        sys.path.sort(key=lambda folder: not folder.startswith(os.path.dirname(os.__file__)))
        import binascii, zlib
        waiter = {"__name__": "startgate"}
        exec(zlib.decompress(binascii.a2b_base64(PACKED)), waiter)
        waiter["run_in_pod"](argv)
except Exception as fault:
    message = ("let go: the waiter cannot run on this image's Python: %.200r" % (fault,)).encode()
    os.write(2, b"startgate: " + message + b"\\n")
    try:
        os.write(os.open("/dev/termination-log", os.O_WRONLY), message)
    finally:
        os._exit(0)
"""


class _Trimmer(ast.NodeTransformer):
    """Drops the imports between carried modules, docstrings, and the annotations that an old Python cannot read."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        return None if (node.module or "").startswith(("__future__", "webhook.")) else node

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        return ast.Assign([node.target], node.value, lineno=node.lineno) if node.value else None

    def generic_visit(self, node: ast.AST) -> ast.AST:
        super().generic_visit(node)
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.If) and not node.body:
            node.body = [ast.Pass()]
        return node


def _read(name: str) -> str:
    return files("webhook.waiter").joinpath(name).read_text(encoding="utf-8")


def _trimmed(source: str) -> str:
    return ast.unparse(_Trimmer().visit(ast.parse(source)))


def joined() -> str:
    """The carried modules as one program."""
    return "\n".join(_trimmed(_read(f"{module}.py")) for module in CARRIED)


def _python_line() -> str:
    """Compressed, because whatever watches pods keeps a copy for each."""
    packed = b64encode(zlib.compress(joined().encode(), 9)).decode()
    return f"{_NOTICE!r}; exec({_trimmed(_START).replace('PACKED', repr(packed))!r})"


def _shell_line() -> str:
    lines = [line for line in map(str.strip, _read("entry.sh").splitlines()) if line and not line.startswith("#")]
    escaped = "\n".join(lines).replace("\\", r"\\").replace("\n", r"\n")
    return f': {shlex.quote(_NOTICE)}; eval "$(printf %b {shlex.quote(escaped)})"'


PYTHON_SOURCE = _python_line()
_FILES = {WAITER_SOURCE: (PYTHON_FILE, PYTHON_SOURCE), WAITER_SCRIPT: (SHELL_FILE, _shell_line())}


def sources(command: list[str]) -> dict[str, str]:
    """The annotations that a waiter with this command needs."""
    return {key: text for key, (path, text) in _FILES.items() if path == PYTHON_FILE or path in command}


def volume(annotations: dict[str, str]) -> dict[str, Any]:
    """Projected, as a service account's token is, so that a policy on kinds of volume lets it in."""
    items = [
        {"path": path.removeprefix(f"{FOLDER}/"), "fieldRef": {"fieldPath": f"metadata.annotations['{key}']"}}
        for key, (path, _) in _FILES.items()
        if key in annotations
    ]
    return {"name": VOLUME, "projected": {"sources": [{"downwardAPI": {"items": items}}]}}

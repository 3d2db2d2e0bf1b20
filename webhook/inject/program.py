"""The waiter's two sources, trimmed to be carried in a pod spec. Worked out once, at import."""

import ast
import re
from importlib.resources import files

from webhook.waiter import CARRIED

_STRING_OR_GAP = re.compile(r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|(?<=[-+*/%=<>,:&]) | (?=[-+*/%=<>!&])""")


class _Trimmer(ast.NodeTransformer):
    """Drops docstrings and annotations. Without the latter, old Pythons need no `__future__` import."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        return None if (node.module or "").startswith(("__future__", "webhook.")) else node

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        return node.value and ast.Assign([node.target], node.value, lineno=node.lineno)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)


def _read(name: str) -> str:
    return files("webhook.waiter").joinpath(name).read_text(encoding="utf-8")


def _tight(line: str) -> str:
    """A line of Python with one space for each level of indentation, and none beside punctuation."""
    code = line.lstrip()
    return " " * ((len(line) - len(code)) // 4) + _STRING_OR_GAP.sub(lambda match: match[1] or "", code)


def _lines(source: str) -> list[str]:
    return [line for line in source.splitlines() if line.strip() and not line.lstrip().startswith("#")]


_JOINED = "".join(_read(f"{name}.py") for name in CARRIED) + "import sys\nrun_in_pod(sys.argv[1:])"
PYTHON_SOURCE = "\n".join(map(_tight, _lines(ast.unparse(_Trimmer().visit(ast.parse(_JOINED))))))
ENTRY_SCRIPT = "\n".join(line.lstrip() for line in _lines(_read("entry.sh")))

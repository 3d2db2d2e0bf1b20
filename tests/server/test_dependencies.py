import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from tests.support import ROOT


def names(requirements):
    return {re.match(r"[\w-]+", each)[0].lower().replace("_", "-") for each in requirements}


DECLARED = names(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])


def imported_packages():
    for path in (ROOT / "webhook").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.partition(".")[0]


def test_whatever_is_imported_is_declared():
    providers = packages_distributions()
    foreign = set(imported_packages()) - sys.stdlib_module_names - {"webhook"}
    assert names(providers[package][0] for package in foreign) - DECLARED == set()


def test_whatever_is_declared_is_locked():
    locked = re.findall(r"^([\w-]+)==", (ROOT / "requirements.txt").read_text(), re.MULTILINE)
    assert DECLARED - names(locked) == set()

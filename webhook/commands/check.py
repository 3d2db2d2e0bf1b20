"""`startgate check`."""

from argparse import Namespace
from pathlib import Path

from webhook.config.load import from_path


def run(arguments: Namespace) -> int:
    from_path(Path(arguments.path))
    print(f"{arguments.path}: valid")
    return 0

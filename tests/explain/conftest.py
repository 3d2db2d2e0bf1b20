import json
from types import SimpleNamespace

import pytest
import yaml

from webhook.commands.arguments import dispatch


@pytest.fixture
def explain(tmp_path, capsys):
    """Run the command in this process. A file is a path, its text, or a list of objects."""

    def run(*files, flags=()):
        paths = []
        for index, file in enumerate(files):
            if isinstance(file, str | list):
                paths.append(tmp_path / f"{index}.yaml")
                paths[-1].write_text(file if isinstance(file, str) else yaml.safe_dump_all(file))
            else:
                paths.append(file)

        def printed(*output):
            code = dispatch(["explain", *map(str, (*paths, *flags)), *output])
            return code, *capsys.readouterr()

        code, text, errors = printed()
        pods = {each["pod"]: each for each in json.loads(printed("-o", "json")[1])}
        return SimpleNamespace(
            code=code,
            text=text,
            errors=errors,
            pods=pods,
            waits={name: each["waitsFor"] for name, each in pods.items()},
            warnings=[line for line in text.splitlines() if line.startswith("warning: ")],
            yaml=lambda: printed("-o", "yaml")[1],
        )

    return run

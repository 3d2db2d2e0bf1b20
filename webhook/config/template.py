"""`initContainer.yaml`: Kubeflow's Go template for a list of init containers.

Kubeflow fills in the text and then parses it. Here the variables become markers, the YAML is parsed and checked
once, and values go into the parsed strings, so that no value can change the structure.
"""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from webhook.config.container import TemplateContainer
from webhook.config.documents import InputError, parse
from webhook.config.strict import validate

VARIABLES = ("MasterAddr", "InitContainerImage", "MaxTries")
# Plain to YAML wherever it stands, and refused in every field that has a grammar, such as a name.
_MARKER = re.compile(f"§({'|'.join(VARIABLES)})§")
_SPACE = " \t\r\n"


@dataclass(frozen=True)
class Template:
    """Checked containers, with markers for the variables."""

    containers: tuple[TemplateContainer, ...]

    def render(self, master: str, image: str, tries: int) -> list[dict[str, Any]]:
        values = dict(zip(VARIABLES, (master, image, str(tries)), strict=True))

        def fill(value: Any) -> Any:  # noqa: ANN401 - any JSON
            if isinstance(value, dict):
                return {key: fill(item) for key, item in value.items()}
            if isinstance(value, list):
                return [fill(item) for item in value]
            return _MARKER.sub(lambda marker: values[marker[1]], value) if isinstance(value, str) else value

        return [fill(container.as_json()) for container in self.containers]


def parse_template(text: str) -> Template | None:
    """The template, or None for one that holds no container."""
    try:
        containers = _containers(parse(_mark_variables(text)))
    except InputError as error:
        raise InputError(_MARKER.sub(r"{{.\1}}", str(error))) from None
    return Template(tuple(containers)) if containers else None


def _containers(documents: list[Any]) -> list[TemplateContainer]:
    if len(documents) > 1:
        raise InputError("holds several YAML documents; write one list of containers")
    containers = validate(list[TemplateContainer], documents[0] if documents else [])
    for name, count in Counter(container.name for container in containers).items():
        if count > 1:
            raise InputError(f"{count} containers are named {name!r}; rename one")
    return containers


def _mark_variables(text: str) -> str:
    pieces = text.split("{{")
    marked = pieces[:1]
    for count, piece in enumerate(pieces[1:], start=1):
        action, closed, after = piece.partition("}}")
        if re.match(r"-\s", action):  # Go's trim marks
            action, marked[-1] = action[1:], marked[-1].rstrip(_SPACE)
        if re.search(r"\s-\Z", action):
            action, after = action[:-1], after.lstrip(_SPACE)
        action = action.strip()
        if closed and action.startswith(".") and action[1:] in VARIABLES:
            marked.append(f"§{action[1:]}§{after}")
        elif closed and action.startswith("/*") and action.endswith("*/"):
            marked.append(after)
        else:
            line = "".join(pieces[:count]).count("\n") + 1
            supported = ", ".join("{{." + name + "}}" for name in VARIABLES)
            problem = "{{" + " ".join(action[:60].split()) + "}} is not supported" if closed else "{{ is not closed"
            raise InputError(f"line {line}: {problem}; a template may use {supported} and comments")
    return "".join(marked)

"""A container's environment and command line, as the kubelet will make them."""

import re
from collections.abc import Mapping

from webhook.model.pod import Container, Pod

# Stands in a string for a part that only the running pod knows. No real argument or variable can hold a NUL.
UNKNOWN = "\0"

Env = Mapping[str, str]

_REFERENCE = re.compile(r"\$\$|\$\(([^)]*)(\)|\Z)")
_LOOKUP = re.compile(r"metadata\.(labels|annotations)\['(.*)'\]")


class TooLarge(Exception):
    """The pod takes more work to read than one admission may have."""


class Budget:
    """Bounds the time and memory spent on one pod. A unit is about the cost of copying a character."""

    STEP = 50  # one word, reference or variable
    LIMIT = 2_000_000

    def __init__(self) -> None:
        self._left = self.LIMIT

    def spend(self, characters: int = 0, steps: int = 1) -> None:
        self._left -= characters + steps * self.STEP
        if self._left < 0:
            raise TooLarge


def expand(text: str, env: Env, budget: Budget) -> str:
    """Replace `$(NAME)` and `$$` in one pass. An unknown or unclosed reference stays as it is written."""
    if "$" not in text:
        return text

    def replace(match: re.Match[str]) -> str:
        if match[0] == "$$":
            value = "$"
        elif match[2]:
            value = env.get(match[1], match[0])
        else:
            value = "$(" + match[1].replace("$$", "$")
        budget.spend(len(value))
        return value

    return _REFERENCE.sub(replace, text)


def resolve_env(pod: Pod, container: Container, given: Env, budget: Budget) -> dict[str, str]:
    """The container's variables, after those that its operator is known to give it."""
    env = dict(given)
    for variable in container.env:
        if value := variable.get("value"):
            env[variable["name"]] = expand(value, env, budget)
        elif "valueFrom" in variable:
            reference = variable["valueFrom"].get("fieldRef")
            env[variable["name"]] = (
                _field(pod, reference["fieldPath"]) if reference else given.get(variable["name"], UNKNOWN)
            )
        else:
            env[variable["name"]] = ""
    return env


def _field(pod: Pod, path: str) -> str:
    """A label or annotation that is missing is unknown, not empty: a later webhook may add it."""
    if lookup := _LOOKUP.fullmatch(path):
        values = pod.metadata.labels if lookup[1] == "labels" else pod.metadata.annotations
        return values.get(lookup[2], UNKNOWN)
    known = {
        "metadata.name": pod.metadata.name,
        "metadata.namespace": pod.metadata.namespace,
    }
    return known.get(path) or UNKNOWN

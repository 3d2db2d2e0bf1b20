"""The base of every model that an admin fills in, and the wording of its errors."""

import difflib
import re
from collections.abc import Iterable
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, TypeAdapter, ValidationError, model_validator
from pydantic.alias_generators import to_camel
from pydantic_core import ErrorDetails

from webhook.config.documents import InputError, without_nulls

T = TypeVar("T")

_SHAPES = {
    "model_type": "should be a map of `key: value` lines",
    "dict_type": "should be a map of `key: value` lines",
    "list_type": "should be a list",
    "string_type": "should be a single value",
    "bool_parsing": "should be true or false",
    "too_short": "should not be empty",
}


class StrictModel(BaseModel):
    """Spells its keys as Kubernetes does, and meets an unknown one with the nearest that it knows."""

    model_config = ConfigDict(alias_generator=to_camel, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: object) -> object:
        if isinstance(given, dict):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            if unknown := [unknown_key(key, known) for key in list(given)[:50] if key not in known]:
                raise ValueError("\n".join(unknown))
        return given

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True, exclude_unset=True)


def unknown_key(key: object, known: Iterable[str]) -> str:
    by_lower_case = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(str(key)[:100].lower(), by_lower_case, n=1)
    fix = f"did you mean {by_lower_case[nearest[0]]!r}?" if nearest else f"use {', '.join(by_lower_case.values())}"
    return f"unknown key {key!r:.100}; {fix}"


def matching(pattern: str, what: str) -> AfterValidator:
    def check(value: str) -> str:
        if len(value) > 512 or not re.fullmatch(pattern, value, re.ASCII):
            raise ValueError(f"{value!r:.100} is not {what}")
        return value

    return AfterValidator(check)


def validate(shape: type[T], given: object) -> T:
    try:
        return TypeAdapter(shape).validate_python(without_nulls(given))
    except ValidationError as error:
        raise InputError("\n".join(line for item in error.errors()[:20] for line in _explain(item))) from None


def _explain(error: ErrorDetails) -> list[str]:
    given = "this" if "env" in error["loc"] else f"{error['input']!r:.100}"  # problems are logged, and env never is
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"]).lstrip(".")
    if error["type"] == "value_error":
        problems = str(error["ctx"]["error"]).splitlines()
    elif error["type"] == "missing":
        problems = ["is required"]
    else:
        problems = [f"{given} {_SHAPES.get(error['type'], error['msg'].removeprefix('Input '))}"]
    return [f"{path}: {problem}" if path else problem for problem in problems]


_IMAGE = r"([\w.-]+(:\d+)?/)?[a-z0-9]+([._/-]+[a-z0-9]+)*(:\w[\w.-]{0,127})?(@sha\d+:[0-9a-f]{64,128})?"
Image = Annotated[str, matching(_IMAGE, "an image; write it like registry.example.com/busybox:1.37")]
ObjectName = Annotated[str, matching(r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?", "a name in lower case")]

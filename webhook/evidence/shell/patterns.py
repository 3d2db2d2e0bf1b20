"""Shell patterns, in `case`, `[[ ]]` and `${NAME%pattern}`. A value may be unknown in part."""

import re
from fnmatch import fnmatchcase

from webhook.model.env import UNKNOWN, Budget

_LONGEST_VALUE = 253
# Sets of plain characters only: shells and fnmatch differ on the rest.
_MODELLED = re.compile(r"(?:[^\[\]\\()\0]|\[!?(?:0-9|a-z|A-Z|[\w.,*?])+\]){0,60}+", re.ASCII)
_ONE_STAR = re.compile(r"(\*?)([^*?\[]+)(\*?)")
_ATOM = r"(?:[\w.,:/-]|\\\.|\[\^?(?:(?:0-9|a-z|A-Z|[\w.,])++-?|-)\])[*+]?"
_PLAIN_REGEX = re.compile(rf"\^?(?:{_ATOM}|\((?:{_ATOM})++\))++\$?", re.ASCII)


def matches(value: str, pattern: str, budget: Budget) -> bool | None:
    if pattern == "*":
        return True
    if UNKNOWN in value or len(value) > _LONGEST_VALUE or not _MODELLED.fullmatch(pattern):
        return None
    if set(pattern).isdisjoint("*?["):
        return value == pattern
    budget.spend(steps=50)  # compiling a pattern is slow
    return fnmatchcase(value, pattern) if value.isascii() else None


def trim(value: str, operator: str, pattern: str, budget: Budget) -> str:
    """`${HOSTNAME%-*}` and its kin."""
    if not _MODELLED.fullmatch(pattern):
        return UNKNOWN
    is_prefix = operator[0] == "#"
    if (star := _ONE_STAR.fullmatch(pattern)) and (star[1], star[3]) == (("*", "") if is_prefix else ("", "*")):
        is_first = operator in ("#", "%%")
        before, found, after = value.partition(star[2]) if is_first else value.rpartition(star[2])
        if UNKNOWN in (before if is_first else after):
            return UNKNOWN
        return (after if is_prefix else before) if found else value
    if UNKNOWN in value or len(value) > _LONGEST_VALUE or not value.isascii():
        return UNKNOWN
    budget.spend(steps=len(value) + 50)
    cuts = [(value[:at], value[at:]) for at in range(len(value) + 1)]
    if not is_prefix:
        cuts = [(tail, head) for head, tail in reversed(cuts)]
    kept = [rest for removed, rest in cuts if fnmatchcase(removed, pattern)] or [value]
    return kept[0] if len(operator) == 1 else kept[-1]


def replace(value: str, old: str, new: str, budget: Budget, *, everywhere: bool) -> str:
    """An unknown part may hold the end of a longer text, so only one character is replaced around it."""
    if not old or UNKNOWN in old + new or (UNKNOWN in value and not (everywhere and len(old) == 1)):
        return UNKNOWN
    budget.spend(value.count(old) * len(new))
    return value.replace(old, new, -1 if everywhere else 1)


def plain_regex(regex: str, value: str, budget: Budget) -> re.Pattern[str] | None:
    """A POSIX expression that is quick on this value, and that Python matches in the same way."""
    repeats = regex.count("*") + regex.count("+")
    if len(regex) > 60 or repeats > 1 + regex.endswith("$") or not _PLAIN_REGEX.fullmatch(regex):
        return None
    if len(value) > _LONGEST_VALUE or not (value.isascii() and value.isprintable()):
        return None
    budget.spend(len(value) ** (repeats + 1) // 20, steps=100)
    try:
        return re.compile(regex)
    except re.error:
        return None

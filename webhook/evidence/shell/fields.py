"""Splits an expanded word into arguments."""

import re
from enum import Enum, auto

from webhook.evidence.shell.variables import BLANKS, Loose, State
from webhook.model.env import UNKNOWN

_FILE_PATTERN = re.compile(r"[*?]|\[.")
_WRITTEN_PATTERN = re.compile(r"[*?]|\[.|\{[^}]")
_TILDE = re.compile(r"(?<=[=:])~[^/:]*")


class Kind(Enum):
    """How a piece of a word is treated once it is expanded."""

    QUOTED = auto()
    WRITTEN = auto()  # without quotes
    EXPANDED = auto()  # without quotes, so it is split
    GAP = auto()  # between the items of "$@"


Piece = tuple[str, Kind]


def _split(text: str, separators: str) -> list[str] | None:
    """The text between separators, or None for separators that are not modelled."""
    if separators and not separators.strip(BLANKS):
        return re.split(f"[{''.join(sorted(set(separators)))}]+", text)
    return [text] if UNKNOWN not in separators and set(separators).isdisjoint(text) else None


def split_word(pieces: list[Piece], state: State) -> list[str]:
    groups: list[list[Piece]] = [[]]
    for text, kind in pieces:
        if kind is Kind.GAP:
            groups.append([])
        elif kind is Kind.EXPANDED:
            first, *rest = _split(text, state.separators()) or [UNKNOWN]
            state.budget.spend(steps=len(rest))
            groups[-1] += [(first, kind)] if first else []
            groups += ([(each, kind)] if each else [] for each in rest)
        else:
            groups[-1].append((text, kind))
    return [_field(group) for group in groups if group]


def _field(pieces: list[Piece]) -> str:
    """File names, braces and `~` are not expanded: a word is unknown from where one of them begins."""
    text = ""
    is_loose = False
    for index, (piece, kind) in enumerate(pieces):
        if kind is Kind.QUOTED:
            text += piece
            continue
        shown = piece + " " * (index + 1 < len(pieces))
        if cut := (_WRITTEN_PATTERN if kind is Kind.WRITTEN else _FILE_PATTERN).search(shown):
            return Loose(text + piece[: cut.start()] + UNKNOWN)
        is_loose |= UNKNOWN in piece
        text += _TILDE.sub(UNKNOWN, piece) if kind is Kind.WRITTEN else piece
    return Loose(text) if is_loose else text

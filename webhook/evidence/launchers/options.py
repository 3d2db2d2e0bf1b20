"""Reads options as Python's argparse does, which most launchers use."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from webhook.model.env import UNKNOWN


@dataclass(frozen=True)
class Syntax:
    """A launcher's options, spelled with underscores. One that is not listed is taken to have a value."""

    switches: frozenset[str]
    valued: frozenset[str] = frozenset()  # needed only where options may be abbreviated
    short: Mapping[str, str] = field(default_factory=dict)

    def read(self, args: list[str]) -> dict[str, str] | None:
        """The options before the script, or None if a word that is not yet known may hold more."""
        options, index = {}, 0
        while index < len(args) and (word := args[index]).startswith("-") and word != "--":
            flag, equals, value = word.partition("=")
            if flag.startswith("--"):
                name = self._complete(flag[2:].replace("-", "_"))
            else:  # `-r3` has its value attached
                name, equals, value = self.short.get(word[1:2], word), word[2:], word[2:].removeprefix("=")
            index += 1
            if UNKNOWN in name:
                return None
            if name in self.switches:
                value = "1"
            elif not equals and index < len(args) and not args[index].startswith("--"):
                value, index = args[index], index + 1
            options[name] = value
        return None if args[index : index + 1] == [UNKNOWN] else options

    def _complete(self, name: str) -> str:
        if not self.valued or name in self.valued or name in self.switches:
            return name
        matches = [option for option in self.valued | self.switches if option.startswith(name)]
        return matches[0] if len(matches) == 1 else name


def anywhere(args: list[str], short: Mapping[str, str]) -> dict[str, str]:
    """The options of a server, which has no script to end them."""
    options = {}
    for word, following in zip(args, [*args[1:], ""], strict=False):
        flag, equals, value = word.partition("=")
        if flag.startswith("--") or flag in short:
            options[short.get(flag) or flag[2:].replace("-", "_")] = value if equals else following
    return options

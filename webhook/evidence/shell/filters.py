"""What `echo "$HOSTS" | cut -d, -f1` and the like print. Anything but their plainest forms is unknown."""

import re

from webhook.evidence.shell.patterns import plain_regex, replace
from webhook.model.env import UNKNOWN, Budget

_CUT = re.compile(r"-d ?(?P<separator>.) -f ?(?P<first>[1-9]\d?)(?P<range>-(?:[1-9]\d?)?)?")
_CUT_FIELD_FIRST = re.compile(r"(-f ?\S+) (-d ?.)")
_AWK = re.compile(r"(?:-F ?([-.,:/_]) )?\{ ?print \$([1-9]|NF);? ?\}")
_SED = re.compile(r"s/([^/]+)/([\w .,:-]*|\\1)/(g?)", re.ASCII)
_SINGLE = re.compile(r"[\w .,:/-]|\\n", re.ASCII)


def output(argv: list[str], given: str, hostname: str, budget: Budget) -> str:
    """The standard output of a program whose standard input is `given`."""
    match argv:
        case ["hostname"] | ["uname", "-n"]:
            return hostname + "\n"
        case ["hostname", "-s"]:
            return hostname.partition(".")[0] + "\n"
        case ["echo", *words]:
            text = " ".join(words).replace(" " + UNKNOWN, UNKNOWN)  # an unknown word may be none
            return UNKNOWN if "\\" in text or text.startswith(("-", UNKNOWN)) else text + "\n"
        case ["printf", "%s" | "%s\\n" as form, text] if type(text) is str:
            return text + "\n" * (form != "%s")
        case ["cat"]:
            return given
        case ["head", "-1" | "-n1"] | ["head", "-n", "1"]:
            line, newline, _ = given.partition("\n")
            return UNKNOWN if UNKNOWN in line else line + newline
        case ["tr", old, new] if _SINGLE.fullmatch(old) and _SINGLE.fullmatch(new):
            return replace(given, old.replace("\\n", "\n"), new.replace("\\n", "\n"), budget, everywhere=True)
    line = given.removesuffix("\n")
    if not line or "\n" in line or not line.isascii() or any(UNKNOWN in word for word in argv):
        return UNKNOWN
    return _edited(argv, line, budget) + ("\n" if given.endswith("\n") or argv[0] in ("cut", "awk") else UNKNOWN)


def _edited(argv: list[str], line: str, budget: Budget) -> str:
    """An unknown part of the line is taken to hold no line break."""
    options = " ".join(argv[1:])
    if len(options) > 80:
        return UNKNOWN
    match argv:
        case ["rev"]:
            return line[::-1]
        case ["cut", *_] if cut := _CUT.fullmatch(_CUT_FIELD_FIRST.sub(r"\2 \1", options)):
            first = int(cut["first"])
            last = first if not cut["range"] else int(cut["range"][1:] or len(line) + first)
            fields = line.split(cut["separator"])
            if last < first or UNKNOWN in "".join(fields[:last]):
                return UNKNOWN
            return cut["separator"].join(fields[first - 1 : last]) if fields[1:] else line
        case ["awk", *_] if awk := _AWK.fullmatch(options):
            fields = line.split(awk[1]) if awk[1] else re.findall(r"[^ \t]+", line)
            passed = fields[-1:] if awk[2] == "NF" else fields[: int(awk[2])]
            if not passed or UNKNOWN in "".join(passed):
                return UNKNOWN
            return passed[-1] if awk[2] == "NF" or len(passed) == int(awk[2]) else ""
        case ["sed", script] | ["sed", "-e" | "-E" | "-r", script] if sed := _SED.fullmatch(script):
            regex = plain_regex(sed[1] if argv[1] in ("-E", "-r") else _extended(sed[1]), line, budget)
            if regex and not (sed[3] and regex.search("")) and (regex.groups or sed[2] != "\\1"):
                return regex.sub(sed[2], line, count=0 if sed[3] else 1)
        case ["grep", "-o" | "-oE" | "-Eo", pattern] | ["grep", "-o" | "-E", "-E" | "-o", pattern]:
            regex = plain_regex(pattern if "E" in "".join(argv[1:-1]) else _extended(pattern), line, budget)
            if regex and pattern.endswith("$") and pattern[0] != "-" and (found := regex.search(line)) and found[0]:
                return found[0]
    return UNKNOWN


def _extended(basic: str) -> str:
    """Basic expressions put a backslash before the `(`, `)` and `+` that are special."""
    return re.sub(r"\\?[()+]", lambda match: match[0][1:] or "\\" + match[0], basic)

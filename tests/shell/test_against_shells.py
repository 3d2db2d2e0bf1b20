"""Whatever is called known is what a real shell gives. `python -m tests.shell.test_against_shells N` tries more."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.shell.scripts import ARGUMENTS, ENV, script
from webhook.evidence.programs import Command, Unreadable, programs
from webhook.evidence.shell.variables import Loose
from webhook.model.env import UNKNOWN, Budget

EXPORTED = ("A", "B", "X")
TOOLS = {
    "show": r"""printf '%s\036' "$(printf '%s\037' "$@" ENV "${A-none}" "${B-none}" "${X-none}")" >>shown""",
    "hostname": "echo job-3",
    # What these two do cannot be read from the script.
    "unseen": "echo >>calls; n=$(wc -c <calls); [ $((n % 3)) = 0 ] && echo u v; [ $((n % 2)) = 0 ]",
    "again": "echo >>rounds; n=$(wc -c <rounds); [ $((n % 4)) != 0 ] && [ $n -lt 16 ]",
}
EXPANSION_ERROR = re.compile(
    "syntax error|readonly variable|division by|bad (subst|array)|invalid|too great|recursion|circular|cannot assign"
)
SHELLS = {"bash": ("bash", "bash"), "dash": ("dash", "sh"), "bash as sh": ("bash --posix", "sh")}


def install(folder):
    for name, text in TOOLS.items():
        (folder / name).write_text(f"#!/bin/dash\nPATH=/usr/bin:/bin\n{text}\n")
        (folder / name).chmod(0o755)


def really_shown(shell, text, folder):
    for name in ("shown", "calls", "rounds"):
        (folder / name).write_text("")
    env = {**ENV, "PATH": f"{folder}:/usr/bin:/bin"}
    argv = [*shell.split(), "-c", text, "sh", *ARGUMENTS]
    done = subprocess.run(argv, env=env, cwd=folder, input="", capture_output=True, text=True, timeout=20, check=False)
    # After an error in an expansion bash drops the rest of the line, which is not modelled.
    if EXPANSION_ERROR.search(done.stderr):
        return []
    return (folder / "shown").read_text().split("\036")[:-1]


def as_pattern(program):
    """What the stand-in may print. A variable that the env does not list is not exported."""
    exported = [program.env.get(name, "none") for name in EXPORTED]
    if program.is_after_source:  # a launcher in a shell of its own may then have more
        exported = [program.env.get(name, UNKNOWN) for name in EXPORTED]
    words = [
        f"(?:{known(word, '.*')}\037)?" if isinstance(word, Loose) else known(word, ".*") + "\037"
        for word in [*program.args, "ENV", *exported]
    ]
    return re.compile("".join(words), re.DOTALL)


def known(word, wildcard):
    return wildcard.join(map(re.escape, re.split(UNKNOWN + "+", word)))


def compare(kind, seeds, folder):
    """The faults, the number of values that the stand-in got, and how many of them were known."""
    real_shell, name = SHELLS[kind]
    faults, values, certain = [], 0, 0
    for seed in seeds:
        text = script(seed, is_bash=kind == "bash")
        try:
            found = list(
                programs(Command([name, "-c", text, "sh", *ARGUMENTS], ENV), "job-3", Budget(), has_hidden=False)
            )
        except Unreadable:
            continue
        shows = [each for each in found if "./show" in (f"./{each.name}", *each.args)]
        shows = [
            each._replace(args=each.args[each.args.index("./show") + 1 :]) if each.name == "env" else each
            for each in shows
        ]
        for line in really_shown(real_shell, text, folder):
            fitting = [each for each in shows if as_pattern(each).fullmatch(line)]
            if not fitting:
                ours = [(each.args, each.env) for each in shows if each.args[0] == line.partition("\037")[0]]
                faults.append(f"seed {seed}:\n{text}\nreal: {line.split(chr(31))}\nread: {ours}")
                break
            values += 3
            certain += sum(UNKNOWN not in word for word in fitting[0].args[1:4])
    return faults, values, certain


@pytest.mark.parametrize("kind", SHELLS)
def test_a_known_value_is_the_real_one_and_many_are_known(kind, tmp_path):
    install(tmp_path)
    faults, values, certain = compare(kind, range(150 if kind == "bash" else 75), tmp_path)
    assert not faults, faults[0]
    assert values > 300
    assert certain > 0.4 * values  # of scripts that are far odder than real ones


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as path:
        install(Path(path))
        for each in SHELLS:
            first = int(sys.argv[2]) if sys.argv[2:] else 0
            wrong, total, right = compare(each, range(first, first + int(sys.argv[1])), Path(path))
            print(*wrong[:4], f"{each}: {len(wrong)} scripts wrong; {right} of {total} values known", sep="\n\n")

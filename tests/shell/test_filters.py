import subprocess

import pytest

from webhook.evidence.programs import Command, programs
from webhook.model.env import UNKNOWN, Budget

LINES = ["job-0-12", "a-0.s,b-1.s,c-2.s", "plain", "10.0.0.1  head x", "-", "a,,b,", "7", ""]
FILTERS = [
    "cat",
    "rev",
    "head -1",
    "tr , '\\n' | head -n 1",
    "tr - _",
    "cut -d, -f1",
    "cut -d - -f 2",
    "cut -f2- -d.",
    "cut -d- -f1-2",
    "cut -d' ' -f3",
    "rev | cut -d- -f2- | rev",
    "awk '{print $2}'",
    "awk -F- '{print $NF}'",
    "awk -F . '{ print $1 }'",
    "awk -F, '{print $4}'",
    "sed 's/.*-//'",
    "sed 's/-[0-9]*$/-0/'",
    "sed -e 's/,/ /g'",
    "sed 's/-[0-9]\\+$//'",
    "sed -E 's/.*-([0-9]+)$/\\1/'",
    "sed 's/.*-\\([0-9]*\\)$/\\1/'",
    "grep -o '[0-9]*$'",
    "grep -oE '[^-]+$'",
]


def read(script, env):
    return list(programs(Command(["bash", "-c", script], env), "", Budget(), has_hidden=False))[-1].args


@pytest.mark.parametrize("tool", FILTERS)
def test_a_filter_prints_what_the_real_tool_does(tool):
    env = {f"V{number}": line for number, line in enumerate(LINES)}
    words = " ".join(f'"$({writer} "${name}" | {tool})"' for name in env for writer in ("echo", "printf %s"))
    real = subprocess.run(["/bin/bash", "-c", f"printf '%s\\0' {words}"], env=env, capture_output=True, check=True)
    ours = read(f"go {words}", env)
    assert UNKNOWN not in ours[0]
    for mine, theirs in zip(ours, real.stdout.decode().split("\0")[:-1], strict=True):
        assert theirs.startswith(mine.partition(UNKNOWN)[0]) if UNKNOWN in mine else mine == theirs


@pytest.mark.parametrize(
    "tool",
    ["cut -c1", "cut -d- -f1 file", "sed 's/o*/x/g'", "sed 's/j/&&/'", "tr a-z A-Z", "awk '{print $1 $2}'", "cat >f"],
)
def test_any_other_form_is_unknown(tool):
    assert read(f'go "$(echo job-0 | {tool})"', {}) == [UNKNOWN]

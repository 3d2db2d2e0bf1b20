"""The exact verdict of every case, so that a change of one shows in a diff. PIN=1 rewrites the file."""

import json
import os

from tests.support import CASES, recorded, verdict


def test_every_verdict_is_as_pinned():
    cases = sorted(str(path.relative_to(CASES)) for path in CASES.glob("*/*.json"))
    verdicts = {case: verdict(recorded(case)) for case in cases}
    if os.environ.get("PIN"):
        (CASES / "pinned.json").write_text(json.dumps(verdicts, indent=1) + "\n")
    assert verdicts == json.loads((CASES / "pinned.json").read_text())

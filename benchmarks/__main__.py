"""`make bench`. ARGS may name some parts, and `--write` puts a whole run into docs/performance.md."""

import argparse
import json
import os
import platform
import re
import sys
from pathlib import Path

from benchmarks import admission, apiserver, chart, dns, footprint
from tests.e2e import kube
from tests.support import ROOT

PARTS = {"dns": dns, "footprint": footprint, "admission": admission, "apiserver": apiserver}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
parser.add_argument("--write", action="store_true")
arguments = parser.parse_args()
if set(arguments.parts) - set(PARTS) or (arguments.parts and arguments.write):
    parser.error(f"give --write, or some of {', '.join(PARTS)}")

kube.install()
rows = []
for part in arguments.parts or PARTS:
    for row in PARTS[part].measure():
        print(f"{row.measure}: {row.ratio}", file=sys.stderr)
        rows.append(row)

processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
version = json.loads(kube.kubectl("get", "--raw", "/version").stdout)["gitVersion"]
lines = ["| measure | startgate | baseline | ratio | target | holds |", "| --- " * 6 + "|"]
lines += [f"| {' | '.join(row[:-1])} | {'yes' if row.holds else 'NO'} |" for row in rows]
lines += [
    "",
    (
        f"Hardware: {os.cpu_count()} cores of {processor[1] if processor else platform.machine()}, shared by the "
        f"cluster and the load. Kubernetes {version}; Python {platform.python_version()} outside the cluster."
    ),
    "",
    *footprint.sizes(),
]
report = "\n".join(lines)
print(report)

if arguments.write:
    page = ROOT / "docs/performance.md"
    before, _, after = page.read_text().split("<!-- make bench -->")
    page.write_text(f"{before}<!-- make bench -->\n{report}\n<!-- make bench -->{after}")
    chart.draw(dns.DELAYS, ROOT / "docs/release.svg")
sys.exit(not all(row.holds for row in rows))

"""What training manifests really write. Each must stay known, and agree with bash."""

import subprocess

import pytest

from webhook.evidence.programs import Command, programs
from webhook.model.env import Budget

ENV = {"HOSTS": "job-0.peers,job-1.peers", "HOSTNAME": "job-3", "RANK": "3", "ADDR": "job-0.peers"}
IDIOMS = [
    'export A=${NONE:-$ADDR} R="$RANK"',
    ': "${A:=$ADDR}" "${RANK:?}"; readonly R=$RANK',
    "A=${HOSTS%%,*} R=${HOSTNAME##*-}",
    "A=${HOSTNAME%-[0-9]*}-0.peers R=${HOSTNAME#job-}",
    "A=$ADDR R=$(( (RANK * 8 + 4) / 8 % 4 ))",
    "A=$ADDR R=$((10#$RANK))",
    'if [ "$RANK" -eq 0 ]; then A=localhost; else A=$ADDR; fi; R=3',
    "if [[ $HOSTNAME == *-0 || ! -n $ADDR ]]; then A=localhost; elif (( RANK > 0 && RANK < 4 )); then A=$ADDR; fi; R=3",
    "case $RANK in 0) A=localhost ;; 1|2) A=b ;; *) A=$ADDR ;; esac; R=3",
    "A=$ADDR R=$RANK i=0; until true; do sleep 1; i=$((i + 1)); ((i++)); let i++; [ $i -gt 9 ] && break; done",
    "A=$ADDR R=$RANK; for ((i = 0; i < R; i++)); do :; done; for try in 1 2; do true && break; done",
    'f() { local A=$1; shift; R=$1; }; A=$ADDR; f other "$RANK"',
    "clean() { local code=$?; }; trap clean EXIT TERM ERR; A=$ADDR R=$RANK",
    "A=$(echo $HOSTS | cut -d, -f1) R=$(echo $HOSTNAME | awk -F- '{print $NF}')",
    "A=$(echo $HOSTS | tr , '\\n' | head -1) R=$(echo $HOSTNAME | sed 's/.*-//')",
    "[[ $HOSTNAME =~ -([0-9]+)$ ]] || exit 1; A=$ADDR R=${BASH_REMATCH[1]}",
    'IFS=, read -ra all <<<"$HOSTS"; A=${all[0]} R=$((${#all[@]} + 1))',
    "declare -a all=(${HOSTS//,/ }); A=${all[RANK - 3]} R=3",
    'COMMAND="export A=$ADDR R=$RANK"; eval $COMMAND',
]


@pytest.mark.parametrize("idiom", IDIOMS)
def test_an_idiom_gives_the_address_and_the_rank(idiom):
    script = f'{idiom}\n/bin/echo "$A" "$R"'
    *_, last = programs(Command(["bash", "-c", script], ENV), "job-3", Budget(), has_hidden=False)
    real = subprocess.run(["/bin/bash", "-c", script], env=ENV, capture_output=True, text=True, check=True)
    assert last.args == real.stdout.split() == ["job-0.peers", "3"]

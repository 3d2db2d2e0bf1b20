import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import job_pod, script_pod, verdict
from webhook.evidence.programs import Command, programs
from webhook.model.env import UNKNOWN, Budget

A = "job-0.peers"
RUN = "torchrun --master-addr=$ADDR t.py"


@pytest.mark.parametrize(
    "script",
    [
        RUN,
        f"ADDR=$(getent hosts $ADDR | cut -d' ' -f1); {RUN}",
        "torchrun $FROM_THE_IMAGE --master-addr=$ADDR t.py",
        f"set -euo pipefail\n# it's a comment\ncd /app && pip install -r r.txt && exec {RUN} 2>&1 | tee log",
        'torchrun \\\n  --nproc-per-node $(nvidia-smi -L | wc -l) \\\n  --master-addr "${ADDR}" t.py',
        "torchrun --node-rank=$((JOB_COMPLETION_INDEX + 1)) --master-addr=$ADDR t.py",
        'torchrun --master-addr="${HOSTNAME%-*}-0.peers" t.py',
        "torchrun --master-addr=${NONE:-job-0.peers} $HOME/t.py $@",
        "export PET_MASTER_ADDR=$ADDR; torchrun t.py",
        "PET_MASTER_ADDR=$ADDR torchrun t.py",
        "set -a; PET_MASTER_ADDR=$ADDR; torchrun t.py",
        'OPTIONS="--nnodes 2 --master_addr $ADDR"\ntorchrun $OPTIONS t.py',
        'OPTIONS=(\n  --nnodes 2\n  --master_addr "$ADDR"\n)\ntorchrun "${OPTIONS[@]}" t.py',
        f'CMD="{RUN}"; eval $CMD',
        f"source /opt/conda/bin/activate env; {RUN}",
        f'eval "$(conda shell.bash hook)"; {RUN}',
        f"cat >t.py <<'END'\nprint('it\"s')\ntorchrun --standalone\nEND\n{RUN}",
        f"main() {{\n  {RUN}\n}}\nmain",
        f"function main {{ {RUN}; }}; main",
        f"bash -lc '{RUN}'",
        f"for try in 1 2 3; do {RUN} && break; done",
        f"for ((i = 0; i < 3; i++)); do {RUN}; done",
        f"case $MODE in a|b) echo a ;; *) {RUN} ;; esac",
        f"if [ $R = 0 ]; then torchrun --node-rank=0 --master-addr=$ADDR t; else {RUN}; fi",
        f"pip install x && export B=$ADDR && {RUN.replace('ADDR', 'B')}",
        "RANK=1 MASTER_ADDR=$ADDR llamafactory-cli train c.yaml 2>&1 | tee log",
        "RANK=1 MASTER_ADDR=$ADDR python t.py && python upload.py",
        f"[[ $HOSTNAME =~ (.*)-([0-9]+)$ ]] || exit 1; time (pip install x); (( Y = 1 << 3 ))\n{RUN}",
        f"command -v torchrun || pip install torch; deepspeed --version; sudo -E {RUN}",
        f'if [ "$JOB_COMPLETION_INDEX" = 0 ]; then torchrun --master-addr=localhost t.py; else {RUN}; fi',
        f"N=2; if [[ $N -gt 2 ]]; then ADDR=a; elif ! test $N -eq 1; then {RUN}; else torchrun --standalone t; fi",
        f'if [ -z "$ADDR" ]; then ADDR=localhost; fi; [ 1 = 2 ] && ADDR=b || echo no; {RUN}',
        'A=(); A+=(--nnodes 2); B="-m"; B+=" --master-addr $ADDR"; torchrun "${A[@]}" $B t.py',
        f'retry() {{ until "$@"; do sleep 1; done; }}; retry {RUN}',
        "source $HOME/.local/bin/env; $(which python) -m torch.distributed.run --master-addr $ADDR t.py",
        "export MASTER_ADDR=$ADDR WORLD_SIZE=2; python t.py; echo done",
    ],
)
def test_finds_the_launch(script):
    assert verdict(script_pod(script, {"ADDR": A})) == A


@pytest.mark.parametrize("step", ["env | grep NCCL;", "set -eo pipefail; env | grep NCCL\n", "env | grep NCCL &&"])
def test_a_command_that_may_merely_fail_leaves_the_rank_sure(step):
    assert verdict(script_pod(f"{step} torchrun --node-rank=1 --master-addr=head t.py")) == "head"


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (f"ADDR=localhost; {RUN}", "local-address"),
        (f"ADDR=`hostname -i`; {RUN}", "unknowable"),
        (f"if [ $R = 0 ]; then ADDR=localhost; fi; {RUN}", "unknowable"),
        (f"[ $R = 0 ] && ADDR=localhost\n{RUN}", "unknowable"),
        (f"./probe || ADDR=localhost; {RUN}", "unknowable"),
        (f"case $R in 0) ADDR=localhost ;; esac; {RUN}", "unknowable"),
        (f"read -r ADDR <file; {RUN}", "unknowable"),
        (f"./make-env >cluster.env; . ./cluster.env; {RUN}", "unknowable"),
        (f"export $(cat .env); {RUN}", "unknowable"),
        (f"unset ADDR; {RUN}", "local-address"),
        (f"main() {{ {RUN}; }}; ADDR=localhost; main", "local-address"),
        ("torchrun --master-addr='$ADDR' t.py", "unknowable"),
        ("PET_MASTER_ADDR=$ADDR; torchrun t.py", "local-address"),
        (f"# {RUN}\nsleep 1", "not-training"),
        (f"echo '{RUN}'", "not-training"),
        (f"if [ $N = 1 ]; then torchrun --standalone t.py; else {RUN}; fi", "ambiguous"),
        ("if [ $R = 0 ]; then exec ./head.sh; fi; torchrun --node-rank=1 --master-addr=head t.py", "might-own"),
        ("(( R == 0 )) && exec ./head.sh; torchrun --node-rank=1 --master-addr=head t.py", "might-own"),
        ("./is-head && exec ./head.sh; torchrun --node-rank=1 --master-addr=head t.py", "might-own"),
        ("torchrun --node-rank=$((JOB_COMPLETION_INDEX - 1)) --master-addr=head t.py", "master"),
        (f"[ $JOB_COMPLETION_INDEX = 1 ] && exec sleep 1; {RUN}", "not-training"),
        (f"if [ $R = 0 ]; then :; elif [ 1 = 1 ]; then ADDR=localhost; fi; {RUN}", "unknowable"),
        (f"if ./check && [ 1 = 1 ]; then ADDR=localhost; fi; {RUN}", "unknowable"),
        ("RANK=1 MASTER_ADDR=localhost python t.py", "local-address"),
        (f"{RUN} 'open", "unreadable"),
        (f"loop() {{ loop; }}; loop; {RUN}", "unreadable"),
        ("echo 'open", "not-training"),
    ],
)
def test_leaves_the_pod_alone(script, reason):
    assert verdict(script_pod(script, {"ADDR": A})) == reason


@pytest.mark.parametrize(
    "shell", [["sh", "-ec"], ["/bin/bash", "--login", "-c", "--"], ["bash", "-euo", "pipefail", "-c"]]
)
def test_shell_options(shell):
    assert verdict(job_pod(shell, {"ADDR": A}, args=[RUN])) == A


def test_positional_arguments():
    assert verdict(job_pod(["sh", "-c", 'exec "$@"', "sh", "torchrun", "--master-addr", A, "t.py"])) == A


PIECES = ["a", "-b", " ", "  ", "'x y'", '"$A"', "$A/", "${A}", "$B ", '"$B"', "${E:-d e}", "${E-d}", "${A:+p}", "${E}"]
PIECES += ['""', "''", "\\ ", '\\"', "\\\n", '"\\$A \\a"', "${A%-*}", "${A%%-*}", "${A#*-}", "${A##*-}", "=", "x#"]


@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_words_are_those_of_a_real_shell(words):
    env = {"A": "job-0-1", "B": " p  q ", "E": ""}
    real = subprocess.run(["/bin/sh", "-c", f"printf '%s\\0' first {words}"], env=env, capture_output=True, check=True)
    [program] = programs(Command(["sh", "-c", f"first {words}"], env), "", Budget(), has_hidden=False)
    assert [program.name, *program.args] == real.stdout.decode().split(UNKNOWN)[:-1]


def test_a_sum_gives_the_first_pod_of_a_workers_job_its_rank():
    assert verdict(script_pod("torchrun --node-rank=$((${HOSTNAME##*-} + 1)) --master-addr=head t", index=0)) == "head"


def test_a_script_of_100_kb_is_read():
    step = 'if [ -d /d/%d ]; then\n  echo "copying $NAME to the scratch disk"\n  cp -r /d/part /scratch/\nfi\n'
    for line in (step, "pip install --no-cache-dir package-%d==1.0\n", "export SETTING_NUMBER_%d=some-longer-value\n"):
        script = "".join(line % number for number in range(100_000 // len(line)))
        assert verdict(script_pod(script + RUN, {"ADDR": A})) == A

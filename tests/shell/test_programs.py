"""What `programs` tells of a script. A `?` stands for an unknown part."""

import random
from contextlib import suppress

import pytest

from tests.shell.scripts import script as made_up
from webhook.evidence.programs import Command, Unreadable, programs
from webhook.model.env import UNKNOWN, Budget, TooLarge

ENV = {"ADDR": "head", "R": "1", "HOSTS": "a-0.s," + UNKNOWN, "SECRET": UNKNOWN}


def read(script, name="bash"):
    return list(programs(Command([name, "-c", script], ENV), "job-3", Budget(), has_hidden=False))


def line(program):
    return " ".join([program.name, *program.args]).replace(UNKNOWN, "?")


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("f() { local ADDR=localhost; }; f; go $ADDR", "head"),
        ("f() { local ADDR=inner; g; }; g() { go $ADDR; }; f", "inner"),
        ("f() { if x; then local ADDR; fi; ADDR=b; }; f; go $ADDR", "?"),
        ("f() { shift; go $1 $#; }; f a b", "b 1"),
        ("f() { shift; go $1; }; f $(x) b", "?"),
        ('f() { go "${@:2}"; }; f a b c', "b c"),
        ('f() { local A="$@"; go "$A"; }; f a b', "a b"),
        ("unset A; A=${A:=n} x; go $A", "?"),
        ("set -a; getopts a X; bash -c 'go ${X:-none}'", "?"),
        ("read A <<<~; go $A", "?"),
        ("readonly A=a; read A R <<<'b c'; go $R", "?"),
        ("command export A=$ADDR; go $A", "?"),
        ("set -- a b; go $2", "b"),
        ("let R=R-1; go $R $ADDR", "? head"),
        ("((R--)); go $R $ADDR", "? head"),
        (": $((R = 0)); go $R", "?"),
        ("((X = R * 8)); go $X $R", "? 1"),
        ("(($SECRET++)); go $R", "?"),
        ("((R <<= 1, X = 2)); go $R $ADDR", "? head"),
        ("me=${HOSTNAME##*-}; go $((me * 8)) $((R - 1))", "24 0"),
        ("printf -v ADDR %s b; go $ADDR", "b"),
        ("printf -v ADDR %s-%d b 1; go $ADDR $R", "? 1"),
        ("f() { go $ADDR; }; ADDR=localhost f", "localhost"),
        ("f() { :; }; ADDR=localhost f; go $ADDR", "head"),
        ("declare -n P=ADDR; P=b; go $ADDR", "?"),
        ("declare -i R; R=R-1; go $R $ADDR", "? head"),
        ("readonly A=a; go $A", "a"),
        ("mapfile -t ADDR <f; getopts a R; go $ADDR $R", "? ?"),
        ("trap 'ADDR=b' ERR; ADDR=c; x; go $ADDR $R", "? 1"),
        ("trap clean ERR; clean() { ADDR=b; }; x; go $ADDR", "?"),
        ("trap 'kill $pid; exit 1' TERM INT; trap 'ADDR=b' EXIT; go $ADDR", "head"),
        ("while x; do go $ADDR $R; ADDR=b; done", "? 1"),
        ("while x; do ADDR=b; y && break; ADDR=head; done; go $ADDR", "?"),
        ("for h in a b; do ADDR=$h; done; go $ADDR", "b"),
        ("ADDR=a | x; (ADDR=b); ADDR=c & go $ADDR", "head"),
        ("if x; then f() { ADDR=b; }; fi; f; go $ADDR", "?"),
        ("f() { go $ADDR; }; if x; then f() { :; }; fi; f", "?"),
        ("f() { x && return; ADDR=b; }; f; go $ADDR", "?"),
        ("case $HOSTNAME in *-0) ADDR=a ;; job-*) ADDR=b ;; esac; go $ADDR", "b"),
        ("$(x); go $ADDR", "?"),
        ("$PIP install x; go $ADDR", "head"),
        ("$SUDO export ADDR=b; go $ADDR", "?"),
        ("IFS=$'\\n\\t'; A='a b'; go $A $ADDR", "a b head"),
        ("IFS=a; go $ADDR", "?"),
        ("go a{1,2} ~/x *.py", "a? ?/x ?"),
        ("export A={a,b}; go $A", "?"),
        ("x <<E\n$((R = 0))\nE\ngo $R", "?"),
        ("[[ $HOSTNAME =~ -([0-9]+)$ ]] || exit 1; go ${BASH_REMATCH[1]}", "3"),
        ("V=ADDR; go ${!V} ${ADDR/ea/oo} ${HOSTNAME: -1}", "head hood 3"),
        ("go $(hostname | rev | cut -d- -f1 | rev) `hostname -s`", "3 job-3"),
        ('go ${HOSTS%%,*} $(echo "$HOSTS" | cut -d, -f1) ${HOSTS##*,} $(cut -d, -f2 <<<$HOSTS)', "a-0.s a-0.s ? ?"),
        ('IFS=, read -ra all <<<"$HOSTS"; go ${all[0]} ${all[1]} ${#all[@]}', "a-0.s ? ?"),
        ("all=(${HOSTS//,/ }); go ${all[0]}", "a-0.s"),
        ("hostname() { x; }; go $(hostname)", "?"),
        ("X=$(if then); go $X $ADDR", "? head"),
        ("f() { f; }; X=$(f); go $ADDR", "head"),
        ("bash <<'E'\nA=$ADDR\ngo $A\nE", "head"),
        ("env -i bash -c 'go ${ADDR:-none}'", "none"),
        ("export -n ADDR; bash -c 'go ${ADDR:-none}'", "none"),
        ("env $(cat .env) bash -c 'go $ADDR'", "?"),
        ("bash -ac 'A=a; sh -c \"go \\$A\"'", "a"),
        ("bash -c 'go \"${@:0}\"' a b", "a b"),
    ],
)
def test_a_value_is_right_or_unknown(script, expected):
    assert [line(each) for each in read(script) if each.name == "go"] == [f"go {expected}"]


@pytest.mark.parametrize("step", ["let R=0", "((R--))", "declare R=0", "R+=0", "[[ a = a ]] && R=0", "R=0 :"])
def test_sh_may_be_bash_or_dash(step):
    assert line(read(f"{step}; go $R $ADDR", "sh")[-1]) == "go ? head"


def test_commands_in_substitutions_are_listed():
    found = read('echo a; ip=$(getent hosts "$ADDR" | sort); x `echo $R` <(cat /f); for h in $ADDR b; do :; done')
    assert [(line(each), each.is_substituted) for each in found] == [
        ("getent hosts head", True),
        ("sort", True),
        ("echo 1", True),
        ("cat /f", True),
        ("x 1 /dev/fd/?", False),
        ("for head b", False),
    ]


@pytest.mark.parametrize("script", ["x </$ADDR", "A=$(</head)", "read A </head", "while read A; do :; done </head"])
def test_input_files_are_listed(script):
    assert [each.inputs for each in read(script)] == [("/head",)]


@pytest.mark.parametrize(
    "script",
    ["python -c 'f(1)'", "python - <<E\nf($R)\nE", "python <<-'E'\n\tf(1)\n\tE", "python <<<'f(1)'"],
)
def test_inline_code_is_kept(script):
    assert [each.text.strip() for each in read(script)] == ["f(1)"]


@pytest.mark.parametrize("step", ["source /opt/tune.sh", "[ -f /opt/tune.sh ] && . /opt/tune.sh"])
def test_values_survive_a_source_but_are_in_doubt(step):
    before, source, after = read(f"x; {step}; bash -c 'go $ADDR'")
    assert (before.is_after_source, before.is_certain) == (False, True)
    assert line(source) == "source /opt/tune.sh"
    assert (line(after), after.env["ADDR"], after.is_after_source, after.is_certain) == ("go head", "head", True, False)


@pytest.mark.parametrize(
    "step",
    [
        "x >/tmp/e; . /tmp/e",
        "x --out=/tmp/e.sh; cd /tmp; source e.sh",
        "x >>~/.bashrc; . ~/.bashrc",
        "source <(x)",
        "source $SECRET",
        'eval "$(x)"',
        'eval "A=$SECRET"',
    ],
)
def test_nothing_survives_code_that_the_script_makes(step):
    last = read(f"{step}; go $ADDR")[-1]
    assert (line(last), last.env["ADDR"]) == ("go ?", UNKNOWN)


def test_true_is_a_program_as_it_is_without_a_shell():
    assert [each.name for each in read("true")] == ["true"]


def test_tool_set_up_is_passed_over():
    [only] = read("source /opt/conda/bin/activate e; go $ADDR")
    assert (line(only), only.is_certain, only.is_after_source) == ("go head", True, False)


@pytest.mark.parametrize(
    ("step", "is_certain"),
    [
        ("[ -d /data ] || exit 1", True),
        ("if [ -z $SECRET ]; then echo no; exit 1; fi", True),
        ("download || exit", True),
        ("set -eo pipefail; env | grep NCCL", True),
        ("env | grep -q NCCL || true", True),
        ("hostname | grep job || exit 1", True),
        ("env | grep NCCL && pip list | grep torch && x", True),
        ("show() { env | grep NCCL; }; show", True),
        ("if ! x | grep -q ok; then exit 1; fi", True),
        ("for try in 1 2; do x && break; done", True),
        ("until nslookup head | grep -q Name; do sleep 1; done", True),
        ("hostname -f | grep 0$ && ./head.sh", False),
        ("echo $SECRET | grep 0 && ./head.sh", False),
        ("is_head() { x | grep -q 0; }; is_head && ./head.sh", False),
        ("(x | grep 0 >/dev/null) && A=1 || ./head.sh", False),
        ("env | grep RANK=0 && exec ./head.sh", False),
        ("if env | grep RANK=0; then ./head.sh; fi", False),
        ("if x; then :; elif ./head.sh; then :; fi", False),
        ("if x; then while true; do sleep 9; done; fi", False),
        ("while [ $SECRET = 0 ]; do ./head.sh; done", False),
        ("is_head() { if x; then true; else false; fi; }; is_head && ./head.sh", False),
        ("[ $SECRET = 0 ] && ./head.sh", False),
        ("./is-worker || exec ./head.sh", False),
        ("case $SECRET in 0) ./head.sh ;; esac", False),
        ("is_head() { [ $SECRET = 0 ]; }; is_head && ./head.sh", False),
    ],
)
def test_a_fork_between_roles_leaves_doubt(step, is_certain):
    assert read(f"{step}; go")[-1].is_certain is is_certain


@pytest.mark.parametrize(
    ("opener", "closer"),
    [
        ("(", " )"),
        ("{ ", "; }"),
        ("x $(", ")"),
        (': "${A:-', '}"'),
        ("x $((", "))"),
        ("f() { ", "; }; f"),
        ("eval ", ""),
    ],
)
@pytest.mark.parametrize("depth", [7, 23, 3000])
def test_nesting_never_overflows_the_stack(opener, closer, depth):
    with suppress(Unreadable, TooLarge):
        assert read(f"g() {{ {opener * depth}g{closer * depth}; }}; g; go")[-1].name == "go"


def test_a_damaged_script_is_read_or_refused():
    rng, refused = random.Random(1), 0
    for seed in range(300):
        text = list(made_up(seed, is_bash=True))
        for _ in range(2):
            text[rng.randrange(len(text))] = rng.choice(["", UNKNOWN, "é", "²", *"(){}[]<>$`'\"\\;&|\n#=!"])
        try:
            read("".join(text))
        except Unreadable:
            refused += 1
    assert 30 < refused < 270

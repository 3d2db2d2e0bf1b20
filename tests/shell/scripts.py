"""Makes up scripts from a seed. Each `show` has a number of its own, and stands in for a launcher."""

import itertools
import random
import re

ENV = {"A": "job-0.peers", "B": "p q", "R": "2", "HOSTNAME": "job-3", "H": "a-0.s,b-1.s"}
ARGUMENTS = ["one", "two 2", "3"]

# In these, V is any variable, W a word, C a condition, S a step, L a step in a loop and F a function's name.
# ` | ` parts the choices, so `@` stands for the shell's `|`, and `¶` for a line break.
# ruff: noqa: E501
WORDS = r"""
x | 0 | 1 | 7 | h-1.s | "$V" | $V | ${V} | "a $V" | '$V' | "" | $1 | "$2" | "$@" | $* | "$*" | $# | $V$V | a\ b
${V:-W} | "${V:-d e}" | ${V-d} | ${V:=n} | ${V:+W} | "${V+$@}" | ${1:-z} | ${V%-*} | ${V##*-} | ${V%%.*} | ${V#?}
${V%[0-9]} | "${V%"-*"}" | ${V%$V} | ${#V} | ${HOSTNAME##*-} | ${H%%,*} | $((R + 1)) | $((R * 8 - 1)) | $((R=0)) | $((R += 2))
$((-7 / 2 + R % 2)) | $((R > 1 && R < 5)) | $((R ? 1 : (R=5))) | $((0 && (R=9))) | $((010)) | $(echo $V) | `echo W` | "$(S)"
$(echo "$H" @ cut -d, -f2) | $(hostname) | $(unseen) | "$(unseen)" | ${V:-$(unseen)} | * | ~ | a=~ | "$(printf %s "$V")" | $?
"""
BASH_WORDS = r"""
${V/-/_} | ${H//,/ } | ${V:1} | ${V: -1} | ${V:1:2} | ${V^^} | ${!P} | ${V[0]} | ${V[1]} | "${V[@]}" | ${V[*]} | ${#V[@]}
${V[-1]} | $((R++)) | $((--R)) | $[R=4] | {a,b} | x{1..2} | $'a\tb' | $'\x41' | $"x" | "${@:0:2}" | "${V[@]:1}" | ${V[R=0]} | ${V:R=1} | "${@:2}" | $((10#08))
${BASH_REMATCH[1]} | $(cut -d. -f1 <<< "$V") | ${!P:=i} | "${V[@]:-e}" | "x${V[@]}y"
"""
CONDITIONS = """
true | false | unseen | ! unseen | [ "$V" = W ] | [ $R -eq 2 ] | [ $R != 0 ] | [ -z "$V" ] | test -n "$V" | [ -n $V ] | ! [ $R -lt 2 ]
F | F W | C && C | C @@ C | [ $# -gt 1 ] | [ ! -z W ] | [ -d /tmp ] | V=W | V=$(false) | ( C ) | [ "$R" == 2 ] | [[ $R = 2 ]] | ((R))
echo > /missing/file | shift
"""
BASH_CONDITIONS = """
[[ $V == job-* ]] | [[ $R -gt 1 && -n $V ]] | [[ ! $V @@ ( $R != 2 && $V = "W" ) ]] | (( R > 1 )) | ((R--)) | let R-=2
[[ $HOSTNAME =~ -([0-9]+)$ ]] | [[ $V =~ ^(.*)-([0-9]+)$ ]] | [[ R=1 -eq 1 ]] | [[ $V == $V ]]
"""
STEPS = """
V=W | V=W | V=W | R=1 | V=W V=W | export V=W | export V | V=W show | show | show | show | F | F W W | V=W F | V=W : | V=W true
unset V | shift | shift 2 | set -- W W | set -a | set +a | : W | local V | local V="$@" | local V=W | local V=W V=W | readonly V=W | eval 'V=W'
eval "V=$R" | $(unseen) | $(echo export) V=W | command export V=W | read V < /dev/null | read V V <<END¶a b c¶END¶: | getopts a: V -a 1
IFS=- | IFS= | unset IFS | F() { S; S; } | F() { local V=W; S; C && return; S; } | F() ( S ) | unset -f F | C && return 1 | C @@ exit
if C; then S; fi | if C; then S; else S; fi | if C; then S; elif C; then S; S; fi | C && { S; } | C @@ { S; } | C && { S; } @@ { S; }
( S; S ) | { S; } @ cat | true @ { S; } | { S; } & wait | { S; } > /dev/null | { S; } < /missing | for V in W W; do L; L; done
for V; do L; done | for i in $(unseen) 1 2; do L; L; done | while again; do L; L; done | until ! again; do L; done
case W in x@1) S;; job-*) S;; *) S;; esac | case $R in [0-1]) S;; 2) S;; esac | V=W eval 'V=W' | V=W read V < /dev/null | set -e | export V="$@" | sh -c 'show' | env -u V V=W show | env -i show
trap 'V=t' USR1; kill -USR1 $$ | cat <<END >/dev/null¶W¶END¶: | V+=W | declare V=W | let R=R+1 | alias true='V=z'¶true
"""
BASH_STEPS = """
V=(W W) | V+=(W) | V[1]=W | declare -i V | declare -l V=X | declare -n V=B | declare -x V=W | declare -g V=W | declare -a V=(W)
local -a V=(W W) | export -n V | ((R--)) | ((R = R * 2, R++)) | let R++ | printf -v V %s W | printf -v V %03d 1 | mapfile V <<< W
read -r V <<< W | IFS=, read -r V V <<< "$H" | IFS=, read -ra V <<< "$H" | read -a V <<< W | P=V | unset 'V[0]' | exec {V}>/dev/null
for ((R = 0; R < 2; R++)); do again @@ break; L; done | case W in x) S;& 1) S;;& *) S;; esac | shopt -s lastpipe | trap 'V=e' ERR
source <(echo V=s) | echo V=f > made; . ./made | function F { S; } | builtin shift | IFS=$'\\n\\t' | shopt -s nocasematch | bash -c 'show' 0 W W
"""
LOOP_STEPS = "S | S | S | C && break | C && continue | if C; then S; break; fi | C && break 2"
PLACEHOLDER = re.compile(r"(?<![A-Za-z_])(?:[VWCSLF]|show)(?![A-Za-z_])")


def _choices(*tables):
    return [each.strip() for table in tables for line in table.strip().splitlines() for each in line.split(" | ")]


def script(seed, *, is_bash):
    rng, numbers = random.Random(seed), itertools.count()
    tables = {
        "V": ["A", "A", "B", "X"],
        "F": ["f", "g"],
        "W": _choices(WORDS, BASH_WORDS * is_bash),
        "C": _choices(CONDITIONS, BASH_CONDITIONS * is_bash),
        "S": _choices(STEPS, BASH_STEPS * is_bash),
        "L": _choices(LOOP_STEPS),
    }
    simplest = {"W": ["x", "$A"], "C": ["unseen", "[ $R = 2 ]"], "S": ["A=deep", "R=0", "X=$R", "show"]}

    def fill(text, depth, *, in_function=False):
        def pick(match):
            if match[0] == "show":
                return f'./show {next(numbers)} "$A" "$R" "$X" ' + (fill("W", depth + 1) if "'" not in text else '"$@"')
            if match[0] == "F" and in_function and "F()" not in text and "function" not in text:
                return "true"  # no recursion
            options = simplest.get(match[0], tables[match[0]]) if depth > 2 else tables[match[0]]
            chosen = rng.choice(options)
            return fill(chosen, depth + 1, in_function=in_function or "F()" in chosen or "function" in chosen)

        return PLACEHOLDER.sub(pick, text)

    body = ["f() { S; }", "g() { local A=$1; S; }", "X=start"]
    lines = [fill(line, 1, in_function=True) for line in body] + [fill(line, 0) for line in ["S", "S; show"] * 3]
    text = "\n".join(lines).replace("@@", "||").replace(" @ ", " | ").replace("x@1", "x|1")
    return text.replace("¶", "\n")

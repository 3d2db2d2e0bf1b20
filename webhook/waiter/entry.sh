# Starts the waiter in any image with sh. $1 is the source of wait.py, and the rest are its arguments.
# The kubelet rewrites doubled dollars and dollar-parenthesis names, hence the backticks.
# shellcheck shell=sh disable=SC2006,SC2016,SC2086
source=$1
shift
for python in python3 python; do
  "$python" -I -S -c 'import socket, threading' 2>/dev/null && exec "$python" -I -S -c "$source" "$@"
done

say() { echo "startgate: $*" >&2; }
has() { command -v "$1" >/dev/null; }
let_go() { say "letting the pod go: $*"; exit 0; }
clock() { read -r now _ </proc/uptime && now=${now%.*}; }

set -f
targets='' timeout=0 action=fail hostfile='' self=''
while [ $# -gt 0 ]; do
  case $1 in
    --timeout) timeout=${2%s}; shift ;;
    --on-timeout) action=$2; shift ;;
    --hostfile) hostfile=$2; shift ;;
    --self) self=$2; shift ;;
    --*) shift ;;
    *) targets="$targets $1" ;;
  esac
  shift
done
if [ -n "$hostfile" ]; then
  [ -r "$hostfile" ] || let_go "cannot read $hostfile"
  while read -r host _ || [ -n "$host" ]; do
    host=${host%%[!A-Za-z0-9._-]*}
    case ${host%%.*} in "$self" | localhost | '') continue ;; esac
    case $host in *[!0-9.]*) targets="$targets $host" ;; esac
  done <"$hostfile"
fi
has getent || has nslookup || let_go "this image has no Python, getent or nslookup"
{ has sleep && clock; } || let_go "this image cannot keep time"

resolves() {
  if has getent; then getent hosts "$1" >/dev/null; return; fi
  # BusyBox's nslookup has no useful exit code, and applies no search list to a dotted name.
  domains=''
  while read -r key rest; do [ "$key" = search ] && domains=$rest; done </etc/resolv.conf
  for domain in $domains ''; do
    case `nslookup "$1${domain:+.}$domain" 2>/dev/null` in *Name:*Address*) return 0 ;; esac
  done
  return 1
}

# A target carries a port only under `check: tcp`. With no way to connect, the name has to do.
accepts() {
  if [ "$1" = "${1%:*}" ]; then true
  elif has nc; then nc -w 1 "${1%:*}" "${1#*:}" </dev/null >/dev/null 2>&1
  elif has bash && has timeout; then timeout 1 bash -c ': </dev/tcp/"$0"/"$1"' "${1%:*}" "${1#*:}" 2>/dev/null
  fi
}

poll() {
  started=$now said=$now
  say "waiting for$targets, by plain lookups"
  for target in $targets; do
    until resolves "${target%:*}" && resolves "${target%:*}" && accepts "$target"; do
      clock
      if [ "$timeout" -gt 0 ] && [ $((now - started)) -ge "$timeout" ]; then
        if [ "$action" = fail ]; then outcome='failing the pod' code=1; else outcome='starting anyway' code=0; fi
        message="gave up on $target after $timeout s; $outcome. Check that its pod is Ready and that a Service selects it."
        say "$message"
        [ -w /dev/termination-log ] && echo "$message" >/dev/termination-log
        return $code
      fi
      [ $((now - said)) -ge 60 ] && said=$now && say "still waiting for $target"
      sleep 1
    done
  done
  say "found$targets"
}

# A shell runs traps only between foreground commands, so poll in the background.
trap 'kill $! 2>/dev/null; exit 143' TERM INT
poll &
wait $!

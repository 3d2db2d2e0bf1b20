# Starts the waiter in any image with sh: the Python one beside this file if it can run, and else plain polling.
# The polling asks no watcher and keeps no barrier. Its arguments are those of `startgate wait`.
# shellcheck shell=sh disable=SC2016,SC2086
set +eu -f
for python in python3 python; do
  PYTHONPATH='' "$python" -S -c 'import sys; del sys.path[0]; import _socket, zlib; sys.exit(sys.version_info < (3, 7))' \
    2>/dev/null && exec "$python" -S "${0%/*}/sitecustomize.py" "$@"
done

say() { echo "startgate: $*" >&2; }
end() { say "$2"; [ -w /dev/termination-log ] && echo "$2" >/dev/termination-log; exit "$1"; }
has() { command -v "$1" >/dev/null; }
let_go() { end 0 "let go: $*"; }
clock() { read -r now _ </proc/uptime && now=${now%.*}; }

targets='' timeout=0 action=fail check='' ends_early='' hostfile='' self=''
while [ $# -gt 0 ]; do
  case $1 in
    --timeout) timeout=${2%s}; shift ;;
    --on-timeout) action=$2; shift ;;
    --check) check=$2; shift ;;
    --end-early) ends_early=$2; shift ;;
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
[ -n "$targets" ] || let_go "there is no name to poll for, and a barrier needs Python"
has getent || has nslookup || let_go "this image has no Python, getent or nslookup"
{ has sleep && clock; } || let_go "this image cannot keep time"

resolves() {
  if has getent; then getent hosts "$1" >/dev/null; return; fi
  # BusyBox's nslookup has no useful exit code, and applies no search list to a dotted name.
  domains=''
  while read -r key rest; do [ "$key" = search ] && domains=$rest; done </etc/resolv.conf
  for domain in $domains ''; do
    case $(nslookup "$1${domain:+.}$domain" 2>/dev/null) in *Name:*Address*) return 0 ;; esac
  done
  return 1
}

# A target carries a port only where that is to be checked. With no way to connect, the name has to do.
accepts() {
  if [ "$1" = "${1%:*}" ]; then true
  elif has nc; then nc -w 1 "${1%:*}" "${1#*:}" </dev/null >/dev/null 2>&1
  elif has bash && has timeout; then timeout 1 bash -c ': </dev/tcp/"$0"/"$1"' "${1%:*}" "${1#*:}" 2>/dev/null
  fi
}

give_up() {
  if [ "$action" = fail ]; then outcome='failing the pod' code=1; else outcome='starting anyway' code=0; fi
  end $code "gave up on $1 after $timeout s; $outcome. Check that its pod is Ready and that a Service selects it."
}

poll() {
  started=$now said=$now
  say "waiting for$targets, by plain lookups"
  for target in $targets; do
    while true; do
      has_name=false
      resolves "${target%:*}" && resolves "${target%:*}" && has_name=true
      $has_name && accepts "$target" && break
      clock
      is_late=false
      [ "$timeout" -gt 0 ] && [ $((now - started)) -ge "$timeout" ] && is_late=true
      # The port that `auto` adds holds a pod for 20 minutes unless someone set a timeout, and never fails one.
      if [ "$check" = auto ] && $has_name; then
        [ "$ends_early" = true ] && [ $((now - started)) -ge 1200 ] && is_late=true
        $is_late && let_go "$target resolves, but its port is still shut"
      fi
      $is_late && give_up "$target"
      [ $((now - said)) -ge 60 ] && said=$now && say "still waiting for $target"
      sleep 1
    done
  done
  end 0 "found$targets"
}

# A shell runs traps only between foreground commands, so poll in the background.
trap 'kill $! 2>/dev/null; exit 143' TERM INT
poll &
wait $!

"""What each container runs, and which addresses those programs dial."""

import re
from typing import NamedTuple

from webhook.evidence import conventions
from webhook.evidence.launchers import LAUNCHERS
from webhook.evidence.programs import SHELLS, Command, Program, Unreadable, base_name, programs
from webhook.model.dial import Dial, Role
from webhook.model.env import UNKNOWN, Budget, Env, TooLarge, expand, resolve_env
from webhook.model.pod import Container
from webhook.model.workload import Workload

_TRAINING_WORDS = re.compile("|".join(map(re.escape, [*LAUNCHERS.keys() - {"tune", "ray", "composer"}, "MASTER_ADDR"])))
_ADDRESS_FLAGS = ("--standalone", "--rdzv", "--master")
_SSH_SERVICE = ("service ssh", "service sshd", "ssh start")
_IDLE = frozenset({"sleep", "tail", "wait"})
# These take no time, train nothing and dial nobody.
_TRIVIAL = frozenset(
    {"echo", "printf", "cat", "cut", "tr", "sed", "awk", "grep", "head", "wc", "sort", "expr", "seq", "for", "tee"}
    | {"env", "printenv", "date", "hostname", "pwd", "ls", "mkdir", "ln", "chmod", "touch", "ulimit", "umask"}
    | {":", "read", "exec", "true", "false", "which", "command"}
    | {"nproc", "nvidia-smi", "id", "whoami", "uname", "ip", "df", "free"}
)


class Call(NamedTuple):
    """A program, and the address that it dials."""

    program: Program
    dial: Dial
    follows_set_up: bool  # something that may be slow runs before it
    is_bare_variable: bool = False  # the address is a variable of the pod's, and no program is seen to use it


class Reading(NamedTuple):
    """One container, read."""

    container: Container
    env: Env
    programs: tuple[Program, ...] = ()
    calls: tuple[Call, ...] = ()
    has_launcher: bool = False  # the calls are those of a launcher in plain sight
    is_training: bool = False

    @property
    def serves_ssh(self) -> bool:
        return any(map(_starts_sshd, self.programs))

    @property
    def only_serves_ssh(self) -> bool:
        """Whether sshd is the last thing that it does."""
        busy = [program for program in self.programs if program.name not in _IDLE and not program.is_substituted]
        return bool(busy) and _starts_sshd(busy[-1])


def read_containers(workload: Workload, *, opted_in: bool) -> list[Reading]:
    """The likeliest training container comes first. Raises TooLarge or Unreadable."""
    budget = Budget()
    readings = [_read(workload, container, budget, opted_in=opted_in) for container in workload.pod.spec.containers]
    return sorted(
        readings,
        reverse=True,
        key=lambda reading: (
            reading.has_launcher,
            bool(reading.calls),
            reading.container.has_device,
            reading.container.name in workload.container_names,
            reading.container.name not in ("istio-proxy", "linkerd-proxy"),
        ),
    )


def _read(workload: Workload, container: Container, budget: Budget, *, opted_in: bool) -> Reading:
    budget.spend(steps=len(workload.env))
    env = resolve_env(workload.pod, container, workload.env, budget)
    argv = [expand(word, env, budget) for word in container.command + container.args]
    is_training = opted_in or workload.is_training or container.has_device
    try:
        found = _programs(workload, container, Command(argv, env), budget)
    except (Unreadable, TooLarge):
        # Most scripts in a cluster are not training, and their authors need no warning.
        if conventions.from_env(env, is_training=is_training) or any(map(_TRAINING_WORDS.search, argv)):
            raise
        return Reading(container, env)
    launches = _launcher_calls(found)
    calls = launches or _conventional_calls(container, env, found, is_training=is_training)
    is_training = is_training or bool(calls) or any(conventions.shows_training(each.args, each.env) for each in found)
    return Reading(container, env, found, calls, has_launcher=bool(launches), is_training=is_training)


def _programs(workload: Workload, container: Container, command: Command, budget: Budget) -> tuple[Program, ...]:
    pod, found = workload.pod, []
    hostname = UNKNOWN if pod.spec.host_network else pod.hostname or UNKNOWN
    budget.spend(steps=len(command.argv))
    env: Env = {}
    for program in programs(command, hostname, budget, has_hidden=bool(container.env_from)):
        budget.spend(len(program.env) + len(program.env.get("TF_CONFIG", "")), steps=2)
        if program.env != env:  # most programs can share one
            env = program.env
            budget.spend(sum(map(len, env.values())) // 16 + 5 * len(env))
        is_script_file = program.name in SHELLS and program.args and not program.args[0].startswith("-")
        name, args = (base_name(program.args[0]), program.args[1:]) if is_script_file else (program.name, program.args)
        found.append(program._replace(name=name, args=args, env=env))
    return tuple(found)


def _steps(found: tuple[Program, ...]) -> list[Program]:
    """The programs that may train, or take a while."""
    return [program for program in found if program.name not in _TRIVIAL and not program.is_substituted]


def _launcher_calls(found: tuple[Program, ...]) -> tuple[Call, ...]:
    return tuple(
        Call(program, _as_certain_as(program, dial), follows_set_up=order > 0)
        for order, program in enumerate(_steps(found))
        if program.name in LAUNCHERS and (dial := LAUNCHERS[program.name].read(program.args, program.env))
    )


def _conventional_calls(
    container: Container, env: Env, found: tuple[Program, ...], *, is_training: bool
) -> tuple[Call, ...]:
    """A program's flags outrank its variables. Any Python program may be the training, and so may the last one."""
    by_flags, by_env = [], []
    # A container that runs nothing of note, as in a first trial of startgate, is still judged by its variables.
    steps = [each for each in _steps(found) if each.name != "source"]
    for order, program in enumerate(steps or [Program("", [], found[-1].env if found else env, is_certain=True)]):
        # A container with no command passes all its arguments to the image's entrypoint.
        name, args = ("", [program.name, *program.args]) if program.name.startswith("-") else program[:2]
        trains = is_training or conventions.shows_training(args, program.env)
        if trains and (dial := conventions.from_flags(name, args, program.env)):
            by_flags.append(Call(program, _as_certain_as(program, dial), follows_set_up=True))
        elif dial := conventions.from_env(program.env, is_training=is_training):
            is_bare = dial.role is not Role.CLIENT and dial.address in env.values()
            is_late = order > 0 or not program.is_python or program.is_after_source
            by_env.append(Call(program, _as_certain_as(program, dial), is_late, is_bare))
    if by_env and not by_flags and _may_override_env(container):
        return (by_env[-1]._replace(dial=Dial(UNKNOWN, "the image's entrypoint")),)
    return tuple(by_flags or [call for call in by_env[:-1] if call.program.is_python] + by_env[-1:])


def _as_certain_as(program: Program, dial: Dial) -> Dial:
    """A rank that is written in one branch of a script says nothing about this pod."""
    return dial if program.is_certain else dial._replace(role=dial.role.doubted())


def _may_override_env(container: Container) -> bool:
    """Whether it passes a launcher's flags to an entrypoint that cannot be seen."""
    args = () if container.command else container.args
    return bool(args) and args[0].startswith("-") and any(arg.startswith(_ADDRESS_FLAGS) for arg in args)


def _starts_sshd(program: Program) -> bool:
    return program.name == "sshd" or " ".join([program.name, *program.args[:1]]) in _SSH_SERVICE

"""The first question: which address will this pod dial?"""

import re
from dataclasses import dataclass

from webhook.evidence.conventions import from_env
from webhook.evidence.launchers import LAUNCHERS
from webhook.evidence.programs import Program, programs
from webhook.evidence.shell.script import Command
from webhook.evidence.shell.words import Unreadable
from webhook.model.candidate import Dial, Role
from webhook.model.env import UNKNOWN, Budget, Env, TooLarge, expand, resolve_env
from webhook.model.pod import Container
from webhook.model.workload import Workload

_TRAINING_WORDS = re.compile("|".join(map(re.escape, [*LAUNCHERS.keys() - {"tune"}, "MASTER_ADDR"])))
_ONLY_ASKS = (["--version"], ["--help"], ["-h"])
_ADDRESS_FLAGS = ("--standalone", "--rdzv", "--master")


@dataclass(slots=True)
class Launch:
    """What one container was found to do."""

    container: Container
    env: Env
    argv: list[str]
    dials: list[Dial]
    has_launcher: bool = False  # the dials come from a launcher in plain sight, not from conventions
    only_serves_ssh: bool = False


def read_launches(workload: Workload, *, opted_in: bool) -> list[Launch]:
    """One for each container, the likeliest training container first."""
    budget, promised = Budget(), workload.promised_env()
    launches = []
    for container in workload.pod.spec.containers:
        env = resolve_env(workload.pod, container, promised, budget)
        argv = [expand(word, env, budget) for word in container.command + container.args]
        launch = Launch(container, env, argv, [])
        is_training = opted_in or workload.is_training or container.has_device
        try:
            _find_dials(launch, workload, budget, is_training=is_training)
        except (Unreadable, TooLarge):
            # Most scripts in a cluster are not training, and their authors need no warning.
            if from_env(env, is_training=is_training) or any(map(_TRAINING_WORDS.search, argv)):
                raise
        launches.append(launch)
    if len(launches) > 1:
        launches.sort(key=lambda launch: _likelihood(launch, workload), reverse=True)
    return launches


def _likelihood(launch: Launch, workload: Workload) -> tuple[bool, ...]:
    container = launch.container
    return (
        launch.has_launcher,
        bool(launch.dials),
        container.has_device,
        container.name in workload.container_names,
        container.name not in ("istio-proxy", "linkerd-proxy"),
    )


def _find_dials(launch: Launch, workload: Workload, budget: Budget, *, is_training: bool) -> None:
    pod, container = workload.pod, launch.container
    hostname = UNKNOWN if pod.spec.host_network else pod.hostname or UNKNOWN
    budget.spend(steps=len(launch.argv))
    # With no launcher, any Python program may be the training, and so may the last other program after those.
    of_python: list[Dial] = []
    of_last: list[Dial] = []
    for program in programs(Command(launch.argv, launch.env), hostname, budget, has_hidden=bool(container.env_from)):
        # Its env is read anew for each program, though more cheaply than a script.
        budget.spend(sum(map(len, program.env.values())) // 16 + 5 * len(program.env), steps=5)
        if program.name == "sshd" or (program.name == "service" and program.args[:1] in (["ssh"], ["sshd"])):
            launch.only_serves_ssh = True
        elif program.name not in ("sleep", "tail", "wait"):
            launch.only_serves_ssh = False
        reader = None if program.args[:1] in _ONLY_ASKS else LAUNCHERS.get(program.name)
        if dial := reader and reader(program.args, program.env):
            launch.dials.append(_doubted(dial, program))
        elif not launch.dials:
            budget.spend(len(program.env.get("TF_CONFIG", "")))
            dial = from_env(program.env, is_training=is_training) or workload.implied_dial(program.args, program.env)
            if dial:
                of_last = [_doubted(dial, program)]
                of_python += of_last if program.is_python else []
    if launch.dials:
        launch.has_launcher = True
    elif of_last and _may_override_env(container):
        launch.dials = [Dial(UNKNOWN, "the image's entrypoint")]
    else:
        launch.dials = of_python + of_last


def _doubted(dial: Dial, program: Program) -> Dial:
    """A rank that is written in one branch of a script says nothing about this pod."""
    is_in_doubt = not program.is_certain and dial.role in (Role.LISTENER, Role.CLIENT)
    return dial._replace(role=Role.UNSURE) if is_in_doubt else dial


def _may_override_env(container: Container) -> bool:
    """Whether it passes a launcher's flags to an entrypoint that cannot be seen."""
    args = () if container.command else container.args
    return bool(args) and args[0].startswith("-") and any(arg.startswith(_ADDRESS_FLAGS) for arg in args)

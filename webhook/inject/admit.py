"""Pod in, outcome out: the one path behind `/mutate`, `explain` and `status`."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from webhook import __version__
from webhook.config.load import Config
from webhook.config.settings import Settings
from webhook.config.template import Template
from webhook.decision.decide import decide
from webhook.decision.options import options_for
from webhook.inject.arguments import arguments
from webhook.inject.container import waiter_container
from webhook.inject.image import Origin, choose_runner
from webhook.inject.patch import Patch, build_patch, fits
from webhook.model.plan import Decision, Options, Reason, Skip, Target, Wait
from webhook.model.pod import Pod
from webhook.operators import identify

DEFAULT_OWN_IMAGE = f"startgate:{__version__}"
_KUBEFLOW_IMAGE = "alpine:3.10"  # what its templates are written for


class Installation(NamedTuple):
    """What a replica knows of the installation that it is part of."""

    image: str = DEFAULT_OWN_IMAGE
    watcher: str = ""  # `host:port`, or nothing where there is no watcher
    problems: tuple[str, ...] = ()  # told to the trial pod of `startgate status`, as warnings


@dataclass(slots=True)
class Outcome:
    """The decision, and what follows from it."""

    decision: Decision
    workload: str = "unknown"
    patch: Patch = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def reason(self) -> str:
        """For the log and the metrics."""
        return "injected" if isinstance(self.decision, Wait) else self.decision.reason.code


def skipped(skip: Skip, workload: str = "unknown") -> Outcome:
    warnings = [f"no waiter ({skip.reason.code}): {skip.reason.sentence}"] if skip.reason.warns else []
    return Outcome(skip, workload, [], warnings)


def admit(pod: Pod, config: Config, installation: Installation) -> Outcome:
    workload, settings = identify(pod), config.settings
    wait = decide(workload, config)
    if isinstance(wait, Skip):
        return skipped(wait, workload.kind)

    options = options_for(workload, wait, settings)
    wait.options = Options(options.timeout, False, options.on_timeout, options.check, options.dns_probe)
    wait.own_hostname = pod.hostname if wait.hostfile else ""
    wait.targets = tuple(each if options.check == "tcp" else Target(each.name) for each in wait.targets)
    # A template waits for one master, so an MPI launcher keeps the built-in waiter.
    if config.template and not wait.is_mpi_launcher:
        wait.targets = wait.targets[:1]
        containers = _from_template(config.template, wait, settings, options.timeout)
        pull_secrets = settings.image_pull_secrets
    else:
        runner = choose_runner(pod, wait.container, settings.image, installation.image)
        containers = [waiter_container(pod, wait, runner, arguments(wait, installation.watcher), settings)]
        pull_secrets = [] if runner.origin is Origin.POD else settings.image_pull_secrets
    if not fits(pod, wait, containers):
        return skipped(Skip(Reason.DOES_NOT_FIT), workload.kind)
    return Outcome(wait, workload.kind, build_patch(pod, wait, containers, pull_secrets), options.warnings)


def _from_template(template: Template, wait: Wait, settings: Settings, timeout: int) -> list[dict[str, Any]]:
    automatic = wait.replaces.image if wait.replaces else _KUBEFLOW_IMAGE
    image = {"auto": automatic, "pod": wait.container.image}.get(settings.image, settings.image)
    tries = (timeout + 1) // 2 if timeout else 1_000_000  # Kubeflow's loop sleeps 2 s
    return template.render(wait.targets[0].name, image, tries)

"""A plan as the patch that adds its waiter."""

from typing import Any

from webhook.config.settings import Settings
from webhook.config.template import Template
from webhook.inject.arguments import arguments
from webhook.inject.container import waiter_container
from webhook.inject.image import Origin, choose_runner
from webhook.inject.patch import Patch, build_patch, fits
from webhook.model.plan import Reason, Wait
from webhook.model.pod import Pod

_KUBEFLOW_IMAGE = "alpine:3.10"  # what its templates are written for


def waiter_patch(  # noqa: PLR0913, PLR0917
    pod: Pod, wait: Wait, settings: Settings, template: Template | None, own_image: str, watcher: str
) -> Patch | Reason:
    # A template waits for one master, so an MPI launcher and a barrier keep the built-in waiter.
    if template and not wait.is_mpi_launcher and not wait.barrier:
        containers, names = _from_template(template, wait, settings), wait.names[:1]
        pull_secrets = settings.image_pull_secrets
    else:
        runner = choose_runner(pod, wait.container, settings.image, own_image)
        containers, names = [waiter_container(pod, wait, runner, arguments(wait, watcher), settings)], wait.names
        pull_secrets = [] if runner.origin is Origin.POD else settings.image_pull_secrets
    if not fits(pod, wait, containers):
        return Reason.DOES_NOT_FIT
    return build_patch(pod, wait, containers, pull_secrets, names)


def refit_patch(pod: Pod) -> Patch:  # noqa: ARG001
    return []


def _from_template(template: Template, wait: Wait, settings: Settings) -> list[dict[str, Any]]:
    automatic = wait.replaces.image if wait.replaces else _KUBEFLOW_IMAGE
    image = {"auto": automatic, "pod": wait.container.image}.get(settings.image, settings.image)
    timeout = wait.options.timeout
    tries = (timeout + 1) // 2 if timeout else 1_000_000  # Kubeflow's loop sleeps 2 s
    return template.render(wait.targets[0].name, image, tries)

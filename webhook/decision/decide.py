"""Should this pod wait, and for what? When unsure, it should not."""

from webhook.config.load import Config
from webhook.config.settings import Rule
from webhook.decision.obstacles import obstacle
from webhook.decision.waiters import existing_waiter
from webhook.evidence.launch import Launch, read_launches
from webhook.evidence.mpi import launcher_wait
from webhook.evidence.shell.words import Unreadable
from webhook.model.candidate import Dial, Role
from webhook.model.env import UNKNOWN, TooLarge
from webhook.model.names import INJECT, MASTER
from webhook.model.plan import Decision, Reason, Skip, Target, Wait
from webhook.model.pod import Container, Pod
from webhook.model.workload import Workload


def decide(workload: Workload, config: Config) -> Decision:
    pod = workload.pod
    opted_in = False
    for place in (pod.metadata.annotations, pod.metadata.labels):
        if INJECT in place and not (opted_in := place[INJECT].strip().lower() == "true"):
            return Skip(Reason.OPTED_OUT)
    stock = existing_waiter(pod, config)
    if isinstance(stock, Reason):
        return Skip(stock)

    decision, container = _detect(workload, config, opted_in=opted_in)
    if MASTER in pod.metadata.annotations:
        decision = _requested(workload, decision, container)
    if stock and not workload.owns(stock[1].name) and not workload.excuse():
        decision = _replacing(*stock, decision, container)
    if isinstance(decision, Skip):
        return decision
    if reason := obstacle(pod):
        return Skip(reason, decision.source)
    return _without_aliased(pod, decision) if pod.spec.host_aliases else decision


def _detect(workload: Workload, config: Config, *, opted_in: bool) -> tuple[Decision, Container]:
    """The decision from what the pod runs, and its training container."""
    try:
        launches = read_launches(workload, opted_in=opted_in)
    except (TooLarge, Unreadable) as error:
        reason = Reason.TOO_LARGE if isinstance(error, TooLarge) else Reason.UNREADABLE
        return Skip(workload.excuse() or reason), workload.pod.spec.containers[0]
    return _judge(workload, launches, config), launches[0].container


def _judge(workload: Workload, launches: list[Launch], config: Config) -> Decision:
    if reason := workload.excuse():
        return Skip(reason)
    for rule in config.settings.rules:
        if rule.selector.matches(workload.labels):
            return _by_rule(workload, launches, rule)
    for launch in launches if workload.mpi_variables else ():
        if decision := launcher_wait(workload, launch):
            return decision
    return _by_dials(workload, launches)


def _by_dials(workload: Workload, launches: list[Launch]) -> Decision:
    main = launches[0]
    if main.only_serves_ssh and workload.is_training and not main.has_launcher:
        return Skip(Reason.MPI_WORKER)
    # Operators put their variables into every container, so a launcher in plain sight outranks them.
    dials = [dial for launch in launches if launch.has_launcher == main.has_launcher for dial in launch.dials]
    if not dials:
        return Skip(Reason.NOT_TRAINING)
    dial = dials[0]
    target, role = dial.target(), dial.role
    for other in dials[1:]:
        if _name(other.target()) != _name(target):
            return Skip(Reason.AMBIGUOUS)
        role = role if other.role is role else Role.UNSURE
    if not isinstance(target, Target):
        may_be_hidden = not dial.address and target is Reason.LOCAL_ADDRESS and main.container.env_from
        return Skip(Reason.UNKNOWABLE if may_be_hidden else target, dial.source)
    if reason := workload.objection(target.name, role, main.env, has_launcher=main.has_launcher):
        return Skip(reason, dial.source)
    return Wait((target,), dial.source, main.container)


def _name(target: Target | Reason) -> str | Reason:
    return target.name if isinstance(target, Target) else target


def _by_rule(workload: Workload, launches: list[Launch], rule: Rule) -> Decision:
    source = f"env {rule.address_env}, by a rule"
    launch = next((launch for launch in launches if rule.address_env in launch.env), launches[0])
    target = Dial(launch.env.get(rule.address_env, UNKNOWN), source).target()
    if rule.owner_labels.items() <= workload.labels.items():
        return Skip(Reason.MASTER, source)
    if isinstance(target, Reason):
        return Skip(target, source)
    return Skip(Reason.MASTER, source) if workload.owns(target.name) else Wait((target,), source, launch.container)


def _requested(workload: Workload, detected: Decision, container: Container) -> Decision:
    """The annotation sits on a pod template, so it reaches the master too."""
    pod, source = workload.pod, f"annotation {MASTER}"
    target = Dial(pod.metadata.annotations[MASTER], source).target()
    if isinstance(target, Reason):
        return Skip(target, source)
    if workload.owns(target.name):
        return Skip(Reason.MASTER, source)
    if target.name.rstrip(".").split(".")[1:2] in ([], [pod.metadata.namespace], [pod.spec.subdomain]):
        # The name may belong to this job.
        is_awaited = isinstance(detected, Skip) and detected.reason in (Reason.MASTER, Reason.MPI_WORKER)
        if is_awaited or (workload.is_first and not workload.names_a_pod(target.name)):
            return Skip(Reason.MIGHT_OWN, source)
        if (workload.distance_to_peer(target.name) or 0) > 0:
            return Skip(Reason.MIGHT_DEADLOCK, source)
    return Wait((target,), source, container)


def _replacing(stock: Container, awaited: Target, decision: Decision, container: Container) -> Wait:
    """The stock waiter's name stays in the list, and first: the job may rely on it without saying so."""
    if isinstance(decision, Skip):
        return Wait((awaited,), stock.name, container, replaces=stock)
    if awaited.name not in decision.names:
        decision.targets = (awaited, *decision.targets)
        decision.source = f"{stock.name} and {decision.source}"
    decision.replaces = stock
    return decision


def _without_aliased(pod: Pod, wait: Wait) -> Decision:
    aliased = {name.lower() for alias in pod.spec.host_aliases for name in alias.get("hostnames", ())}
    wait.targets = tuple(target for target in wait.targets if target.name not in aliased)
    return wait if wait.names else Skip(Reason.LOCAL_ADDRESS, wait.source)

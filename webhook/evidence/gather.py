"""The sources of a name, in their order of precedence."""

from webhook.config.settings import Rule
from webhook.evidence import conventions
from webhook.evidence.containers import Reading, read_containers
from webhook.evidence.dialled import calls_that_count, dialled, role_of
from webhook.evidence.mpi import workers_of
from webhook.evidence.programs import Unreadable
from webhook.evidence.stock import StockWaiter
from webhook.model.dial import Dial, Role
from webhook.model.env import UNKNOWN, Budget, TooLarge, expand, resolve_env
from webhook.model.evidence import Basis, Candidate, Evidence
from webhook.model.names import MASTER
from webhook.model.plan import Reason, Skip, Target
from webhook.model.workload import Workload

_MAX_ANNOTATED_NAMES = 100


def gather(workload: Workload, rules: list[Rule], stock: StockWaiter | None, *, opted_in: bool) -> Evidence:
    readings, failure = _readings(workload, opted_in=opted_in)
    main, calls = readings[0], calls_that_count(readings)
    # Whoever asks for a name may not know that this pod is the one that the others wait for.
    role = Role.LISTENER if main.only_serves_ssh and workload.is_training else role_of(calls, main)
    rule = next((rule for rule in rules if rule.selector.matches(workload.pod.metadata.labels)), None)

    if MASTER in workload.pod.metadata.annotations:
        evidence = _annotated(workload, main, _owner_by(rule, workload) or role)
    elif rule:
        evidence = _by_rule(workload, readings, rule, _owner_by(rule, workload) or role)
    elif failure:
        evidence = Evidence(main.container, otherwise=Skip(failure))
    else:
        launchers = (workers_of(workload, reading) for reading in readings)
        evidence = next(filter(None, launchers), None) or dialled(workload, readings)

    dials = [call.dial for reading in readings for call in reading.calls]
    dials += filter(None, [conventions.from_env(main.env, is_training=main.is_training)])
    return evidence._replace(
        # The stock waiter's name stays in the list, and first: the job may rely on it without saying so.
        candidates=(stock.candidate, *evidence.candidates) if stock else evidence.candidates,
        masters=(*evidence.masters, *(each.name for each in map(Dial.target, dials) if isinstance(each, Target))),
        protocols=frozenset([workload.protocol] if workload.protocol else [dial.protocol for dial in dials]),
        stock_waiter=stock.container if stock else None,
    )


def _readings(workload: Workload, *, opted_in: bool) -> tuple[list[Reading], Reason | None]:
    """A script that cannot be read leaves the first container's variables, which an annotation or a rule may need."""
    try:
        return read_containers(workload, opted_in=opted_in), None
    except (TooLarge, Unreadable) as error:
        failure = Reason.TOO_LARGE if isinstance(error, TooLarge) else Reason.UNREADABLE
    container = workload.pod.spec.containers[0]
    try:
        return [Reading(container, resolve_env(workload.pod, container, workload.env, Budget()))], failure
    except TooLarge:
        return [Reading(container, {})], failure


def _owner_by(rule: Rule | None, workload: Workload) -> Role | None:
    return Role.LISTENER if rule and rule.owner_labels.items() <= workload.pod.metadata.labels.items() else None


def _annotated(workload: Workload, reading: Reading, role: Role) -> Evidence:
    """The annotation sits on a pod template, so it reaches the master too. A worker's rank proves nothing about it."""
    source = f"annotation {MASTER}"
    try:
        text = expand(workload.pod.metadata.annotations[MASTER], reading.env, Budget())
    except TooLarge:
        text = UNKNOWN
    addresses = [address for address in text.split(",", _MAX_ANNOTATED_NAMES) if address.strip()] or [""]
    targets = [Dial(address, source).target() for address in addresses]
    if reason := next((target for target in targets if isinstance(target, Reason)), None):
        return Evidence(reading.container, otherwise=Skip(reason, source))
    if workload.never_waits in (Reason.MASTER, Reason.MPI_WORKER):
        role = Role.LISTENER
    role = role if role in (Role.LISTENER, Role.MAY_LISTEN) else Role.UNSURE
    candidates = tuple(Candidate(each, source, Basis.ANNOTATION, role) for each in targets if isinstance(each, Target))
    return Evidence(reading.container, candidates, masters=tuple(each.target.name for each in candidates))


def _by_rule(workload: Workload, readings: list[Reading], rule: Rule, role: Role) -> Evidence:
    source = f"env {rule.address_env}, by a rule"
    reading = next((reading for reading in readings if rule.address_env in reading.env), readings[0])
    target = Dial(reading.env.get(rule.address_env, UNKNOWN), source).target()
    if isinstance(target, Reason):
        return Evidence(
            reading.container, otherwise=Skip(Reason.MASTER if _owner_by(rule, workload) else target, source)
        )
    role = role if role in (Role.LISTENER, Role.MAY_LISTEN) else Role.CLIENT  # the rule says who the owner is
    return Evidence(reading.container, (Candidate(target, source, Basis.RULE, role),))

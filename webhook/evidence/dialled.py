"""From the addresses that a pod's programs dial to one candidate, or to the reason why there is none."""

from webhook.evidence import conventions
from webhook.evidence.containers import Call, Reading
from webhook.evidence.mentions import looked_up, mentioned
from webhook.model.dial import Dial, Protocol, Role
from webhook.model.env import UNKNOWN
from webhook.model.evidence import Basis, Candidate, Evidence
from webhook.model.plan import Reason, Skip, Target
from webhook.model.workload import Workload


def calls_that_count(readings: list[Reading]) -> list[Call]:
    """Operators put their variables into every container, so a launcher in plain sight outranks them."""
    return [call for reading in readings if reading.has_launcher == readings[0].has_launcher for call in reading.calls]


def role_of(calls: list[Call], reading: Reading) -> Role:
    """What all calls agree on. With none, the pod's rank may still say that it is a master."""
    roles = {call.dial.role for call in calls} or {conventions.role_by_rank(reading.env)}
    if len(roles) == 1:
        return roles.pop()
    return Role.UNSURE if roles.isdisjoint({Role.LISTENER, Role.MAY_LISTEN}) else Role.MAY_LISTEN


def dialled(workload: Workload, readings: list[Reading]) -> Evidence:
    main, calls = readings[0], calls_that_count(readings)
    if main.only_serves_ssh and (workload.is_training or calls) and not main.has_launcher:
        return Evidence(main.container, otherwise=Skip(Reason.MPI_WORKER))
    if not calls:
        return Evidence(main.container, mentioned(workload, main, in_env=True))
    role = role_of(calls, main)
    # A head that is given no address has none to disagree with.
    calls = [call for call in calls if call.dial.address or call.dial.role is not Role.MAY_LISTEN] or calls
    dial, targets = calls[0].dial, [call.dial.target() for call in calls]
    if len({target.name if isinstance(target, Target) else target for target in targets}) > 1:
        may_run_alone = Reason.LOCAL_ADDRESS in targets
        guesses = () if may_run_alone else _guesses(workload, main, calls[0], role)
        return Evidence(main.container, guesses, Skip(Reason.AMBIGUOUS))

    target, unknowable = targets[0], Skip(Reason.UNKNOWABLE, dial.source)
    if isinstance(target, Target):
        candidate = Candidate(
            target,
            dial.source,
            Basis.MENTIONED if any(call.program.is_after_source for call in calls) else Basis.DIALLED,
            role,
            takes_part=not all(call.is_bare_variable for call in calls),
            is_port_urgent=len(set(targets)) == 1 and _is_urgent(workload, calls[0]),
        )
        return Evidence(main.container, (candidate,), unknowable)
    if role is Role.LISTENER and (target is Reason.UNKNOWABLE or not dial.address):
        return Evidence(main.container, otherwise=Skip(Reason.MASTER, dial.source))
    if target is Reason.UNKNOWABLE or (target is Reason.LOCAL_ADDRESS and not dial.address and main.container.env_from):
        candidates = _by_lookup(workload, main, dial, role) or _guesses(workload, main, calls[0], role)
        return Evidence(main.container, candidates, unknowable)
    return Evidence(main.container, otherwise=Skip(target, dial.source))


def _is_urgent(workload: Workload, call: Call) -> bool:
    is_impatient = (workload.protocol or call.dial.protocol) is Protocol.IMPATIENT
    return is_impatient and not call.follows_set_up and call.program.is_certain


def _by_lookup(workload: Workload, reading: Reading, dial: Dial, role: Role) -> tuple[Candidate, ...]:
    """A worker whose address is the output of a command, and whose script looks up just one name, dials that."""
    host, colon, port = dial.address.partition(":")
    names = looked_up(workload, reading)
    if host != UNKNOWN or role is not Role.CLIENT or len(names) != 1:
        return ()
    target = dial._replace(address=names.pop() + colon + port).target()
    return (
        (Candidate(target, f"{dial.source}, by a lookup", Basis.DIALLED, role),) if isinstance(target, Target) else ()
    )


def _guesses(workload: Workload, reading: Reading, call: Call, role: Role) -> tuple[Candidate, ...]:
    """For an address that is unknown. Where a launcher hides it, the usual variables probably hold it."""
    mentions = mentioned(workload, reading, in_env=False)
    usual = conventions.from_env(call.program.env, is_training=True) if call.dial.is_hidden else None
    if usual and isinstance(target := usual.target(), Target):
        return (Candidate(Target(target.name), usual.source, Basis.MENTIONED, role), *mentions)
    return mentions

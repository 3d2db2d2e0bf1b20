"""The watcher's limits and times. docs/watcher.md states them."""

from enum import StrEnum

MAX_NAMES = 5000  # in one request
MAX_NAMES_IN_ALL = 100_000
MAX_CONNECTIONS = 4000
MAX_NAMESPACES = 200
MAX_STRANGERS = 10  # requests from one address that prove false, in each STRANGER_SECONDS
STRANGER_SECONDS = 10

STANDING_SECONDS = 30  # how long an answer outlives the watch that it came from
IDLE_SECONDS = 300  # how long a namespace is watched after its last waiter
KEEP_ALIVE_SECONDS = 10


class Refused(StrEnum):
    """Why a request got no answer. These are the values of a metric's label."""

    MALFORMED = "malformed"
    TOO_LARGE = "too-large"
    CONNECTIONS = "connections"
    NAMES = "names"
    NAMESPACES = "namespaces"
    RATE = "rate"
    CALLER = "caller"

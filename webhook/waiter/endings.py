"""How a wait ends. The last log line and the termination message start with one of these words."""

FOUND = "found"  # the master is there, or the barrier is complete
FINISHED = "finished"  # the master has already succeeded
GAVE_UP = "gave up"  # at the deadline, or the wait is hopeless
LET_GO = "let go"  # a fault of the waiter's own, or what `check: auto` adds has lapsed

"""How the master behind a name is, from the state of a namespace. Pure: `status` and the watcher feed it."""

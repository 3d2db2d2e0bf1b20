"""`startgate watch`: tells each waiter how its master is, from the API server."""

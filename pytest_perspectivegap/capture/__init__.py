"""Catching the requests that a user's own code sends. Start reading at `protocol.py`.

- `interception.py` opens a block, and `owners.py` says which block a request belongs to.
- Requests are caught by `http_clients.py` in this process, by `proxy_server.py` for the processes that `children.py`
  points at it, and by `forks.py` in a forked child.
- `own_client.py` takes each caught request through the run's `Client`.
- `sockets.py` and `caches.py` notice what would reach a model, or stand in for one, without being caught.
"""

"""Catching the requests that a user's own code sends. Start reading at `protocol.py`."""

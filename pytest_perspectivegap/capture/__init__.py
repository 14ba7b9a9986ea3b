"""Catching the requests that a user's own code sends."""
